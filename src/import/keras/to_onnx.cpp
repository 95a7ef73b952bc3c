#include "import/keras/to_onnx.h"

#include <map>

#include "import/keras/walker.h"

namespace tercel {
namespace {

GraphValue add_keras_input(const KerasLayer& layer, GraphBuilder& graph) {
  try {
    if (layer.config.get_bool("ragged", false)) unsupported("ragged inputs are not supported; pad them");
    const std::vector<int64_t> shape = layer.config.get_ints("batch_shape");
    require(!shape.empty(), "its shape is missing");
    const DataType type = keras_dtype(layer.config);
    std::vector<DeclaredDim> sizes{{.name = "batch"}};
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      require(shape[axis] != 0, "axis {} has the size 0", axis);
      sizes.push_back({.size = shape[axis]});
    }
    return graph.add_input(layer.name, type, sizes);
  } catch (const Error& error) {
    rethrow_in(describe(layer), error);
  }
}

const KerasLayer& referenced_layer(const KerasLayer& model, const KerasTensorRef& tensor) {
  require(tensor.layer < model.layers.size(), "an input or output of the model comes from no layer");
  return model.layers[tensor.layer];
}

size_t keras_weight_bytes(const KerasLayer& layer) {
  size_t bytes = 0;
  for (const Tensor& weight : layer.weights) bytes += weight.byte_size();
  for (const KerasLayer& inner : layer.layers) bytes += keras_weight_bytes(inner);
  return bytes;
}

}  // namespace

ModelDef convert_keras_model(const KerasModel& model) {
  const KerasLayer& root = model.root;
  require(
      !root.inputs.empty(),
      "the model does not say what shape its input has; begin it with keras.Input(shape), and save it again");
  require(!root.outputs.empty(), "the model has no outputs");

  GraphBuilder graph(keras_weight_bytes(root), "call them on a batch, or through TimeDistributed");
  GraphValues inputs;
  for (const KerasTensorRef& input : root.inputs)
    inputs.push_back(add_keras_input(referenced_layer(root, input), graph));

  KerasWalker walker(model, graph);
  const GraphValues outputs = walker.convert_root(inputs);

  std::map<std::string, int> seen;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = referenced_layer(root, root.outputs[i]).name;
    const int earlier = seen[name]++;
    graph.add_output(earlier == 0 ? name : fmt::format("{}_output_{}", name, earlier), outputs[i]);
  }
  return std::move(graph).finish(root.name);
}

}  // namespace tercel
