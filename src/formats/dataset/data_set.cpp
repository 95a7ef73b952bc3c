#include "formats/dataset/data_set.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/arrays/zip_archive.h"
#include "formats/dataset/reading.h"

namespace tercel {

DataSet::DataSet(std::filesystem::path path, DataOptions options)
    : DataSet(std::span(&path, 1), std::move(options)) {}

DataSet::DataSet(std::span<const std::filesystem::path> paths, DataOptions options)
    : path_(paths.front()), options_(std::move(options)) {
  std::error_code ignored;
  const bool is_folder = paths.size() == 1 && std::filesystem::is_directory(path_, ignored);
  listing_ = std::make_shared<const Listing>(is_folder ? list_folder(path_, options_) : list_files(paths));
  choose_kind(!is_folder && paths.size() == 1);
}

DataSet::DataSet(SampleArrays arrays, DataOptions options, std::filesystem::path name)
    : path_(std::move(name)),
      options_(std::move(options)),
      kind_(Kind::Arrays),
      listing_(std::make_shared<const Listing>(Listing{.files = {{path_.string()}}})),
      arrays_(std::move(arrays)) {
  if (!options_.columns.empty())
    fail(ErrorCode::InvalidArgument, "{}: the answers are the second array, and not a column",
         path_.string());
}

void DataSet::choose_kind(bool is_one_file) {
  if (medium() != Medium::Text) {
    if (options_.columns.empty() && options_.features.names.empty()) return;
    fail(ErrorCode::InvalidArgument, "{}: {} has no columns; its label is the name of its file or its folder",
         path_.string(), to_string(medium()));
  }
  kind_ = !options_.columns.empty() ? Kind::Table : is_one_file ? Kind::Text : Kind::Names;
  if (!is_one_file) return;
  const std::string start = first_bytes(path_, 8);
  if (start.starts_with("\x93NUMPY")) {
    fail(ErrorCode::InvalidArgument, "{}: one array has no answers; use numpy.savez(path, x=..., y=...)",
         path_.string());
  }
  if (is_zip(bytes_of(start)) && !is_named_as_table(path_)) kind_ = Kind::Arrays;
}

DataSet DataSet::for_features(std::vector<std::string> names) const {
  DataSet data = *this;
  if (options_.features.names.empty())
    data.options_.features = {std::move(names), WantedFeatures::Origin::Model};
  return data;
}

DataSet DataSet::in_form(SampleForm form) const {
  DataSet data = *this;
  data.form_ = std::move(form);
  return data;
}

std::vector<std::string> DataSet::file_labels() const {
  std::vector<std::string> labels;
  for (const DataFile& file : files()) {
    if (labels.empty() || labels.back() != file.label) labels.push_back(file.label);
  }
  return labels;
}

std::string DataSet::place_text(const RowPlace& place) const {
  const std::string& file = files().at(place.file).path;
  if (place.line == kNoLine) return file;
  return kind_ == Kind::Arrays || medium() == Medium::Sound ? fmt::format("{}[{}]", file, place.line)
                                                            : fmt::format("{}:{}", file, place.line);
}

std::unique_ptr<RecordSource> DataSet::open(const DataFile& file, std::optional<DataMode> mode,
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

std::unique_ptr<RecordSource> DataSet::open_first_good(std::optional<DataMode> mode,
                                                       const DataOptions& options) const {
  std::unique_ptr<RecordSource> source;
  for (const DataFile& file : files()) {
    source = open(file, mode, options);
    if (source->usual_size().features > 0) break;
  }
  return source;
}

RowSize DataSet::usual_size(std::optional<DataMode> mode) const {
  return open_first_good(mode, options_.quiet())->usual_size();
}

std::vector<std::string> DataSet::feature_header(std::optional<DataMode> mode) const {
  return open_first_good(mode, options_.quiet())->header().names;
}

void DataSet::preview(FunctionRef<bool(const Record&, const RowSize& usual)> visit) const {
  const DataOptions quiet = options_.quiet();
  for (const DataFile& file : files()) {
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

void DataSet::tell_of_files(const RowRules& rules) const {
  if (const std::vector<std::string>& skipped = listing_->skipped; skipped.size() == 1) {
    options_.on_note((path_ / skipped.front()).string() + ": skipped, as it is not among the data's files");
  } else if (!skipped.empty()) {
    options_.on_note(
        fmt::format("{}: {} files or folders are skipped, as they are not among the data's files: {}",
                    path_.string(), skipped.size(), quoted_names(skipped)));
  }
  if (kind_ != Kind::Names || !rules.mode) return;
  std::vector<bool> has_file(rules.labels.size());
  for (const std::string& name : file_labels()) {
    if (const std::optional<std::int64_t> label = rules.labels.named(name)) has_file[*label] = true;
  }
  std::vector<std::string> absent;
  for (std::int64_t i = 0; i < rules.labels.size(); ++i) {
    if (!has_file[i]) absent.push_back(rules.labels.names()[i]);
  }
  if (absent.empty()) return;
  options_.on_note(fmt::format("{}: there is no file for {} {}", path_.string(),
                               absent.size() == 1 ? "the label" : fmt::format("{} labels:", absent.size()),
                               quoted_names(absent)));
}

ReadCounts DataSet::read(const RowRules& rules, FunctionRef<void(const Row&, double progress)> visit) const {
  if (medium() != Medium::Text && !form_.is_needed())
    fail(ErrorCode::InvalidArgument, "{}: expected text, but this is {}", files().front().path,
         to_string(medium()));
  if (kind_ == Kind::Names && rules.mode == DataMode::Regression) {
    fail(ErrorCode::InvalidArgument, "{}: regression takes one file{}, but this is {}", path_.string(),
         options_.advice(", or tables with a --column"),
         medium() == Medium::Text ? "a folder" : to_string(medium()));
  }
  if (rules.mode == DataMode::Binary && rules.labels.size() != 2) {
    fail(ErrorCode::InvalidArgument, "{}: binary mode takes two labels, but has {}: {}", path_.string(),
         rules.labels.size(), quoted_names(rules.labels.names()));
  }
  tell_of_files(rules);
  DataReading reading(*this, rules, visit);
  for (std::size_t i = 0; i < files().size(); ++i) reading.read_file(i);
  return reading.finish();
}

Shape DataSet::first_shape() const {
  DataSet quiet = *this;
  quiet.form_.threads = 1;
  quiet.options_ = options_.quiet();
  if (options_.on_bad_row) quiet.options_.on_bad_row = quiet.options_.on_note;
  Shape shape;
  const RowRules rules;
  const auto keep = [&](const Row& row, double) { shape.assign(row.shape.begin(), row.shape.end()); };
  DataReading reading(quiet, rules, keep);
  for (std::size_t i = 0; i < files().size() && shape.empty(); ++i) reading.read_file(i);
  reading.finish();
  return shape;
}

}  // namespace tercel
