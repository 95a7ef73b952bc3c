// The input is a version, a space and a config. In place of an HDF5 file, a layer's settings "weight0",
// "weight1" and so on give the shapes of its weights.
#include "base/error.h"
#include "formats/keras/files/model_config.h"
#include "graph/model_access.h"
#include "import/keras/to_onnx.h"
#include "targets.h"

namespace tercel {
namespace {

void make_up_keras_weights(KerasLayer& layer) {
  for (KerasLayer& inner : layer.layers) make_up_keras_weights(inner);
  while (true) {
    const std::string key = fmt::format("weight{}", layer.weights.size());
    if (!layer.config.has(key)) return;
    const Shape shape = layer.config.get_ints(key);
    if (shape.size() > 5 || std::any_of(shape.begin(), shape.end(), [](auto size) { return size > 12; }))
      return;
    layer.weights.push_back(Tensor::ones(shape));
  }
}

}  // namespace

void fuzz_keras_config(std::string_view input) {
  const std::string_view version = input.substr(0, input.find(' '));
  KerasModel model = parse_keras_config(input.substr(version.size()), version);
  make_up_keras_weights(model.root);
  exercise_board_model(model);
  exercise_model(ModelAccess::wrap(convert_keras_model(model)));
}

}  // namespace tercel
