// The part of `GraphBuilder` that adds state.
#include <algorithm>

#include "graph/state.h"
#include "import/builder/graph_builder.h"

namespace tercel {

GraphValue GraphBuilder::add_state(const std::string& name, const Tensor& start) {
  constant_bytes_ += start.byte_size();
  require(constant_bytes_ <= most_constant_bytes_,
          "the model's constants and state come to more than {} MB, the limit for weights of their size",
          most_constant_bytes_ >> 20);
  const std::string unique = names_.fresh(name.empty() ? "state" : name);
  facts_[unique] = tensor_info(start.type(), to_dims(start.shape()));
  input_names_.insert(unique);
  graph_.initializers.push_back({.name = unique, .tensor = start});
  states_.push_back({declare(unique, value_of(unique))});
  return value_of(unique);
}

std::pair<GraphValue, GraphValue> GraphBuilder::add_state(const std::string& name, const Tensor& start,
                                                          const GraphValue& batch) {
  Shape sizes = start.shape();
  if (batch.dim(0).known()) {
    sizes.front() = batch.size(0);
    const GraphValue input = add_state(name, repeated_to(start, sizes));
    return {input, input};
  }
  Dims shape = to_dims(sizes);
  shape.front() = batch.dim(0);
  const GraphValue input = assume_shape(add_state(name, start), shape);
  states_.back().input = declare(input.name, input);
  sizes.erase(sizes.begin());
  return {input,
          assume_shape(node("Expand", {input, concat({size_of(batch, 0), ints("sizes", sizes)}, 0)}), shape)};
}

void GraphBuilder::update_state(const GraphValue& input, const GraphValue& next) {
  require(next.type == input.type && shapes_may_match(next.shape, input.shape),
          "state '{}' starts as {}{}, but becomes {}{}", input.name, input.type, list_text(input.shape),
          next.type, list_text(next.shape));
  const auto is_it = [&](const State& state) { return state.input.name == input.name; };
  std::ranges::find_if(states_, is_it)->next = next;
}

Metadata GraphBuilder::declare_states() {
  ModelDef declarations;
  for (const auto& [input, next] : states_) {
    if (next.name.empty()) continue;
    graph_.inputs.push_back(input);
    add_output(input.name + "_next", next);
    declare_state(declarations, {input.name, graph_.outputs.back().name});
  }
  return declarations.annotations.metadata;
}

}  // namespace tercel
