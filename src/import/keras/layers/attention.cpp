#include <algorithm>
#include <cmath>

#include "import/keras/layers/table.h"

namespace tercel {
namespace {

/// `x` as [batch, steps, features]. The axes of an image all count as steps.
GraphValue as_steps(LayerCall& call, const GraphValue& x) {
  require(x.rank() >= 3, "its inputs must have 3 axes or more, but one has the shape {}", list_text(x.shape));
  Ints axes = call.config.get_ints("attention_axes");
  for (int64_t& axis : axes) axis = resolve_axis(axis, x.rank());
  if (!axes.empty() && axes != axis_range(1, x.rank() - 1)) {
    unsupported("attention over only some axes is not supported; leave attention_axes out");
  }
  const Dim steps = product(std::span(x.shape).subspan(1, x.rank() - 2));
  return call.graph.reshape(call.graph.cast(x, call.types.working), {x.shape[0], steps, x.size(-1)});
}

/// Projects `x` to [batch, steps, heads, size].
GraphValue project_heads(LayerCall& call, const std::string& role, const GraphValue& x, int64_t heads,
                         int64_t size) {
  const Tensor kernel = call.weight(role + " kernel", {x.size(2), heads, size});
  const Tensor bias = call.weight_if("use_bias", role + " bias", {heads, size});
  const GraphValue y =
      project(call, x, kernel.reshape({x.size(2), -1}), bias.size() > 0 ? bias.flatten() : bias, role + "_");
  return call.graph.reshape(y, {x.shape[0], x.shape[1], heads, size});
}

/// Projects [batch, steps, heads, size] to the shape of `query`, with other features.
GraphValue project_output(LayerCall& call, const GraphValue& x, const GraphValue& query) {
  Shape features = call.config.get_ints("output_shape");
  if (features.empty()) features = {query.size(-1)};
  Shape kernel_shape{x.size(2), x.size(3)};
  kernel_shape.insert(kernel_shape.end(), features.begin(), features.end());
  const Tensor kernel = call.weight("output kernel", kernel_shape);
  const Tensor bias = call.weight_if("use_bias", "output bias", features);
  const int64_t width = x.size(2) * x.size(3);
  const GraphValue y =
      project(call, call.graph.reshape(x, {x.shape[0], x.shape[1], width}), kernel.reshape({width, -1}),
              bias.size() > 0 ? bias.flatten() : bias, "output_");
  Dims shape(query.shape.begin(), query.shape.end() - 1);
  shape.insert(shape.end(), kernel.shape().begin() + 2, kernel.shape().end());
  return call.graph.reshape(y, shape, {query});
}

/// Booleans that broadcast to [batch, heads, queries, keys], or nothing if all scores count.
GraphValue attention_mask(LayerCall& call, const GraphValue& query, const GraphValue& value,
                          const GraphValue& key) {
  GraphBuilder& graph = call.graph;
  GraphValue all;
  const auto add = [&](const GraphValue& mask, const Ints& new_axes) {
    if (mask.name.empty()) return;
    if (query.rank() > 3) unsupported("masks are supported only on sequences; reshape its inputs to 3 axes");
    const GraphValue wide = graph.unsqueeze(graph.cast(mask, DataType::Bool), new_axes);
    all = all.name.empty() ? wide : graph.combine("And", {all, wide});
  };
  const auto add_steps = [&](const GraphValue& x, const std::string& keyword, const Ints& new_axes) {
    GraphValue given = call.take(SIZE_MAX, keyword);
    // Since 3.8, Keras looks only at the query itself.
    if (keyword == "query_mask" && call.version_at_least(3, 8)) given = {};
    if (given.name.empty() && !has_mask(x)) return;
    if (!call.version_at_least(2, 10)) {
      unsupported("releases of Keras differ on whether its {} counts; pass an attention_mask instead",
                  keyword);
    }
    add(given.name.empty() ? kept_steps(x) : given, new_axes);
  };
  add_steps(query, "query_mask", {1, 3});
  add_steps(value, "value_mask", {1, 2});
  add_steps(key, "key_mask", {1, 2});
  if (call.options().get_bool("use_causal_mask", false)) add(causal_mask(graph, query, value), {});
  const GraphValue given = call.take(call.version_at_least(3) ? SIZE_MAX : 3, "attention_mask");
  add(given, given.rank() == 3 ? Ints{1} : Ints{});
  return all;
}

void check_attention_settings(const LayerCall& call) {
  if (call.config.get_bool("use_gate", false))
    unsupported("use_gate=True is not supported; gate its result with Multiply");
  if (call.config.has("sliding_window"))
    unsupported("sliding_window is not supported; pass an attention_mask instead");
  if (call.options().has("attention_mask"))
    unsupported("a constant attention_mask is not supported; make it an input");
  if (call.inputs().size() > (call.version_at_least(3) ? 3 : 4))
    unsupported("its masks must be passed by keyword");
}

}  // namespace

GraphValue causal_mask(GraphBuilder& graph, const GraphValue& query, const GraphValue& value) {
  const GraphValue sizes = graph.concat({graph.size_of(query, -2), graph.size_of(value, -2)}, 0);
  return graph.node("Trilu", {graph.node("Expand", {graph.scalar("one", 1), sizes})},
                    {int_attribute("upper", 0)});
}

GraphValues convert_multi_head_attention(LayerCall& call) {
  check_attention_settings(call);
  GraphBuilder& graph = call.graph;
  const GraphValue query = call.take(0, "query");
  const GraphValue value = call.take(1, "value");
  const GraphValue key = call.take(2, "key");
  const int64_t heads = call.sizes("num_heads", 1).front();
  const int64_t key_size = call.sizes("key_dim", 1).front();
  const int64_t value_size = call.sizes("value_dim", 1, {key_size}).front();
  const bool gives_scores = call.options().get_bool("return_attention_scores", false);
  if (gives_scores && query.rank() > 3)
    unsupported("its scores are supported only for sequences; reshape its inputs to 3 axes");

  const GraphValue q = project_heads(call, "query", as_steps(call, query), heads, key_size);
  const GraphValue k =
      project_heads(call, "key", as_steps(call, key.name.empty() ? value : key), heads, key_size);
  const GraphValue v = project_heads(call, "value", as_steps(call, value), heads, value_size);
  const GraphValue scaled =
      graph.node("Mul", {q, graph.scalar("scale", 1 / std::sqrt(static_cast<double>(key_size)))});
  GraphValue scores = graph.node(
      "MatMul", {graph.plain(permuted(scaled, {0, 2, 1, 3})), graph.plain(permuted(k, {0, 2, 3, 1}))});

  const GraphValue mask = attention_mask(call, query, value, key);
  if (!mask.name.empty())
    scores = graph.combine("Where", {graph.plain(mask), scores, graph.scalar("masked", kMaskedScore)});
  scores = softmax_over(graph, scores, {-1});
  // A query that may see no key attends to all alike, except where newer Keras takes its unfused path.
  if (!mask.name.empty() && call.version_at_least(3, 10) &&
      (gives_scores || call.config.get_double("dropout", 0) > 0)) {
    scores = graph.combine("Where", {graph.plain(mask), scores, graph.scalar("zero", 0)});
  }

  const GraphValue mixed = graph.node("MatMul", {scores, graph.plain(permuted(v, {0, 2, 1, 3}))});
  GraphValue y = project_output(call, permuted(mixed, {0, 2, 1, 3}), query);
  set_mask(y, mask_on(query));
  return gives_scores ? GraphValues{y, scores} : GraphValues{y};
}

}  // namespace tercel
