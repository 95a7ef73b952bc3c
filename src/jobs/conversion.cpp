#include "jobs/conversion.h"

#include <algorithm>

#include "base/same_file.h"
#include "base/text.h"
#include "formats/model/model_file.h"
#include "formats/recording/preprocessing.h"
#include "graph/model_access.h"
#include "import/keras_lite/files.h"
#include "import/keras_lite/writer.h"
#include "optimize/analysis.h"
#include "optimize/newer_opsets.h"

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
void check_before_saving(const Model& model, const Remarks& remarks) {
  const ModelDef& definition = ModelAccess::definition(model);
  try {
    const Analysis analysis = analyze(definition);
    remarks.warn_of_each(analysis.warnings);
    const int64_t labels = std::ssize(model.labels());
    const auto suits = [&](const ValueDecl& output) {
      return may_score_classes(analysis.facts.at(output.name), labels);
    };
    if (labels > 0 && std::none_of(analysis.graph.outputs.begin(), analysis.graph.outputs.end(), suits)) {
      remarks.warn(
          fmt::format("the model has {}, but no output with that many classes", counted(labels, "label")));
    }
    require_supported(analysis, definition.source);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
    remarks.warn(
        fmt::format("Tercel cannot run this model, and has checked only part of it:\n{}", error.what()));
  }
}

}  // namespace

std::vector<StreamedOutput> convert_model(const std::optional<std::filesystem::path>& source,
                                          FunctionRef<Model()> load, const std::filesystem::path& target,
                                          const std::optional<StreamRequest>& stream,
                                          const Remarks& remarks) {
  // The layers go first, so that all that keras-lite lacks is listed even if ONNX lacks something too.
  std::optional<BoardModel> board;
  if (extension_of(target) == ".json") {
    if (stream)
      fail(ErrorCode::InvalidArgument, "cannot write {}: keras-lite JSON has no state; stream to .onnx",
           target.string());
    if (!source) {
      fail(ErrorCode::InvalidArgument,
           "cannot write {}: keras-lite JSON is made from a Keras file, so give the model as a path",
           target.string());
    }
    board = read_board_model(*source, source->string());
  }
  const auto [model, outputs] = stream ? streamed(load(), *stream, remarks) : Streamed{load()};
  const ModelDef& definition = ModelAccess::definition(model);
  refuse_to_replace_files_of(definition, target);
  refuse_newer_opsets(definition);
  check_before_saving(model, remarks);
  if (board) {
    if (!stored_preprocessing(definition).empty())
      remarks.warn("keras-lite JSON cannot store how pictures, sound or windows are prepared");
    remarks.warn_of_each(write_keras_lite(*board, model, target));
    return {};
  }
  const std::vector<std::filesystem::path> files = model.files();
  const bool is_onto_itself = file_replaced_by(target, files) != nullptr;
  if (const auto data_file = write_model_file(definition, target))
    remarks.note(fmt::format("the weights are in {}, which must stay beside the model", data_file->string()));
  if (is_onto_itself && files.size() > 1) {
    remarks.note(fmt::format("{} no longer needs {}{}; delete what no other model does", target.string(),
                             files[1].string(),
                             files.size() > 2 ? " and " + counted(std::ssize(files) - 2, "other file") : ""));
  }
  return outputs;
}

}  // namespace tercel
