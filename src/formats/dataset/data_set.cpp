#include "formats/dataset/data_set.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/run_watch.h"
#include "base/text.h"
#include "formats/arrays/zip_archive.h"
#include "formats/dataset/columns.h"
#include "formats/dataset/line_reader.h"

namespace tercel {

/// One pass over the files.
class DataSet::Reading {
 public:
  using Visit = FunctionRef<void(const Row&, double progress)>;

  Reading(const DataSet& data, const RowRules& rules, Visit visit)
      : data_(data), options_(data.options_), rules_(rules), visit_(visit), size_(rules.size) {
    if (options_.maxlen > 0) size_.features = options_.maxlen;
    if (data.kind_ == Kind::Folder && options_.features.names.empty())
      options_.features = data.commonest_header(rules.labels);
  }

  void read_file(std::size_t index) {
    const File& file = data_.files_[index];
    Row row{.place = {.file = index}};
    if (data_.kind_ == Kind::Folder) {
      const std::optional<std::int64_t> label = rules_.labels.named(file.label);
      if (!label)
        return options_.on_note(file.path.string() + ": skipped, as its name is not among the labels");
      row.label = *label;
    }
    const std::unique_ptr<RecordSource> source = data_.open(file, rules_.mode, options_);
    usual_features_ = source->usual_size().features;
    check_header(file, source->header());
    if (size_.features == 0) size_.features = usual_features_;
    if (size_.targets == 0) size_.targets = source->usual_size().targets;
    const std::int64_t before = counts_.rows;
    while (read_row(*source, row)) {
    }
    if (counts_.rows == before && data_.kind_ == Kind::Folder) {
      options_.on_note(file.path.string() + ": the file has no good rows");
    }
  }

  ReadCounts finish() const {
    // Where no length is the rule, none is the exception.
    if (misfits_ > 0 && misfits_ >= counts_.rows && rules_.size.features == 0) {
      fail(ErrorCode::InvalidArgument, "{}", first_misfit_);
    }
    if (counts_.rows == 0) {
      fail(ErrorCode::InvalidArgument, "{}: there are no {}", data_.path_.string(),
           counts_.skipped > 0 ? "good rows; the first bad one is " + first_bad_ : "rows of numbers");
    }
    return counts_;
  }

 private:
  static constexpr std::int64_t kRowsPerProgress = 16;

  /// Once some file has its columns in another order, a file without a header may have either.
  void check_header(const File& file, const FeatureHeader& header) {
    if (usual_features_ == 0 || options_.features.origin == WantedFeatures::Origin::Option) return;
    if (header.is_rearranged) rearranged_ = &file;
    if (header.names.empty()) headless_ = &file;
    if (!rearranged_ || !headless_) return;
    fail(ErrorCode::InvalidArgument,
         "{}: the order of its columns is unclear, since it has no header and {} does not have just {} in "
         "that "
         "order; give it a header",
         headless_->path.string(), rearranged_->path.string(), quoted_names(options_.features.names));
  }

  /// Returns false at the end of the file.
  bool read_row(RecordSource& source, Row& row) {
    const std::int64_t misfits = misfits_;
    try {
      const Record* record = source.next();
      if (!record) return false;
      row.place.line = source.line();
      row.features = fitted(record->features);
      take_answer(*record, row);
      if (counts_.rows % kRowsPerProgress == 0) {
        progress_ = (static_cast<double>(row.place.file) + source.progress()) /
                    static_cast<double>(data_.files_.size());
      }
      visit_(row, progress_);
      ++counts_.rows;
      counts_.cut += record->features.size() > row.features.size() ? 1 : 0;
      counts_.padded += record->features.size() < row.features.size() ? 1 : 0;
    } catch (const BadRow& bad) {
      const std::string message = data_.place_text({row.place.file, source.line()}) + ": " + bad.what();
      if (!options_.on_bad_row) {
        fail(ErrorCode::InvalidArgument, "{}{}", message,
             options_.advice(" (--skip-bad-rows leaves such rows out)"));
      }
      RunWatch::check_caller();
      if (counts_.skipped++ == 0) first_bad_ = message;
      if (misfits == 0 && misfits_ == 1) first_misfit_ = message;
      options_.on_bad_row(message);
    }
    return true;
  }

