#include <algorithm>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/model_options.h"
#include "formats/keras_lite/files.h"
#include "formats/keras_lite/writer.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "optimize/analysis.h"

namespace tercel {
namespace {

bool may_score_classes(const ValueInfo& output, int64_t classes) {
  const auto may_match = [&](const Dim& dim) { return !conflict(dim, classes); };
  if (!output.shape) return true;
  // One score serves two classes, as the probability of the second.
  if (classes == 2 && !output.shape->empty() && !conflict(output.shape->back(), 1)) return true;
  const int64_t batch_axes = output.shape->size() > 1 ? 1 : 0;
  return std::any_of(output.shape->begin() + batch_axes, output.shape->end(), may_match);
}

/// Throws for an invalid graph. What only Tercel lacks is no reason to refuse a file that others can run.
void check_before_saving(const Model& model) {
  const ModelDef& definition = ModelAccess::definition(model);
  try {
    const Analysis analysis = analyze(definition);
    for (const std::string& warning : analysis.warnings) report_warning(warning);
    const int64_t labels = std::ssize(model.labels());
    const auto suits = [&](const ValueDecl& output) {
      return may_score_classes(analysis.facts.at(output.name), labels);
    };
    if (labels > 0 && std::none_of(analysis.graph.outputs.begin(), analysis.graph.outputs.end(), suits)) {
      report_warning(
          fmt::format("the model has {}, but no output with that many classes", counted(labels, "label")));
    }
    require_supported(analysis, definition.source);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
    report_warning(
        fmt::format("Tercel cannot run this model, and has checked only part of it:\n{}", error.what()));
  }
}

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
    if (extension_of(output_) == ".json") return write_for_boards();
    const Model model = model_.load();
    check_before_saving(model);
    model.save(output_);
  }

 private:
  /// The layers go first, so that all that keras-lite lacks is listed even if ONNX lacks something too.
  void write_for_boards() const {
    const BoardModel board = read_board_model(model_.path(), model_.path());
    const Model model = model_.load();
    check_before_saving(model);
    for (const std::string& warning : write_keras_lite(board, model, output_)) report_warning(warning);
  }

  ModelOptions model_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace tercel
