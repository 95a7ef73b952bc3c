#include "codegen/private_state.h"

#include <algorithm>
#include <numeric>

#include "optimize/nodes.h"
#include "optimize/rewriter.h"
#include "steps/byte_steps.h"

namespace tercel {
namespace {

/// True if a Concat adds to the state along a spatial axis of ONNX's layout, as in a streamed convolution.
bool is_history_of_signal(const Graph& graph, const std::string& name, const Tensor& start) {
  const std::string_view bytes = raw_bytes(start);
  const size_t size = element_size(start.type());
  // The starting value must look the same in either layout.
  if (start.rank() < 3 || start.rank() > 4 || bytes.empty() ||
      bytes.substr(size) != bytes.substr(0, bytes.size() - size))
    return false;
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return is_op(node, "Concat") && node.inputs[0] == name && start.shape()[1] > 1 &&
           resolve_axis(int_of(node, "axis", 0), start.rank()) >= 2;
  });
}

Node rotated_channels(const std::string& input, const std::string& output, int64_t rank, bool to_last) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, to_last ? order.begin() + 2 : order.end() - 1, order.end());
  return make_node("Transpose", {input}, output, {ints_attribute("perm", order)});
}

Tensor starting_value(const StatePair& pair, const Analysis& analysis) {
  const auto input = analysis.facts.find(pair.input);
  if (input == analysis.facts.end() ||
      std::ranges::count(analysis.graph.outputs, pair.output, &ValueDecl::name) == 0)
    fail(ErrorCode::InvalidModel, "the state '{}' needs an output '{}'", pair.input, pair.output);
  const ValueInfo& output = analysis.facts.at(pair.output);
  check_state_ends(pair, input->second, output);
  const Shape shape = *static_shape(input->second);
  if (static_shape(output) != shape) {
    unsupported("the state '{}' is {} and becomes {}, but C needs fixed sizes", pair.input,
                describe(input->second), describe(output));
  }
  const auto given = std::ranges::find(analysis.starting_values, pair.input, &NamedTensor::name);
  return given == analysis.starting_values.end() ? Tensor::zeros(shape, output.type)
                                                 : repeated_to(given->tensor, shape).clone();
}

class StateConverter {
 public:
  StateConverter(const StatePair& pair, Analysis& analysis)
      : pair_(pair), analysis_(analysis), state_{pair, starting_value(pair, analysis)} {}

  PrivateState convert() {
    Graph& graph = analysis_.graph;
    const int64_t rank = state_.start.rank();
    const bool is_history = is_history_of_signal(graph, pair_.input, state_.start);
    if (state_.start.type() == DataType::Int8) {
      wrap([](const std::string& from, const std::string& to, bool is_output) {
        return make_step(TableSpec{kernels::kSignFlip, is_output ? DataType::UInt8 : DataType::Int8}, {from},
                         to);
      });
      state_.start = state_.start.cast(DataType::UInt8);
      for (uint8_t& byte : state_.start.mutable_values<uint8_t>()) byte = kernels::kSignFlip[byte];
    }
    if (is_history) {
      wrap([&](const std::string& from, const std::string& to, bool is_output) {
        return rotated_channels(from, to, rank, is_output);
      });
      Shape shape = state_.start.shape();
      std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
      state_.start = state_.start.reshape(shape);
    }
    Type type{TypeKind::Tensor, state_.start.type(), std::vector<DeclaredDim>()};
    for (const int64_t size : state_.start.shape()) type.shape->push_back({.size = size});
    ValueDecl& input = *std::ranges::find(graph.inputs, pair_.input, &ValueDecl::name);
    input = {state_.input, type};
    analysis_.facts[input.name] = input_info(input);
    if (std::ranges::count(graph.outputs, state_.output, &ValueDecl::name) == 0)
      graph.outputs.push_back({state_.output, type});
    return state_;
  }

 private:
  /// `make(from, to, is_output)` gives the node at either end.
  template <class Make>
  void wrap(const Make& make) {
    const StatePair outer{analysis_.names.fresh(state_.input), analysis_.names.fresh(state_.output)};
    std::vector<Node>& nodes = analysis_.graph.nodes;
    nodes.insert(nodes.begin(), make(outer.input, state_.input, false))->origins = {pair_.input};
    nodes.emplace_back(make(state_.output, outer.output, true)).origins = {pair_.output};
    static_cast<StatePair&>(state_) = outer;
  }

  const StatePair& pair_;
  Analysis& analysis_;
  PrivateState state_;
};

}  // namespace

std::vector<PrivateState> make_state_private(const ModelDef& model, Analysis& analysis) {
  const std::vector<StatePair> pairs = declared_state(model);
  std::vector<PrivateState> state;
  for (const StatePair& pair : pairs) state.push_back(StateConverter(pair, analysis).convert());
  std::erase_if(analysis.graph.outputs, [&](const ValueDecl& output) {
    return std::ranges::count(pairs, output.name, &StatePair::output) > 0 &&
           std::ranges::count(state, output.name, &StatePair::output) == 0;
  });
  analysis.starting_values.clear();
  if (!state.empty()) Rewriter::apply(analysis, {});
  return state;
}

}  // namespace tercel
