#include <algorithm>
#include <set>

#include "import/keras/layers/table.h"
#include "import/keras/walker.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// At inference most of them convert their input to their dtype, and these do nothing at all.
bool augments_without_cast(const LayerCall& call) {
  static const std::set<std::string_view> since_3_6{"MixUp",
                                                    "RandomBrightness",
                                                    "RandomColorDegeneration",
                                                    "RandomColorJitter",
                                                    "RandomContrast",
                                                    "RandomGrayscale",
                                                    "RandomHue",
                                                    "RandomInvert",
                                                    "RandomPosterization",
                                                    "RandomSaturation"};
  const std::string& name = call.layer.class_name;
  return name == "RandomHeight" || name == "RandomWidth" ||
         (call.version_at_least(3, 6) && since_3_6.contains(name));
}

/// Under a mixed policy, Keras gives a Sequential an input of 16 bits that its author did not ask for.
bool is_input_of_mixed_model(const KerasLayer& model, DataType type) {
  const auto is_mixed = [](const KerasLayer& layer) {
    return keras_dtype_name(layer.config).starts_with("mixed_");
  };
  return is_float(type) && bit_width(type) == 16 &&
         std::any_of(model.layers.begin(), model.layers.end(), is_mixed);
}

}  // namespace

GraphValue merge_steps_into_batch(GraphBuilder& graph, const GraphValue& x) {
  Dims shape(x.shape.begin() + 1, x.shape.end());
  shape[0] = shape[0] * x.shape[0];
  return graph.reshape(x, shape);
}

GraphValue project(LayerCall& call, const GraphValue& x, const Tensor& kernel, const Tensor& bias,
                   std::string_view prefix) {
  GraphBuilder& graph = call.graph;
  // Only the last axis must be in its place.
  const GraphValue rows = call.kernel_operand(x.order.back() == x.rank() - 1 ? x : graph.plain(x), x);
  const GraphValue matrix = call.kernel(fmt::format("{}kernel", prefix), kernel);
  if (bias.size() == 0) return graph.node("MatMul", {rows, matrix});
  const GraphValue offsets = graph.constant(fmt::format("{}bias", prefix), bias);
  if (x.rank() == 2) return graph.node("Gemm", {rows, matrix, offsets});
  return graph.node("Add", {graph.node("MatMul", {rows, matrix}), offsets});
}

GraphValues convert_dense(LayerCall& call) {
  const GraphValue x = call.input();
  require(x.rank() >= 2, "its input must have an axis of features, but has the shape {}", list_text(x.shape));
  const Tensor kernel =
      call.weight("kernel", {x.dim(-1).known() ? x.size(-1) : -1, call.config.get_int("units", -1)});
  const Tensor bias = call.weight_if("use_bias", "bias", {kernel.shape()[1]});
  return {activated(call, project(call, x, kernel, bias))};
}

GraphValues convert_embedding(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue& x = call.raw_input();
  const Tensor table =
      call.weight("table", {call.config.get_int("input_dim"), call.config.get_int("output_dim")});
  const GraphValue indices = graph.plain(x.type == DataType::Int32 ? x : graph.cast(x, DataType::Int64));
  const GraphValue y = graph.node("Gather", {graph.constant("embeddings", table), indices});
  return {call.config.get_bool("mask_zero", false) ? with_mask(y, differs_from(graph, x, graph.number(0)))
                                                   : y};
}

GraphValues convert_masking(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue& x = call.raw_input();
  if (x.type == DataType::Bool) unsupported("it masks booleans; give it numbers");
  const GraphValue differs = differs_from(graph, x, graph.number(call.config.get_double("mask_value", 0)));
  const GraphValue any = graph.reduce("ReduceMax", graph.cast(differs, DataType::Float32), {-1}, true);
  const GraphValue counts = graph.cast(any, DataType::Bool);
  const GraphValue wide = call.exact_input();
  const GraphValue y =
      graph.combine("Where", {counts, wide, graph.constant("zero", Tensor::zeros({}, wide.type))});
  return {with_mask(graph.cast(y, x.type), graph.squeeze(counts, -1))};
}

GraphValues convert_identity(LayerCall& call) {
  // A random generator's state.
  call.skip_other_weights();
  return {call.raw_input()};
}

GraphValues convert_augmentation(LayerCall& call) {
  call.skip_other_weights();
  const GraphValue& x = call.raw_input();
  return {augments_without_cast(call) ? x : call.graph.cast(x, keras_dtype(call.config))};
}

GraphValues convert_nested_model(LayerCall& call) {
  // Keras casts what it is given to the types of the model's own inputs.
  GraphValues inputs = call.inputs();
  for (size_t i = 0; i < inputs.size() && i < call.layer.inputs.size(); ++i) {
    const size_t source = call.layer.inputs[i].layer;
    if (source >= call.layer.layers.size() || !call.layer.layers[source].config.has("dtype")) continue;
    const DataType type = keras_dtype(call.layer.layers[source].config);
    inputs[i] =
        call.graph.cast(inputs[i], is_input_of_mixed_model(call.layer, type) ? DataType::Float32 : type);
  }
  return call.walker.apply_layers(call.layer, inputs);
}

GraphValues convert_time_distributed(LayerCall& call) {
  require(call.layer.layers.size() == 1, "it must wrap one layer");
  const KerasLayer& inner = call.layer.layers.front();
  const GraphValue& x = call.raw_input();
  require(x.rank() >= 3, "its input must have 3 axes or more, but has the shape {}", list_text(x.shape));

  if (holds_keras_state(inner)) unsupported("it wraps a stateful layer; use that layer on the steps itself");

  // Keras 3 does not convert the steps to the inner layer's type, and what then happens depends on the layer.
  if (call.version_at_least(3) && inner.layers.empty() && inner.config.has("dtype") && is_float(x.type) &&
      keras_dtype(inner.config) != x.type) {
    unsupported("its dtype is {}, but that of the layer in it is {}; give both the same", x.type,
                keras_dtype(inner.config));
  }

  // Dense needs no reshaping, and leaves a mask aside.
  const bool is_dense = inner.class_name == "Dense";
  GraphValue steps = is_dense ? x : merge_steps_into_batch(call.graph, x);
  set_mask(steps, has_mask(x) && !is_dense ? lost_mask(call.layer) : nullptr);
  GraphValues results = call.apply(inner, {.inputs = {steps}});
  for (GraphValue& y : results) {
    if (is_dense) {
      set_mask(y, mask_after_steps(call));
      continue;
    }
    const bool is_masked = has_mask(y) || has_mask(x);
    require(y.rank() > 0, "the layer that it wraps leaves no batch axis");
    Dims shape = y.shape;
    shape[0] = x.shape[1];
    shape.insert(shape.begin(), x.shape[0]);
    y = call.graph.reshape(y, shape, {x});
    if (is_masked) set_mask(y, lost_mask(call.layer));
  }
  return results;
}

}  // namespace tercel
