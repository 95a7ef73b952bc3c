#include <fmt/format.h>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/model_options.h"
#include "cli/common/progress.h"
#include "cli/common/scores.h"

namespace tercel {
namespace {

/// Whether `text` is the second of two words.
bool is_second_choice(const std::string& text, std::string_view first, std::string_view second) {
  if (text != first && text != second) {
    throw UsageError(fmt::format("expected {} or {}, but got '{}'", first, second, text));
  }
  return text == second;
}

void report_doubts(const Evaluation& result, const DataOptions& options) {
  const ReadCounts& counts = result.counts;
  if (counts.skipped > 0) report_warning(fmt::format("skipped {}", counted(counts.skipped, "bad row")));
  if (counts.cut + counts.padded > 0) {
    report_note(fmt::format("--maxlen cut {} at the end, and padded {} at the {}", counted(counts.cut, "row"),
                            counts.padded, options.pads_at_end ? "end" : "front"));
  }
  if (result.unanswered > 0) {
    report_warning(fmt::format("the model gave NaN{} for {}",
                               result.mode == DataMode::Regression ? "" : " or an unknown class",
                               counted(result.unanswered, "row")));
  }
  if (result.improbable > 0) {
    report_warning(
        fmt::format("the output is outside 0 to 1 for {}, so it is no probability; the second label "
                    "was taken from 0.5 up all the same",
                    counted(result.improbable, "row")));
  }
}

class EvalCommand final : public Command {
 public:
  Usage usage() override {
    std::vector<Option> options = data_options();
    options.insert(options.end(),
                   {json_option(json_), threads_option(session_), no_optimize_option(session_)});
    return {"eval",
            "Score a model on a data set",
            model_.around(std::move(options)),
            {"tercel eval gestures.onnx recordings/ --labels up,down,stop",
             "tercel eval model.onnx table.csv --column species",
             "tercel eval model.onnx readings.txt --mode regression --json"}};
  }

  void execute() override {
    const Model model = model_.load();
    // Whole batches share the cores better than the steps of a small model do.
    const Session session = open_session(model, {.threads = 1, .optimize = session_.optimize});
    data_.has_flags = true;
    data_.on_note = [this](const std::string& message) {
      progress_.clear();
      report_note(message);
    };
    if (skips_bad_rows_) data_.on_bad_row = [this](const std::string& message) { report_bad_row(message); };
    const DataSet data(path_, data_);
    const Evaluation result = score(session, data, model.labels());
    report_doubts(result, data_);
    json_ ? write_evaluation(result, data) : print_evaluation(result, data);
  }

 private:
  std::vector<Option> data_options() {
    constexpr std::int64_t kLongestRow = std::int64_t{1} << 28;
    using Text = const std::string&;
    const auto set_mode = [this](Text text) {
      mode_ = data_mode_named(text);
      if (!mode_)
        throw UsageError(fmt::format("expected categorical, binary or regression, but got '{}'", text));
    };
    return {
        positional_option("DATA", "A folder of text files, a text file or an .npz", path_),
        {"--mode", "MODE", "categorical, binary or regression; else inferred", set_mode},
        {"--column", "NAME|INDEX", "The label or target column (first 0, last -1)",
         [this](Text text) { data_.columns.push_back(text); }, Option::Count::Repeated},
        {"--maxlen", "N", "Cut rows to N values, or pad them with zeros",
         [this](Text text) { data_.maxlen = parse_whole_number(text, 1, kLongestRow); }},
        {"--pad", "front|end", "Where --maxlen pads (default: front)",
         [this](Text text) { data_.pads_at_end = is_second_choice(text, "front", "end"); }},
        {"--encoding", "NAME", "The text's encoding (default: utf-8)",
         [this](Text text) { data_.encoding = text; }},
        {"--decimal", "point|comma", "The decimal mark, if that is unclear",
         [this](Text text) { data_.decimal_mark = is_second_choice(text, "point", "comma") ? ',' : '.'; }},
        {"--header", "N", "The lines above the data, if that is unclear",
         [this](Text text) { data_.header_lines = parse_whole_number(text, 0); }},
        flag_option("--skip-bad-rows", "Leave out bad rows, and count them", skips_bad_rows_)};
  }

  Evaluation score(const Session& session, const DataSet& data, std::vector<std::string> labels) {
    const auto show = [this](std::int64_t rows, double share) { progress_.update(rows, share); };
    try {
      Evaluation result = evaluate(session, data, {mode_, std::move(labels), session_.threads, show});
      progress_.clear();
      return result;
    } catch (...) {
      progress_.clear();
      throw;
    }
  }

  void report_bad_row(const std::string& message) {
    constexpr std::int64_t kShown = 10;
    if (++bad_rows_ > kShown + 1) return;
    progress_.clear();
    report_warning(bad_rows_ <= kShown ? message : "further bad rows are only counted");
  }

  ModelOptions model_;
  SessionOptions session_;
  std::string path_;
  DataOptions data_;
  std::optional<DataMode> mode_;
  bool skips_bad_rows_ = false;
  bool json_ = false;
  ProgressLine progress_;
  std::int64_t bad_rows_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace tercel
