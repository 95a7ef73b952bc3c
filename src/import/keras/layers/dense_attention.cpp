// Attention and AdditiveAttention, which have one head and no projections.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "import/keras/layers/table.h"

namespace tercel {
namespace {

/// Each query plus each key: [..., queries, keys, features].
GraphValue paired_sums(GraphBuilder& graph, const GraphValue& query, const GraphValue& key) {
  return graph.combine("Add", {graph.unsqueeze(query, {-2}), graph.unsqueeze(key, {-3})});
}

GraphValue attention_scores(LayerCall& call, const GraphValue& query, const GraphValue& key) {
  GraphBuilder& graph = call.graph;
  const auto times = [&](const GraphValue& x, std::string_view role, const Shape& shape) {
    return graph.node("Mul", {x, graph.constant(role, call.weight(role, shape))});
  };
  const bool is_additive = call.layer.class_name == "AdditiveAttention";
  const bool has_scale = call.config.get_bool("use_scale", is_additive);
  if (is_additive) {
    const GraphValue terms = graph.node("Tanh", {paired_sums(graph, query, key)});
    return graph.reduce("ReduceSum", has_scale ? times(terms, "scale", {terms.size(-1)}) : terms, {-1},
                        false);
  }
  const std::string mode = call.config.get_string("score_mode", "dot");
  require(mode == "dot" || mode == "concat", "'{}' is not a score_mode", mode);
  GraphValue x = mode == "dot"
                     ? graph.node("MatMul", {graph.plain(query), graph.plain(with_last_axes_swapped(key))})
                     : paired_sums(graph, query, key);
  if (has_scale) x = times(x, "scale", {});
  if (mode == "dot") return x;
  return times(graph.reduce("ReduceSum", graph.node("Tanh", {x}), {-1}, false), "concat_score_weight", {});
}

/// The mask on `x` with a new axis, or nothing.
GraphValue widened_mask(LayerCall& call, const GraphValue& x, int64_t axis) {
  // A list of None overrules the masks of the inputs.
  if (!has_mask(x) || call.options().has("mask")) return {};
  const GraphValue steps = kept_steps(x);
  if (x.rank() != 3 || steps.rank() != 2)
    unsupported("masks are supported only on sequences; reshape its inputs to 3 axes");
  return call.graph.unsqueeze(call.graph.cast(steps, DataType::Bool), {axis});
}

GraphValue attention_weights(LayerCall& call, const GraphValue& scores, const GraphValue& mask) {
  GraphBuilder& graph = call.graph;
  if (mask.name.empty()) return softmax_over(graph, scores, {-1});
  const GraphValue zero = graph.scalar("zero", 0);
  const GraphValue penalty = graph.scalar("masked", kMaskedScore);
  // The two ways differ for a query that may see no key.
  if (!call.version_at_least(3, 16))
    return softmax_over(graph, graph.combine("Add", {scores, graph.combine("Where", {mask, zero, penalty})}),
                        {-1});
  const GraphValue weights = softmax_over(graph, graph.combine("Where", {mask, scores, penalty}), {-1});
  return graph.combine("Where", {mask, weights, zero});
}

}  // namespace

GraphValues convert_dense_attention(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  GraphValues inputs = call.inputs();
  require(inputs.size() == 2 || inputs.size() == 3, "it takes a query, a value and perhaps a key");
  require_float_operand(inputs);
  for (GraphValue& x : inputs) {
    require(x.rank() >= 2, "its inputs must have 2 axes or more, but one has the shape {}",
            list_text(x.shape));
    x = graph.cast(x, call.types.working);
  }
  if (call.options().has("mask") &&
      !std::ranges::all_of(call.options().json()["mask"], [](const auto& each) { return each.is_null(); }))
    unsupported("a constant mask is not supported; make it an input");
  const GraphValue& query = inputs[0];
  const GraphValue& value = inputs[1];

  GraphValue mask = widened_mask(call, value, 1);
  if (call.options().get_bool("use_causal_mask", false) || call.config.get_bool("causal", false)) {
    const GraphValue earlier = graph.cast(causal_mask(graph, query, value), DataType::Bool);
    mask = mask.name.empty() ? earlier : graph.combine("And", {mask, earlier});
  }
  const GraphValue weights = attention_weights(call, attention_scores(call, query, inputs.back()), mask);
  GraphValue y = graph.node("MatMul", {graph.plain(weights), graph.plain(value)});
  if (const GraphValue asks = widened_mask(call, query, 2); !asks.name.empty()) {
    y = graph.combine("Where", {asks, y, graph.scalar("zero", 0)});
    set_mask(y, mask_on(query));
  }
  return call.options().get_bool("return_attention_scores", false) ? GraphValues{y, weights} : GraphValues{y};
}

}  // namespace tercel
