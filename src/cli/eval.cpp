#include <fmt/format.h>

#include "cli/common/console.h"
#include "cli/common/data_flags.h"
#include "cli/common/model_options.h"
#include "cli/common/progress.h"
#include "cli/common/scores.h"

namespace tercel {
namespace {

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
                       {"--mode", "categorical|binary|regression", "Inferred by default", set_mode},
                       threshold_option(threshold_),
                       flag_option("--firmware", "Compute as the compiled C does", as_firmware_)},
                      with_session_options({json_option(json_)}, session_));
    return {"eval",
            "Score a model on a data set",
            model_.around(std::move(options)),
            {"tercel eval gestures.onnx recordings/ --labels up,down,stop",
             "tercel eval model.onnx table.csv --column species",
             "tercel eval model.onnx readings.txt --mode regression --json"}};
  }

  void execute() override {
    const Model model = model_.load();
    const Remarks remarks{below_progress(report_note), below_progress(report_warning)};
    const DataSet data(path_, data_.options(remarks));
    const Evaluation result = score(model, data, remarks);
    json_ ? write_evaluation(result, data, print) : print_evaluation(result, data);
  }

 private:
  DataOptions::Listener below_progress(void (*report)(std::string_view)) {
    return [this, report](const std::string& message) {
      progress_.clear();
      report(message);
    };
  }

  Evaluation score(const Model& model, const DataSet& data, const Remarks& remarks) {
    const auto show = [this](std::int64_t rows, double share) { progress_.update(rows, share); };
    try {
      Evaluation result =
          score_model(model, data, {session_, mode_, threshold_, show, as_firmware_}, remarks);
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
  std::optional<double> threshold_;
  bool as_firmware_ = false;
  bool json_ = false;
  ProgressLine progress_;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace tercel
