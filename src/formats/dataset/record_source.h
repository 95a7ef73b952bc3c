#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "formats/dataset/options.h"
#include "tercel/tensor.h"

namespace tercel {

struct RowSize {
  std::int64_t features = 0;
  std::int64_t targets = 0;

  auto operator<=>(const RowSize&) const = default;
};

struct FeatureHeader {
  /// Of all that could be features, in the file's order. Empty if the file does not name them.
  std::vector<std::string> names;
  /// The records have only some of them, or have them in another order.
  bool is_rearranged = false;
};

/// The samples of one file, in order.
class RecordSource {
 public:
  RecordSource() = default;
  RecordSource(const RecordSource&) = delete;
  RecordSource& operator=(const RecordSource&) = delete;
  virtual ~RecordSource() = default;

  /// Null at the end. After it throws `BadRow`, the next call goes on with the next row.
  virtual const Record* next() = 0;

  /// The last row's line, from 1, or its index in an array.
  virtual std::int64_t line() const = 0;
  /// From 0 to 1.
  virtual double progress() const = 0;
  /// That of most of the first rows. Zeros if none of them is good.
  virtual RowSize usual_size() const = 0;
  virtual const FeatureHeader& header() const = 0;
};

/// What a line holds besides features.
enum class TextLayout { Nothing, TargetsAfterGap, LabelColumn, TargetColumns };

/// `options` must outlive the source.
std::unique_ptr<RecordSource> open_text_records(const std::filesystem::path& path, TextLayout layout,
                                                const DataOptions& options);
/// An .npz archive, which is unpacked whole.
std::unique_ptr<RecordSource> open_array_records(const std::filesystem::path& path,
                                                 const DataOptions& options);

struct SampleArrays {
  Tensor samples;
  Tensor answers;
  /// One for each value of a sample, as a data frame has, or none.
  std::vector<std::string> names;
};
std::unique_ptr<RecordSource> open_array_records(const SampleArrays& arrays, const DataOptions& options);

}  // namespace tercel
