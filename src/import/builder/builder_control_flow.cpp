// The part of `GraphBuilder` that adds If, Loop and Scan.
#include <utility>

#include "import/builder/graph_builder.h"

namespace tercel {
namespace {

GraphValue of_type_and_shape(DataType type, Dims shape) { return {.type = type, .shape = std::move(shape)}; }

void require_alike(const GraphValues& first, const GraphValues& second, std::string_view both) {
  require(first.size() == second.size(), "{} are {} and {} values", both, first.size(), second.size());
  for (size_t i = 0; i < first.size(); ++i) {
    require(first[i].type == second[i].type, "{} differ in type: {} and {}", both, first[i].type,
            second[i].type);
    if (first[i].rank() != second[i].rank())
      unsupported("{} differ in rank: {} and {}", both, list_text(first[i].shape),
                  list_text(second[i].shape));
  }
}

}  // namespace

Attribute GraphBuilder::subgraph(std::string name, const GraphValues& inputs, Body body,
                                 GraphValues& results) {
  const std::string outer_scope = scope_;
  Graph inner{.name = names_.fresh(fmt::format("{}/{}", scope_, name))};
  GraphValues arguments;
  for (const GraphValue& input : inputs) {
    const std::string argument = names_.fresh(fmt::format("{}/input{}", inner.name, arguments.size()));
    facts_[argument] = tensor_info(input.type, input.shape);
    inner.inputs.push_back(declare(argument, arguments.emplace_back(value_of(argument))));
  }
  // What is made inside cannot be used outside.
  inner.nodes.swap(graph_.nodes);
  auto outer_transposes = std::exchange(transposes_, {});
  const auto leave = [&] {
    inner.nodes.swap(graph_.nodes);
    transposes_ = std::move(outer_transposes);
    scope_ = outer_scope;
  };
  try {
    results = body(arguments);
    scope_ = inner.name;
    for (GraphValue& result : results) {
      result = node("Identity", {plain(result)});
      inner.outputs.push_back(declare(result.name, result));
    }
  } catch (...) {
    leave();
    throw;
  }
  leave();
  Attribute attribute{.name = std::move(name), .kind = AttributeKind::Graph};
  attribute.graphs.push_back(std::move(inner));
  return attribute;
}

GraphValues GraphBuilder::control_node(std::string op_type, const GraphValues& inputs, Attributes attributes,
                                       const GraphValues& results) {
  if (results.empty()) return {};
  GraphValues stored;
  for (const GraphValue& input : inputs) stored.push_back(input.name.empty() ? input : plain(input));
  Node added = new_node(std::move(op_type), stored, std::move(attributes), results.size());
  GraphValues outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    facts_[added.outputs[i]] = tensor_info(results[i].type, results[i].shape);
    outputs.push_back(value_of(added.outputs[i]));
  }
  graph_.nodes.push_back(std::move(added));
  return outputs;
}

GraphValues GraphBuilder::branch(const GraphValue& condition, Branch if_true, Branch if_false) {
  GraphValues results;
  GraphValues others;
  Attributes branches;
  branches.push_back(subgraph("then_branch", {}, [&](const GraphValues&) { return if_true(); }, results));
  branches.push_back(subgraph("else_branch", {}, [&](const GraphValues&) { return if_false(); }, others));
  require_alike(results, others, "the results of its branches");
  for (size_t i = 0; i < results.size(); ++i) {
    for (int64_t axis = 0; axis < results[i].rank(); ++axis) {
      if (results[i].shape[axis] != others[i].shape[axis]) results[i].shape[axis] = Dim::symbol("", {});
    }
  }
  return control_node("If", {condition}, std::move(branches), results);
}

GraphValues GraphBuilder::loop_while(const GraphValue& condition, const GraphValues& carried,
                                     const std::vector<Dims>& shapes, Body body) {
  GraphValues inputs{of_type_and_shape(DataType::Int64, {}), of_type_and_shape(DataType::Bool, {})};
  for (size_t i = 0; i < carried.size(); ++i) inputs.push_back(of_type_and_shape(carried[i].type, shapes[i]));
  const auto trip = [&](const GraphValues& given) {
    GraphValues next = body({given.begin() + 2, given.end()});
    next.front() = reshape(next.front(), {});
    return next;
  };
  GraphValues results;
  Attributes attributes;
  attributes.push_back(subgraph("body", inputs, trip, results));
  inputs.erase(inputs.begin(), inputs.begin() + 2);
  require_alike(inputs, {results.begin() + 1, results.end()}, "what its body takes and gives");
  GraphValues operands{{}, reshape(condition, {})};
  operands.insert(operands.end(), carried.begin(), carried.end());
  return control_node("Loop", operands, std::move(attributes), inputs);
}

GraphValues GraphBuilder::scan(const GraphValues& states, const GraphValues& sequences, int64_t axis,
                               Body body) {
  GraphValues inputs = states;
  GraphValues operands = states;
  for (const GraphValue& sequence : sequences) {
    Dims item = sequence.shape;
    item.erase(item.begin() + resolve_axis(axis, sequence.rank()));
    inputs.push_back(of_type_and_shape(sequence.type, item));
    operands.push_back(sequence);
  }
  GraphValues results;
  Attributes attributes{int_attribute("num_scan_inputs", std::ssize(sequences)),
                        ints_attribute("scan_input_axes", Ints(sequences.size(), axis))};
  attributes.push_back(subgraph("body", inputs, body, results));
  for (size_t i = 0; i < results.size(); ++i) {
    if (i < states.size()) {
      results[i].shape = states[i].shape;
    } else {
      results[i].shape.insert(results[i].shape.begin() + axis, sequences.front().dim(axis));
    }
  }
  if (results.size() > states.size())
    attributes.push_back(ints_attribute("scan_output_axes", Ints(results.size() - states.size(), axis)));
  return control_node("Scan", operands, std::move(attributes), results);
}

}  // namespace tercel
