#include "formats/dataset/reading.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/run_watch.h"
#include "base/text.h"
#include "formats/dataset/columns.h"
#include "formats/recording/sound.h"

namespace tercel {
namespace {

/// Returns what `decode` does. What is wrong with a picture or a sound makes it a bad row.
template <class Decode>
auto as_one_row(const Decode& decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Cancelled) throw;
    throw BadRow(error.what());
  }
}

bool is_among_labels(const DataFile& file, const DataSet& data, const RowRules& rules) {
  return data.kind() != DataSet::Kind::Names || !rules.mode || rules.labels.named(file.label);
}

/// The header that most of the labelled files have, if they do not all have the same.
WantedFeatures commonest_header(const DataSet& data, const RowRules& rules) {
  const DataOptions quiet = data.options().quiet();
  std::map<std::vector<std::string>, std::int64_t> counts;
  // Each distinct header, as the first file that has it spells it, with its count.
  std::vector<std::pair<WantedFeatures, const std::int64_t*>> headers;
  for (const DataFile& file : data.files()) {
    if (!is_among_labels(file, data, rules)) continue;
    const std::vector<std::string> names = data.open(file, std::nullopt, quiet)->header().names;
    if (names.empty()) continue;
    std::vector<std::string> keys(names.size());
    std::transform(names.begin(), names.end(), keys.begin(), column_key);
    if (std::int64_t& count = counts[keys]; ++count == 1)
      headers.emplace_back(WantedFeatures{names, WantedFeatures::Origin::File, file.path}, &count);
  }
  if (headers.size() < 2) return {};
  const auto is_rarer = [](const auto& a, const auto& b) { return *a.second < *b.second; };
  WantedFeatures commonest = std::max_element(headers.begin(), headers.end(), is_rarer)->first;
  if (commonest.names.size() > 1) {
    data.options().on_note(fmt::format(
        "the files' headers differ, so their columns are taken in the order of {}: {}{}", commonest.file,
        quoted_names(commonest.names), quiet.advice("; --features gives another")));
  }
  return commonest;
}

}  // namespace

DataReading::DataReading(const DataSet& data, const RowRules& rules, Visit visit)
    : data_(data),
      form_(data.form()),
      options_(data.options()),
      rules_(rules),
      visit_(visit),
      length_(data, rules),
      targets_(rules.size.targets) {
  if (data.medium() == Medium::Text && data.files().size() > 1 && options_.features.names.empty())
    options_.features = commonest_header(data, rules);
  if (form_.picture) pictures_.emplace(data.files(), *form_.picture, form_.threads);
  if (!form_.series.is_cut()) return;
  SeriesForm series = form_.series;
  // Each reading has targets of its own.
  if (series.window == 0 && rules.mode == DataMode::Regression) series.window = series.hop = series.step;
  cutter_.emplace(series);
}

void DataReading::read_file(std::size_t index) {
  const DataFile& file = data_.files()[index];
  if (!is_among_labels(file, data_, rules_)) {
    if (index > 0 && data_.files()[index - 1].label == file.label) return;
    const std::string skipped = data_.has_class_folders() ? (data_.path() / file.label).string() : file.path;
    return options_.on_note(skipped + ": skipped, as its name is not among the labels");
  }
  row_ = {.label = rules_.labels.named(file.label).value_or(0), .place = {index, kNoLine}};
  progress_ = static_cast<double>(index) / static_cast<double>(data_.files().size());
  try {
    form_.picture ? take_picture() : form_.sound ? take_sound(file) : read_records(file);
  } catch (const BadRow& bad) {
    pass_over(bad, kNoLine);
  }
  end_recording();
}

ReadCounts DataReading::finish() const {
  // Where no length is the rule, none is the exception.
  if (misfits_ > 0 && misfits_ >= counts_.rows && rules_.size.features == 0)
    fail(ErrorCode::InvalidArgument, "{}", first_misfit_);
  if (cutter_ && cutter_->short_recordings() > 0) {
    const std::string needed =
        fmt::format("the {} {} of a {}", cutter_->fewest_readings(), form_.sound ? "samples" : "readings",
                    form_.series.window > 0 ? "window" : "step");
    if (counts_.rows == 0) {
      fail(ErrorCode::InvalidArgument, "{}: no recording has {}; the longest has {}{}", data_.path().string(),
           needed, cutter_->longest_recording(),
           data_.kind() == DataSet::Kind::Names ? "" : ", as a change of label ends one");
    }
    options_.on_note(fmt::format("left out {} with less than {}",
                                 counted(cutter_->short_recordings(), "recording"), needed));
  }
  if (counts_.rows == 0) {
    fail(ErrorCode::InvalidArgument, "{}: there are no {}", data_.path().string(),
         counts_.skipped > 0 ? "good rows; the first bad one is " + first_bad_ : "rows of numbers");
  }
  return counts_;
}

