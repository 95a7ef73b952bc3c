#include <fmt/format.h>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/data_flags.h"
#include "cli/common/model_options.h"
#include "cli/common/progress.h"
#include "cli/common/scores.h"

namespace tercel {
namespace {

void report_doubts(const Evaluation& result) {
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
    const auto set_mode = [this](const std::string& text) {
      mode_ = data_mode_named(text);
      if (!mode_)
        throw UsageError(fmt::format("expected categorical, binary or regression, but got '{}'", text));
    };
    std::vector<Option> options =
        data_.between({positional_option("DATA", "A folder of text files, a text file or an .npz", path_),
                       {"--mode", "categorical|binary|regression", "Inferred by default", set_mode}},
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
    const DataSet data(path_, data_.options([this] { progress_.clear(); }));
    const Evaluation result = score(session, data, model.labels());
    report_changed_rows(result.counts, data.options());
    report_doubts(result);
    json_ ? write_evaluation(result, data) : print_evaluation(result, data);
  }

 private:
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

  ModelOptions model_;
  SessionOptions session_;
  std::string path_;
  DataFlags data_;
  std::optional<DataMode> mode_;
  bool json_ = false;
  ProgressLine progress_;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace tercel
