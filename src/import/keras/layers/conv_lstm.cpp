// ConvLSTM1D to 3D: one convolution of all the steps, and then a Scan.
#include <algorithm>

#include "import/keras/layers/recurrent.h"
#include "import/keras/layers/table.h"
#include "import/keras/layers/window.h"

namespace tercel {
namespace {

/// What the input adds to the gates: [batch, steps, 4 * filters, ...].
GraphValue convolved_steps(LayerCall& call, const GraphValue& x, const GraphValue& images,
                           const GraphValues& weights, const KerasWindow& window) {
  const GraphValue y = convolve(call.graph, {images, weights[0], weights[1]}, window, 1);
  Dims shape = y.shape;
  shape[0] = x.shape[1];
  shape.insert(shape.begin(), x.shape[0]);
  return call.graph.reshape(y, shape, {x, y});
}

GraphValue zero_images(GraphBuilder& graph, const GraphValue& gates, int64_t filters) {
  GraphValues sizes{graph.size_of(gates, 0), graph.ints("filters", {filters})};
  Dims shape{gates.shape[0], filters};
  for (int64_t axis = 3; axis < gates.rank(); ++axis) {
    sizes.push_back(graph.size_of(gates, axis));
    shape.push_back(gates.shape[axis]);
  }
  return graph.assume_shape(graph.node("Expand", {graph.scalar("zero", 0), graph.concat(sizes, 0)}), shape);
}

/// The next h and c, channels first.
GraphValues conv_lstm_step(LayerCall& call, const GraphValue& gates, const GraphValue& memory) {
  GraphBuilder& graph = call.graph;
  const int64_t filters = memory.size(1);
  const auto activate = [&](const GraphValue& x, std::string_view key, std::string_view fallback) {
    const std::string name = activation_name(call.config, key, fallback);
    return call.image(apply_activation(call, name, call.from_image(x)), x.rank() - 2);
  };
  const auto part = [&](int64_t i) { return graph.slice(gates, {1}, {i * filters}, {(i + 1) * filters}); };
  const auto gate = [&](int64_t i) { return activate(part(i), "recurrent_activation", "sigmoid"); };
  const GraphValue kept = graph.node("Mul", {gate(1), memory});
  const GraphValue added = graph.node("Mul", {gate(0), activate(part(2), "activation", "tanh")});
  const GraphValue next = graph.node("Add", {kept, added});
  return {graph.node("Mul", {gate(3), activate(next, "activation", "tanh")}), next};
}

/// Booleans that broadcast against [batch, steps, filters, ...].
GraphValue conv_lstm_mask(GraphBuilder& graph, const GraphValue& x) {
  const GraphValue steps = kept_steps(x);
  if (steps.rank() != 2)
    unsupported("its mask has more axes than the batch and the steps; pass one as mask=");
  return graph.unsqueeze(graph.cast(steps, DataType::Bool), axis_range(2, x.rank()));
}

/// The shape of a state in the layer's own layout, without the batch.
Shape conv_lstm_state_shape(const LayerCall& call, const GraphValue& zeros) {
  if (!call.config.get_bool("stateful", false)) return {};
  const GraphValue state = call.from_image(zeros);
  Shape shape;
  for (int64_t axis = 1; axis < state.rank(); ++axis) shape.push_back(state.size(axis));
  return shape;
}

}  // namespace

GraphValues sweep_conv_lstm(LayerCall& call, const GraphValue& x, StartingStates starting,
                            bool zero_if_masked) {
  GraphBuilder& graph = call.graph;
  const KerasWindow window = convolution_window(call);
  const int64_t rank = window.rank();
  require(x.rank() == rank + 3, "its input must have {} axes, but has the shape {}", rank + 3,
          list_text(x.shape));
  const GraphValue images = call.image(merge_steps_into_batch(graph, x), rank);
  const int64_t filters = call.sizes("filters", 1).front();
  const auto next_kernel = [&](std::string_view role, int64_t channels) {
    return kernel_constant(call, role,
                           call.weight(role, kernel_shape_of(window.kernel, channels, 4 * filters)));
  };
  const GraphValue kernel = next_kernel("kernel", images.size(1));
  const GraphValue recurrent_kernel = next_kernel("recurrent_kernel", filters);
  GraphValues sequences{convolved_steps(call, x, images, {kernel, bias_constant(call, 4 * filters)}, window)};

  const GraphValue zeros = zero_images(graph, sequences[0], filters);
  GraphValues states = starting(conv_lstm_state_shape(call, zeros));
  for (GraphValue& state : states) state = call.image(state, rank);
  states.resize(2, zeros);
  // A masked step repeats the result before it, which need not be h.
  const bool is_masked = has_mask(x);
  if (is_masked) {
    sequences.push_back(conv_lstm_mask(graph, x));
    states.push_back(zeros);
  }
  const bool backwards = call.config.get_bool("go_backwards", false);
  for (GraphValue& sequence : sequences) sequence = backwards ? reversed_steps(graph, sequence) : sequence;

  const KerasWindow inner{window.kernel, Ints(rank, 1), Ints(rank, 1), "same"};
  GraphValues results = graph.scan(states, sequences, 1, [&](const GraphValues& given) {
    const GraphValue recurrent = convolve(graph, {given[0], recurrent_kernel}, inner, 1);
    const GraphValues next =
        conv_lstm_step(call, graph.node("Add", {given[states.size()], recurrent}), given[1]);
    if (!is_masked) return GraphValues{next[0], next[1], next[0]};
    const auto unless_masked = [&](const GraphValue& fresh, const GraphValue& old) {
      return graph.node("Where", {given.back(), fresh, old});
    };
    // Keras 2's ConvLSTM ignores zero_output_for_mask.
    const bool gives_zeros = zero_if_masked && call.version_at_least(3);
    const GraphValue y = unless_masked(next[0], gives_zeros ? graph.scalar("zero", 0) : given[2]);
    return GraphValues{unless_masked(next[0], given[0]), unless_masked(next[1], given[1]), y, y};
  });

  Ints axes = axis_range(0, x.rank());
  if (!call.is_channels_first()) std::rotate(axes.begin() + 2, axes.begin() + 3, axes.end());
  const GraphValue y = permuted(results.back(), axes);
  return {backwards ? reversed_steps(graph, y) : y, call.from_image(results[0]), call.from_image(results[1])};
}

}  // namespace tercel
