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
#include "formats/dataset/listing.h"
#include "formats/dataset/record_source.h"
#include "formats/dataset/sample_form.h"

namespace tercel {

struct RowPlace {
  /// Counts the files of the data set.
  std::size_t file = 0;
  /// From 1. In an array or a sound it is an index, and for a whole file `kNoLine`.
  std::int64_t line = 0;
};

/// Valid until the next is read. All rows of a data set have one size, unless they have a `shape`.
struct Row {
  std::span<const double> features;
  /// What a picture has in place of features: the input's own elements.
  std::span<const std::byte> elements;
  /// The input's, if this row has settled sizes that the model leaves open.
  std::span<const std::int64_t> shape;
  /// A row has a class or targets, according to the mode.
  std::int64_t label = 0;
  std::span<const double> targets;
  RowPlace place;
  /// It is the first of its file, or of a log after a change of label or a bad row.
  bool starts_recording = true;
  /// False for a step that only leads up to one that is scored.
  bool is_scored = true;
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
  /// Those that are scored.
  std::int64_t rows = 0;
  std::int64_t skipped = 0;
  std::int64_t cut = 0;
  std::int64_t padded = 0;
};

class DataSet {
 public:
  /// Where the answers are: in the names of files or folders, after whitespace, in columns, or in an array.
  enum class Kind { Names, Text, Table, Arrays };

  /// Lists a folder, but reads no rows yet.
  DataSet(std::filesystem::path path, DataOptions options);
  /// Files of one medium, or one of anything.
  DataSet(std::span<const std::filesystem::path> paths, DataOptions options);
  /// Arrays in memory, with a row for each sample. Messages call them `name`.
  DataSet(SampleArrays arrays, DataOptions options, std::filesystem::path name = "data");

  /// The same data, read for a model that has these names for its features. The option goes before them.
  DataSet for_features(std::vector<std::string> names) const;
  /// Pictures, sound and logs need a form to be read.
  DataSet in_form(SampleForm form) const;

  bool is_in_memory() const { return arrays_.has_value(); }
  Kind kind() const { return kind_; }
  Medium medium() const { return listing_->medium; }
  const std::filesystem::path& path() const { return path_; }
  const DataOptions& options() const { return options_; }
  const SampleForm& form() const { return form_; }

  const std::vector<DataFile>& files() const { return listing_->files; }
  bool has_class_folders() const { return listing_->has_class_folders; }
  /// The distinct labels of the files, sorted.
  std::vector<std::string> file_labels() const;

  /// "walk.txt:12", "data.npz[11]", "cat.jpg"
  std::string place_text(const RowPlace& place) const;

  /// These two are of the first file that has good rows, if it is read in that mode. They report nothing.
  RowSize usual_size(std::optional<DataMode> mode) const;
  std::vector<std::string> feature_header(std::optional<DataMode> mode) const;

  /// Shows the good records, with their file's usual size, until `visit` returns false. It reports nothing.
  void preview(FunctionRef<bool(const Record&, const RowSize& usual)> visit) const;

  /// `visit` may throw `BadRow`. It also gets the share of the data set that has been read. Throws if no row
  /// is good.
  ReadCounts read(const RowRules& rules, FunctionRef<void(const Row&, double progress)> visit) const;
  /// The `shape` of the first good row. It reports nothing.
  Shape first_shape() const;

  /// For text and arrays. `options` must outlive the source.
  std::unique_ptr<RecordSource> open(const DataFile& file, std::optional<DataMode> mode,
                                     const DataOptions& options) const;

 private:
  void choose_kind(bool is_one_file);
  std::unique_ptr<RecordSource> open_first_good(std::optional<DataMode> mode,
                                                const DataOptions& options) const;
  void tell_of_files(const RowRules& rules) const;

  std::filesystem::path path_;
  DataOptions options_;
  SampleForm form_;
  Kind kind_ = Kind::Names;
  std::shared_ptr<const Listing> listing_;
  std::optional<SampleArrays> arrays_;
};

}  // namespace tercel
