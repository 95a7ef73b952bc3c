#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "jobs/conversion.h"

namespace tercel {
namespace {

class ConvertCommand final : public Command {
 public:
  Usage usage() override {
    const auto set_stream = [this](const std::string& text) {
      const auto [axis, samples] = split_at_equals(text, "1=160");
      stream_ = {axis, parse_whole_number(samples, 1, kMostSamplesInStep)};
    };
    return {
        "convert",
        "Check a model and save it in another format",
        model_.around({positional_option("OUT", "The new file: .onnx, .onnxtxt or keras-lite .json", output_),
                       {"--stream", "AXIS=N", "Take N new samples a step along this axis", set_stream}},
                      "IN"),
        {"tercel convert model.onnx model.onnxtxt",
         "tercel convert model.onnx pinned.onnx --shape image=1,3,224,224",
         "tercel convert model.onnx labelled.onnx --labels cat,dog,bird",
         "tercel convert model.keras model.json --mean 849.2 --std 16766.7",
         "tercel convert wakeword.tflite streamed.onnx --stream 1=3"}};
  }

  void execute() override {
    const auto load = [this] { return model_.load(); };
    for (const StreamedOutput& output :
         convert_model(model_.path(), load, output_, stream_, console_remarks()))
      print_line(printable(delay_text(output, stream_->samples)));
  }

 private:
  ModelOptions model_;
  std::string output_;
  std::optional<StreamRequest> stream_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace tercel
