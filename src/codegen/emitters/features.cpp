// What scikit-learn's pipelines do to features before a model sees them.

#include <algorithm>

#include "codegen/emitters/elementwise.h"
#include "codegen/loops.h"
#include "ops/ml/ml_node.h"

namespace tercel {
namespace {

/// One number for all features, or one for each.
COperand feature_list(LayerBuilder& layer, std::string role, const Tensor& values) {
  return {layer.constant(std::move(role), values.cast(DataType::Float32)),
          values.size() == 1 ? Shape() : Shape{values.size()}};
}

COperand feature_input(LayerBuilder& layer) {
  require_float32_inputs(layer.node());
  layer.allow_in_place(0);
  return {layer.input(0), layer.node().sizes(0)};
}

/// It rounds twice, as a tree that follows can turn the last bit into another answer.
void emit_scaler(LayerBuilder& layer) {
  const auto list = [&](std::string_view name, float fallback) {
    const Tensor values = optional_list(layer.node(), {name});
    return feature_list(layer, std::string(name),
                        values.type() == DataType::Undefined ? scalar_tensor(fallback) : values);
  };
  const COperand x = feature_input(layer);
  const COperand y{layer.output(), x.shape};
  emit_broadcast(layer, "subtract", x, list("offset", 0), y);
  emit_broadcast(layer, "multiply", y, list("scale", 1), y);
}

void emit_normalizer(LayerBuilder& layer) {
  const COperand x = feature_input(layer);
  const int64_t length = x.shape.back();
  const int64_t rows = element_count(x.shape) / length;
  const auto order = layer.node().get_choice<int64_t>("norm", {"MAX", "L1", "L2"});
  if (order == 0) return layer.call("max_normalize", {x.data, layer.output(), rows, length});
  layer.note_sum(length);
  layer.call("lp_normalize", {x.data, layer.output(), rows, length, int64_t{1}, order});
}

void emit_binarizer(LayerBuilder& layer) {
  const COperand x = feature_input(layer);
  layer.call("binarize",
             {x.data, layer.output(), element_count(x.shape), layer.node().get_float("threshold", 0), 0.0F});
}

void emit_imputer(LayerBuilder& layer) {
  const COperand x = feature_input(layer);
  const COperand values =
      feature_list(layer, "values", required_list(layer.node(), {"imputed_value_floats"}));
  call_in_loops(layer, "impute", broadcast_axes(x.shape, values.shape, x.shape), x.data, values.data,
                layer.output(), {layer.node().get_float("replaced_value_float", 0)});
}

void emit_one_hot_encoder(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const CName type = c_type_name(node.type(0));
  const Tensor categories = required_list(node, {"cats_int64s"});
  layer.call("one_hot", {layer.input(0), layer.constant("categories", categories).read_in_flash(),
                         layer.output(), element_count(node.sizes(0)), categories.size(), type});
}

void emit_feature_vectorizer(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  const Shape shape = layer.output_shape();
  const std::vector<int64_t> widths = node.get_ints("inputdimensions");
  int64_t column = 0;
  for (size_t i = 0; i < widths.size(); column += widths[i++]) {
    require_float32_inputs(node, {i});
    const int64_t features = node.sizes(i).back();
    const int64_t kept = std::min(features, widths[i]);
    const CPointer x = layer.input(i);
    const CPointer y = layer.output() + column;
    emit_strided_copy(layer, CopyLayout().add({shape[0], features, shape[1]}).add({kept}), x, y);
    emit_strided_copy(layer, CopyLayout().add({shape[0], 0, shape[1]}).add({widths[i] - kept, 0}),
                      layer.constant("padding", scalar_tensor(0.0F)), y + kept);
  }
}

}  // namespace

void add_features_emitters(EmitterTable& table) {
  table.add({"Scaler"}, emit_scaler);
  table.add({"Normalizer"}, emit_normalizer);
  table.add({"Binarizer"}, emit_binarizer);
  table.add({"Imputer"}, emit_imputer);
  table.add({"OneHotEncoder"}, emit_one_hot_encoder);
  table.add({"FeatureVectorizer"}, emit_feature_vectorizer);
}

}  // namespace tercel
