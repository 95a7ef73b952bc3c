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
    std::vector<Option> options =
        data_.between({positional_option("DATA", "A folder of recordings, a text file or an .npz", path_),
                       mode_option(mode_), threshold_option(threshold_),
                       flag_option("--firmware", "Compute as the compiled C does", as_firmware_)},
                      with_session_options({json_option(json_)}, session_));
    return {"eval",
            "Score a model on a data set",
            model_.around(std::move(options)),
            {"tercel eval gestures.onnx recordings/ --labels up,down,stop",
             "tercel eval model.onnx photos/ --pixels imagenet --labels names.txt",
             "tercel eval model.onnx log.csv --column activity --window 50 --hop 25",
             "tercel eval model.onnx table.csv --column species",
             "tercel eval model.onnx readings.txt --mode regression --json"}};
  }

  void execute() override {
    const Model model = model_.load();
    std::optional<DataSet> data;
    const Evaluation result = with_progress([&](ProgressLine& progress, const Remarks& remarks) {
      const auto show = [&](std::int64_t rows, double share) { progress.update(rows, share); };
      data.emplace(path_, data_.options(remarks));
      return score_model(model, *data, {session_, mode_, threshold_, show, as_firmware_}, remarks);
    });
    json_ ? write_evaluation(result, *data, print) : print_evaluation(result, *data);
  }

 private:
  ModelOptions model_;
  SessionOptions session_;
  std::string path_;
  DataFlags data_;
  std::optional<DataMode> mode_;
  std::optional<double> threshold_;
  bool as_firmware_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace tercel
