// Samples with their right answers, read one at a time.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/function_ref.h"
#include "formats/dataset/labels.h"
#include "formats/dataset/record_source.h"

namespace tercel {

struct RowPlace {
  /// Counts the files of the data set.
  std::size_t file = 0;
  /// From 1, or the index in an array.
  std::int64_t line = 0;
};

/// Valid until the next is read. All rows of a data set have one size.
struct Row {
  std::span<const double> features;
  /// A row has a class or targets, according to the mode.
  std::int64_t label = 0;
  std::span<const double> targets;
  RowPlace place;
};

/// What the rows must be.
struct RowRules {
  /// Absent for rows that are only features.
  std::optional<DataMode> mode;
  Labels labels;
  /// What a model takes and gives. A 0 asks only that the rows agree with each other.
  RowSize size;
};

struct ReadCounts {
  std::int64_t rows = 0;
  std::int64_t skipped = 0;
  std::int64_t cut = 0;
  std::int64_t padded = 0;
};

class DataSet {
 public:
  enum class Kind { Folder, Text, Table, Arrays };

  /// Lists a folder, but reads no rows yet.
  DataSet(std::filesystem::path path, DataOptions options);
  /// Arrays in memory, with a row for each sample. Messages call them `name`.
  DataSet(SampleArrays arrays, DataOptions options, std::filesystem::path name = "data");

  /// The same data, read for a model that has these names for its features. The option goes before them.
  DataSet for_features(std::vector<std::string> names) const;

  bool is_in_memory() const { return arrays_.has_value(); }
  Kind kind() const { return kind_; }
  const std::filesystem::path& path() const { return path_; }
  const DataOptions& options() const { return options_; }

  struct File {
    std::filesystem::path path;
    /// In a folder, the name up to its last dot.
    std::string label;
  };
  /// Sorted by label.
  const std::vector<File>& files() const { return files_; }
  /// The distinct labels of a folder's files, sorted.
  std::vector<std::string> file_labels() const;

  /// "walk.txt:12", "data.npz[11]"
  std::string place_text(const RowPlace& place) const;

  /// That of most of the first file's first rows, if it is read in that mode. It reports nothing.
  RowSize usual_size(std::optional<DataMode> mode) const;

  /// Shows the good records, with their file's usual size, until `visit` returns false. It reports nothing.
  void preview(FunctionRef<bool(const Record&, const RowSize& usual)> visit) const;

  /// `visit` may throw `BadRow`. It also gets the share of the data set that has been read. Throws if no row
  /// is good.
  ReadCounts read(const RowRules& rules, FunctionRef<void(const Row&, double progress)> visit) const;

 private:
  class Reading;

  void list_folder();
  DataOptions quiet_options() const;
  /// The header that most of the labelled files have, if they do not all have the same.
  WantedFeatures commonest_header(const Labels& labels) const;
  std::unique_ptr<RecordSource> open(const File& file, std::optional<DataMode> mode,
                                     const DataOptions& options) const;

  std::filesystem::path path_;
  DataOptions options_;
  Kind kind_ = Kind::Folder;
  std::vector<File> files_;
  std::vector<std::filesystem::path> subfolders_;
  std::optional<SampleArrays> arrays_;
};

}  // namespace tercel
