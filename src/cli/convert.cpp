#include "cli/common/console.h"
#include "cli/common/model_options.h"
#include "jobs/conversion.h"

namespace tercel {
namespace {

class ConvertCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "convert",
        "Check a model and save it in another format",
        model_.around(
            {positional_option("OUT", "The new file: .onnx, .onnxtxt or keras-lite .json", output_)}, "IN"),
        {"tercel convert model.onnx model.onnxtxt",
         "tercel convert model.onnx pinned.onnx --shape image=1,3,224,224",
         "tercel convert model.onnx labelled.onnx --labels cat,dog,bird",
         "tercel convert model.keras model.json --mean 849.2 --std 16766.7"}};
  }

  void execute() override {
    convert_model(model_.path(), [this] { return model_.load(); }, output_, console_remarks());
  }

 private:
  ModelOptions model_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace tercel