  std::span<const double> fitted(std::span<const double> features) {
    const std::int64_t count = std::ssize(features);
    if (size_.features == 0) size_.features = count;
    if (count == size_.features) return features;
    if (options_.maxlen == 0) fail_length(count);
    if (count > size_.features) return features.first(size_.features);
    padded_.assign(size_.features, 0);
    std::copy(features.begin(), features.end(),
              options_.pads_at_end ? padded_.begin() : padded_.end() - count);
    return padded_;
  }

  [[noreturn]] void fail_length(std::int64_t count) {
    ++misfits_;
    throw BadRow(fmt::format("the row has {}, but {} {}{}", counted(count, "feature"),
                             rules_.size.features > 0 ? "the model takes" : "other rows have", size_.features,
                             length_advice(count)));
  }

  /// To cut rows that start with an index would give wrong answers, so maxlen is not offered for those.
  std::string length_advice(std::int64_t count) const {
    if (!options_.has_flags) return rules_.mode ? "; maxlen cuts or pads rows to one length" : "";
    if (options_.features.origin == WantedFeatures::Origin::Option && !options_.features.names.empty())
      return "; give a column for each with --features";
    const std::string_view spare =
        "; an index or a timestamp column counts as a feature, so name the features with --features";
    const bool is_table = data_.kind_ == Kind::Table;
    if (count == 2 && size_.features == 1) {
      return fmt::format("{}; if its commas are decimal, pass --decimal comma", is_table ? spare : "");
    }
    const bool has_spare = count == usual_features_ && data_.kind_ != Kind::Arrays &&
                           (is_table ? count > size_.features : count == size_.features + 1);
    if (has_spare) return fmt::format("{}{}", spare, rules_.mode ? "" : ", or leave it out with --column");
    // Empty cells at the end of a line are not counted, so a feature may have been taken for the answer.
    const bool may_lack_cells = is_table && count < size_.features;
    return fmt::format("; {}--maxlen {} cuts or pads rows to that length",
                       may_lack_cells ? "fill in any empty cell or missing column, or else " : "",
                       size_.features);
  }

  void take_answer(const Record& record, Row& row) {
    if (!rules_.mode || data_.kind_ == Kind::Folder) return;
    if (rules_.mode != DataMode::Regression) {
      row.label = rules_.labels.of(record);
      return;
    }
    if (record.targets.empty()) throw BadRow(quoted_excerpt(record.label) + " is a label, and not a target");
    const std::int64_t count = std::ssize(record.targets);
    if (size_.targets == 0) size_.targets = count;
    if (count != size_.targets) {
      const bool may_be_decimal = data_.kind_ == Kind::Text && count == 2 && size_.targets == 1;
      throw BadRow(fmt::format(
          "the row has {}, but {} {}{}", counted(count, "target"),
          rules_.size.targets > 0 ? "the model gives" : "other rows have", size_.targets,
          options_.advice(may_be_decimal ? "; if its commas are decimal, pass --decimal comma" : "")));
    }
    row.targets = record.targets;
  }