void DataReading::read_records(const DataFile& file) {
  // A thousand files with a header each say no more than a few.
  constexpr std::int64_t kMostNotedFiles = 5;
  constexpr std::int64_t kLinesPerProgress = 16;
  DataOptions options = options_;
  options.on_note = [this, is_counted = false](const std::string& note) mutable {
    if (!std::exchange(is_counted, true) && ++noted_files_ == kMostNotedFiles + 1)
      options_.on_note("the notes on further files' headers are left out");
    if (noted_files_ <= kMostNotedFiles) options_.on_note(note);
  };
  const std::unique_ptr<RecordSource> source = data_.open(file, rules_.mode, options);
  length_.start_file(*source);
  if (source->usual_size().features > 0) check_header(file, source->header());
  if (targets_ == 0) targets_ = source->usual_size().targets;
  const std::int64_t skipped = counts_.skipped;
  std::int64_t good = 0;
  while (true) {
    try {
      const Record* record = source->next();
      if (!record) break;
      take_record(*record, source->line());
      if (++good % kLinesPerProgress == 0) {
        progress_ = (static_cast<double>(row_.place.file) + source->progress()) /
                    static_cast<double>(data_.files().size());
      }
    } catch (const BadRow& bad) {
      pass_over(bad, source->line());
      end_recording();
    }
  }
  if (good == 0 && data_.files().size() > 1 && (counts_.skipped == skipped || source->line() != kNoLine))
    options_.on_note(file.path + ": the file has no good rows");
}

/// Once some file has its columns in another order, a file without a header may have either.
void DataReading::check_header(const DataFile& file, const FeatureHeader& header) {
  if (options_.features.origin == WantedFeatures::Origin::Option) return;
  if (header.is_rearranged) rearranged_ = &file;
  if (header.names.empty()) headless_ = &file;
  if (!rearranged_ || !headless_) return;
  fail(ErrorCode::InvalidArgument,
       "{}: the order of its columns is unclear, since it has no header and {} does not have just {} in that "
       "order; give it a header",
       headless_->path, rearranged_->path, quoted_names(options_.features.names));
}

void DataReading::take_record(const Record& record, std::int64_t line) {
  const std::span<const double> features = length_.fitted(record.features);
  if (rules_.mode && data_.kind() != DataSet::Kind::Names) take_answer(record);
  if (cutter_ && !rules_.mode) watch_unused_answer(record);
  if (cutter_) return add_reading(features, line);
  row_.place.line = line;
  row_.features = features;
  give_row();
  counts_.cut += record.features.size() > features.size() ? 1 : 0;
  counts_.padded += record.features.size() < features.size() ? 1 : 0;
}

void DataReading::take_answer(const Record& record) {
  if (rules_.mode != DataMode::Regression) {
    const std::int64_t label = rules_.labels.of(record);
    if (label != row_.label) end_recording();
    row_.label = label;
    return;
  }
  if (record.targets.empty()) throw BadRow(quoted_excerpt(record.label) + " is a label, and not a target");
  const std::int64_t count = std::ssize(record.targets);
  if (targets_ == 0) targets_ = count;
  if (count != targets_) {
    const bool may_be_decimal = data_.kind() == DataSet::Kind::Text && count == 2 && targets_ == 1;
    throw BadRow(fmt::format(
        "the row has {}, but {} {}{}", counted(count, "target"),
        rules_.size.targets > 0 ? "the model gives" : "other rows have", targets_,
        options_.advice(may_be_decimal ? "; if its commas are decimal, pass --decimal comma" : "")));
  }
  row_.targets = record.targets;
}

/// A change of label ends a recording even if nothing is scored. A fraction shows that the answers are
/// targets.
void DataReading::watch_unused_answer(const Record& record) {
  if (record.targets.size() > 1) return;
  const std::optional<double> number =
      record.targets.empty() ? label_number(record.label) : record.targets.front();
  has_fractional_answers_ = has_fractional_answers_ || (number && *number != std::floor(*number));
  std::string answer = number ? fmt::to_string(*number) : label_key(record.label);
  if (answer != last_answer_ && !has_fractional_answers_) end_recording();
  last_answer_ = std::move(answer);
}

void DataReading::take_picture() {
  const PictureSample& sample = pictures_->at(row_.place.file);
  if (sample.failure) as_one_row([&] { std::rethrow_exception(sample.failure); });
  Shape open_sizes;
  if (form_.picture->resizing.height == 0) open_sizes.push_back(sample.height);
  if (form_.picture->resizing.width == 0) open_sizes.push_back(sample.width);
  settle_shape(open_sizes);
  row_.elements = sample.elements;
  give_row();
}