  const DataSet& data_;
  DataOptions options_;
  const RowRules& rules_;
  Visit visit_;
  RowSize size_;
  /// In the file that is being read.
  std::int64_t usual_features_ = 0;
  const File* rearranged_ = nullptr;
  const File* headless_ = nullptr;
  ReadCounts counts_;
  double progress_ = 0;
  std::vector<double> padded_;
  std::string first_bad_;
  /// The rows of another length.
  std::int64_t misfits_ = 0;
  std::string first_misfit_;
};

DataSet::DataSet(std::filesystem::path path, DataOptions options)
    : path_(std::move(path)), options_(std::move(options)) {
  std::error_code problem;
  const std::filesystem::file_status status = std::filesystem::status(path_, problem);
  if (problem) fail(ErrorCode::Io, "cannot read {}: {}", path_.string(), problem.message());
  if (std::filesystem::is_directory(status)) {
    list_folder();
    return;
  }
  if (!std::filesystem::is_regular_file(status)) {
    fail(ErrorCode::Io, "cannot read {}: a data set must be a file or a folder, not a pipe or a device",
         path_.string());
  }
  const std::string start = first_bytes(path_, 8);
  if (start.starts_with("\x93NUMPY")) {
    fail(ErrorCode::InvalidArgument, "{}: one array has no answers; use numpy.savez(path, x=..., y=...)",
         path_.string());
  }
  kind_ = is_zip(bytes_of(start)) ? Kind::Arrays : options_.columns.empty() ? Kind::Text : Kind::Table;
  files_.push_back({path_});
}

DataSet::DataSet(SampleArrays arrays, DataOptions options, std::filesystem::path name)
    : path_(std::move(name)),
      options_(std::move(options)),
      kind_(Kind::Arrays),
      files_{{path_}},
      arrays_(std::move(arrays)) {
  if (!options_.columns.empty())
    fail(ErrorCode::InvalidArgument, "{}: the answers are the second array, and not a column",
         path_.string());
}

DataSet DataSet::for_features(std::vector<std::string> names) const {
  DataSet data = *this;
  if (options_.features.names.empty())
    data.options_.features = {std::move(names), WantedFeatures::Origin::Model};
  return data;
}

void DataSet::list_folder() {
  if (!options_.columns.empty()) {
    fail(ErrorCode::InvalidArgument, "{}: a folder's labels are its files' names, and not a column",
         path_.string());
  }
  std::error_code problem;
  std::filesystem::directory_iterator entry(path_, problem);
  for (; !problem && entry != std::filesystem::directory_iterator(); entry.increment(problem)) {
    const std::string name = entry->path().filename().string();
    // Windows leaves the last two where others leave dot files.
    if (name.starts_with('.') || name == "Thumbs.db" || name == "desktop.ini") continue;
    std::error_code unreadable;
    if (entry->is_regular_file(unreadable) || unreadable) {
      files_.push_back({entry->path(), entry->path().stem().string()});
    } else {
      subfolders_.push_back(entry->path());
    }
  }
  if (problem) fail(ErrorCode::Io, "cannot read {}: {}", path_.string(), problem.message());
  if (files_.empty()) {
    fail(ErrorCode::InvalidArgument, "{}: expected a text file for each label, but the folder has no files{}",
         path_.string(), subfolders_.empty() ? "" : "; its subfolders are not read");
  }
  std::sort(files_.begin(), files_.end(), [](const File& a, const File& b) {
    return std::tie(a.label, a.path) < std::tie(b.label, b.path);
  });
  std::sort(subfolders_.begin(), subfolders_.end());
}

std::vector<std::string> DataSet::file_labels() const {
  std::vector<std::string> labels;
  for (const File& file : files_) {
    if (labels.empty() || labels.back() != file.label) labels.push_back(file.label);
  }
  return labels;
}

std::string DataSet::place_text(const RowPlace& place) const {
  const std::string file = files_.at(place.file).path.string();
  return kind_ == Kind::Arrays ? fmt::format("{}[{}]", file, place.line)
                               : fmt::format("{}:{}", file, place.line);
}

std::unique_ptr<RecordSource> DataSet::open(const File& file, std::optional<DataMode> mode,
                                            const DataOptions& options) const {
  if (arrays_) return open_array_records(*arrays_, options);
  if (kind_ == Kind::Arrays) return open_array_records(file.path, options);
  TextLayout layout = kind_ == Kind::Text && mode ? TextLayout::TargetsAfterGap : TextLayout::Nothing;
  if (kind_ == Kind::Table) {
    const bool is_label = mode != DataMode::Regression && options.columns.size() == 1;
    layout = is_label ? TextLayout::LabelColumn : TextLayout::TargetColumns;
  }
  return open_text_records(file.path, layout, options);
}

DataOptions DataSet::quiet_options() const {
  DataOptions quiet = options_;
  quiet.on_note = DataOptions().on_note;
  return quiet;
}

WantedFeatures DataSet::commonest_header(const Labels& labels) const {
  const DataOptions quiet = quiet_options();
  std::map<std::vector<std::string>, std::int64_t> counts;
  // Each distinct header, as the first file that has it spells it, with its count.
  std::vector<std::pair<WantedFeatures, const std::int64_t*>> headers;
  for (const File& file : files_) {
    if (!labels.named(file.label)) continue;
    const std::vector<std::string> names = open(file, std::nullopt, quiet)->header().names;
    if (names.empty()) continue;
    std::vector<std::string> keys(names.size());
    std::transform(names.begin(), names.end(), keys.begin(), column_key);
    if (std::int64_t& count = counts[keys]; ++count == 1)
      headers.emplace_back(WantedFeatures{names, WantedFeatures::Origin::File, file.path.string()}, &count);
  }
  if (headers.size() < 2) return {};
  const auto is_rarer = [](const auto& a, const auto& b) { return *a.second < *b.second; };
  WantedFeatures commonest = std::max_element(headers.begin(), headers.end(), is_rarer)->first;
  if (commonest.names.size() > 1) {
    options_.on_note(fmt::format(
        "the files' headers differ, so their columns are taken in the order of {}: {}{}", commonest.file,
        quoted_names(commonest.names), options_.advice("; --features gives another")));
  }
  return commonest;
}

RowSize DataSet::usual_size(std::optional<DataMode> mode) const {
  const DataOptions quiet = quiet_options();
  return open(files_.front(), mode, quiet)->usual_size();
}

void DataSet::preview(FunctionRef<bool(const Record&, const RowSize& usual)> visit) const {
  const DataOptions quiet = quiet_options();
  for (const File& file : files_) {
    const std::unique_ptr<RecordSource> source = open(file, DataMode::Categorical, quiet);
    // A file that starts with bad rows alone is left to `read`, which can say what is wrong.
    for (bool more = source->usual_size().features > 0; more;) {
      try {
        const Record* record = source->next();
        more = record != nullptr;
        if (more && !visit(*record, source->usual_size())) return;
      } catch (const BadRow&) {
        continue;
      }
    }
  }
}

ReadCounts DataSet::read(const RowRules& rules, FunctionRef<void(const Row&, double progress)> visit) const {
  if (kind_ == Kind::Folder && rules.mode == DataMode::Regression) {
    fail(ErrorCode::InvalidArgument, "{}: regression takes one file, but this is a folder", path_.string());
  }
  if (rules.mode == DataMode::Binary && rules.labels.size() != 2) {
    fail(ErrorCode::InvalidArgument, "{}: binary mode takes two labels, but has {}: {}", path_.string(),
         rules.labels.size(), quoted_names(rules.labels.names()));
  }
  for (const std::filesystem::path& other : subfolders_) {
    options_.on_note(other.string() + ": skipped, as it is not a file");
  }
  if (kind_ == Kind::Folder) {
    std::vector<bool> has_file(rules.labels.size());
    for (const File& file : files_) {
      if (const std::optional<std::int64_t> label = rules.labels.named(file.label)) has_file[*label] = true;
    }
    for (std::int64_t i = 0; i < rules.labels.size(); ++i) {
      if (has_file[i]) continue;
      options_.on_note(
          fmt::format("{}: there is no file for the label '{}'", path_.string(), rules.labels.names()[i]));
    }
  }
  Reading reading(*this, rules, visit);
  for (std::size_t i = 0; i < files_.size(); ++i) reading.read_file(i);
  return reading.finish();
}

}  // namespace tercel