void DataReading::take_sound(const DataFile& file) {
  const std::int64_t width = form_.series.width;
  const auto sound =
      as_one_row([&] { return std::make_unique<SoundReader>(file.path, form_.sound->rate, width); });
  check_rate(file, sound->rate_in_file());
  const std::int64_t frames = sound->frames();
  if (frames == 0) throw BadRow("the recording has no samples");
  if (cutter_) {
    constexpr std::int64_t kBlock = 4096;
    for (std::int64_t first = 0; first < frames; first += kBlock) {
      read_samples(*sound, std::min(kBlock, frames - first));
      progress_ =
          (static_cast<double>(row_.place.file) + static_cast<double>(first) / static_cast<double>(frames)) /
          static_cast<double>(data_.files().size());
      for (std::int64_t i = 0; i * width < std::ssize(samples_); ++i)
        add_reading(std::span(samples_).subspan(i * width, width), first + i);
    }
    return;
  }
  const std::int64_t wanted = length_.frames_for_sound(frames);
  read_samples(*sound, std::min(frames, wanted));
  const double silence = form_.sound->integers ? form_.sound->integers->zero_point : 0;
  samples_.insert(options_.pads_at_end ? samples_.end() : samples_.begin(), wanted * width - samples_.size(),
                  silence);
  lay_out_readings(samples_, form_.series, laid_out_);
  settle_shape({&wanted, 1});
  row_.features = laid_out_;
  give_row();
  counts_.cut += frames > wanted ? 1 : 0;
  counts_.padded += frames < wanted ? 1 : 0;
}

void DataReading::check_rate(const DataFile& file, std::int64_t rate) {
  if (form_.sound->rate > 0 || rate == first_rate_) return;
  if (first_sound_) {
    fail(ErrorCode::InvalidArgument,
         "{} has {} Hz and {} has {} Hz, but the model does not state its own rate; give that with "
         "--sample-rate",
         first_sound_->path, first_rate_, file.path, rate);
  }
  first_sound_ = &file;
  first_rate_ = rate;
  options_.on_note(
      fmt::format("the model states no rate, so it gets the sound's {} Hz; --sample-rate converts it", rate));
}

void DataReading::read_samples(SoundReader& sound, std::int64_t frames) {
  samples_.resize(frames * form_.series.width);
  as_one_row([&] { sound.read(samples_); });
  const std::optional<SoundForm::Integers>& integers = form_.sound->integers;
  if (!integers) return;
  for (double& sample : samples_) {
    sample = std::clamp(std::nearbyint(sample / integers->scale) + integers->zero_point, integers->lowest,
                        integers->highest);
  }
}

void DataReading::settle_shape(std::span<const std::int64_t> open_sizes) {
  shape_ = form_.open_shape;
  auto next = open_sizes.begin();
  for (std::int64_t& size : shape_) size = size < 0 ? *next++ : size;
  row_.shape = shape_;
}

void DataReading::add_reading(std::span<const double> reading, std::int64_t line) {
  cutter_->add(reading, line, [this](const RecordingPiece& piece) { give_piece(piece); });
}

void DataReading::end_recording() {
  try {
    if (cutter_) cutter_->end_recording([this](const RecordingPiece& piece) { give_piece(piece); });
  } catch (const BadRow& bad) {
    pass_over(bad, row_.place.line);
  }
}

void DataReading::give_piece(const RecordingPiece& piece) {
  row_.features = piece.values;
  row_.place.line = piece.line;
  row_.starts_recording = piece.starts_recording;
  row_.is_scored = piece.is_scored;
  give_row();
}

void DataReading::give_row() {
  visit_(row_, progress_);
  counts_.rows += row_.is_scored ? 1 : 0;
  row_.starts_recording = false;
}

void DataReading::pass_over(const BadRow& bad, std::int64_t line) {
  const std::string message = data_.place_text({row_.place.file, line}) + ": " + bad.what();
  if (!options_.on_bad_row) {
    const bool is_all = line == kNoLine && data_.files().size() == 1;
    fail(ErrorCode::InvalidArgument, "{}{}", message,
         is_all ? ""
                : options_.advice(fmt::format(" (--skip-bad-rows leaves such {} out)",
                                              line == kNoLine ? "files" : "rows")));
  }
  RunWatch::check_caller();
  if (counts_.skipped++ == 0) first_bad_ = message;
  if (dynamic_cast<const WrongLength*>(&bad) && misfits_++ == 0) first_misfit_ = message;
  options_.on_bad_row(message);
}

}  // namespace tercel
