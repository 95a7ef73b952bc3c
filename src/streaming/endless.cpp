#include "streaming/endless.h"

#include <algorithm>
#include <cmath>

#include "ops/registry.h"
#include "optimize/nodes.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

double number_in(const std::string& name, const Analysis& analysis) {
  return name.empty() ? 0 : to_vector<double>(analysis.facts.at(name).constant.value()).front();
}

/// `real`, which is 0 or minus infinity, as a number of this type. `dequantizer` may be null.
double stored_padding(double real, DataType type, const Node* dequantizer, const Analysis& analysis) {
  if (is_float(type)) return real;
  if (real == 0) return dequantizer ? number_in(input_name(*dequantizer, 2), analysis) : 0;
  return type_class(type) == TypeClass::Signed ? -std::ldexp(1.0, bit_width(type) - 1) : 0;
}

/// Of a recurrent operator or a Scan.
std::vector<Tensor> starting_states(const Node& node, const Analysis& analysis) {
  const bool is_scan = is_op(node, "Scan");
  const size_t count = is_scan               ? node.inputs.size() - int_of(node, "num_scan_inputs", 0)
                       : is_op(node, "LSTM") ? 2
                                             : 1;
  std::vector<Tensor> starts;
  for (size_t i = 0; i < count; ++i) {
    const std::string& given = input_name(node, is_scan ? i : 5 + i);
    if (!given.empty()) {
      if (!analysis.facts.at(given).constant) unsupported("its starting state is not constant");
      starts.push_back(*analysis.facts.at(given).constant);
      continue;
    }
    const ValueInfo& x = analysis.facts.at(node.inputs[0]);
    const bool is_batch_first = int_of(node, "layout", 0) != 0;
    const int64_t batch = (*x.shape)[is_batch_first ? 0 : 1].value();
    const int64_t units = analysis.facts.at(node.inputs[2]).shape->back().value();
    starts.push_back(Tensor::zeros({is_batch_first ? batch : 1, is_batch_first ? 1 : batch, units}, x.type));
  }
  return starts;
}

int64_t floored_mod(int64_t a, int64_t b) { return (a % b + b) % b; }

}  // namespace

void EndlessValues::add_input(const std::string& name, int64_t count, int64_t delay) {
  FrameRun frames = graph_.frames_like(name, count);
  frames.name = name;
  sequences_[name] = {frames, count, delay};
}

void EndlessValues::add_node(const Node& node, const TimeRule& rule) {
  graph_.set_scope(node);
  switch (rule.kind) {
    case TimeRule::Kind::Sliding: return add_sliding(node, rule.window);
    case TimeRule::Kind::Shifting: return add_shifting(node, rule.window);
    case TimeRule::Kind::Recurrent: return add_recurrent(node);
    default: return add_each_frame(node);
  }
}

FrameRun EndlessValues::begun_flags(const Sequence& x, int64_t history) {
  const FrameRun ones{graph_.constant(Tensor::ones({x.count})), 0, {x.count}, DataType::Float32};
  return graph_.slice(graph_.with_history(ones, history + x.delay), 0, history + x.count);
}

FrameRun EndlessValues::padded_before_start(const Sequence& x, double fill) {
  if (x.delay <= 0 || !timeline_.has_start()) return x.frames;
  Shape along_time(x.frames.shape.size(), 1);
  along_time[x.frames.axis] = x.count;
  const std::string flags =
      graph_.node("Reshape", {begun_flags(x, 0).name, graph_.constant(vector_tensor(along_time))});
  FrameRun padded = x.frames;
  padded.name = graph_.node(
      "Where", {graph_.node("Cast", {flags}, {int_attribute("to", static_cast<int64_t>(DataType::Bool))}),
                x.frames.name, graph_.constant(scalar_tensor(fill).cast(x.frames.type))});
  return padded;
}

FrameRun EndlessValues::with_history(const std::string& value, int64_t count, std::optional<double> padding,
                                     int64_t begin, int64_t end) {
  const Node* dequantizer = timeline_.dequantizer_of(value);
  const Sequence& x = at(dequantizer ? dequantizer->inputs[0] : value);
  if (timeline_.time_of(value)->sequences > 1 && (count > 0 || end - begin != x.count))
    unsupported("time and the batch share an axis of '{}'; pin the batch to 1", value);
  const double fill =
      padding ? stored_padding(*padding, x.frames.type, dequantizer, timeline_.whole()) : x.fill;
  if (x.delay < 0 && fill != x.fill)
    unsupported("it pads '{}' with another value than the Pad before it", value);
  FrameRun frames = graph_.with_history(padding ? padded_before_start(x, fill) : x.frames, count, fill);
  if (count > 0 || end - begin != x.count) frames = graph_.slice(frames, begin, end);
  return dequantizer ? graph_.apply(*dequantizer, std::array{frames}, end - begin).front() : frames;
}

FrameRun EndlessValues::delayed_to(const std::string& value, int64_t delay) {
  const Sequence& x = at(value);
  return delay == x.delay ? x.frames : with_history(value, delay - x.delay, std::nullopt, 0, x.count);
}

std::pair<std::vector<FrameRun>, EndlessValues::Sequence> EndlessValues::aligned_inputs(const Node& node) {
  Sequence pace;
  for (const std::string& input : node.inputs) {
    if (!timeline_.time_of(input)) continue;
    if (pace.count > 0 && pace.count != at(input).count)
      unsupported("its inputs move through time at different rates");
    pace.count = at(input).count;
    pace.delay = std::max(pace.delay, at(input).delay);
  }
  std::vector<FrameRun> inputs;
  for (const std::string& input : node.inputs)
    inputs.push_back(timeline_.time_of(input) ? delayed_to(input, pace.delay) : FrameRun());
  return {inputs, pace};
}

void EndlessValues::add_each_frame(const Node& node) {
  // Padding that the stream never gives stays so through a change of layout or of representation.
  const bool is_conversion = is_op(node, "QuantizeLinear") || timeline_.dequantizer_of(node.outputs[0]);
  const bool keeps_values = (traits_of(node).moves_data && !is_op(node, "Concat")) || is_op(node, "Identity");
  const Sequence* first = timeline_.time_of(node.inputs[0]) ? &at(node.inputs[0]) : nullptr;
  const double zero = is_conversion ? number_in(input_name(node, 2), timeline_.whole()) : 0;
  const bool dequantizes = is_op(node, "DequantizeLinear");
  const bool passes_padding = first && first->delay < 0 &&
                              (keeps_values || (is_conversion && first->fill == (dequantizes ? zero : 0)));
  auto [inputs, pace] = passes_padding ? std::pair(std::vector{first->frames}, *first) : aligned_inputs(node);
  if (passes_padding && is_conversion) pace.fill = dequantizes ? 0 : zero;
  const std::vector<FrameRun> results = graph_.apply(node, inputs, pace.count);
  for (size_t i = 0; i < results.size(); ++i)
    sequences_[node.outputs[i]] = {results[i], pace.count, pace.delay, pace.fill};
}

void EndlessValues::add_sliding(const Node& node, const SlidingWindow& window) {
  const Sequence x = at(node.inputs[0]);
  // The least history that ends a window at a step's newest frames, and starts one where the whole model
  // does.
  const int64_t least = window.span - window.stride;
  int64_t history = least + floored_mod(window.before - x.delay - least, window.stride);
  history = std::max(history, window.before - x.delay);
  const int64_t count = x.count / window.stride;
  const int64_t begin = std::max<int64_t>(-history, 0);
  std::optional<double> padding;
  if (window.before > 0) padding = is_op(node, "MaxPool") ? -HUGE_VAL : 0;
  const FrameRun frames = with_history(node.inputs[0], history, padding, begin,
                                       begin + (count - 1) * window.stride + window.span);
  FrameRun result = graph_.apply(node, std::array{frames}, count).front();
  if (is_op(node, "AveragePool") && window.before > 0 && timeline_.has_start() &&
      int_of(node, "count_include_pad", 0) == 0)
    result = without_padding_in_average(result, x, window, history);
  Sequence& y =
      sequences_[node.outputs[0]] = {result, count, (history + x.delay - window.before) / window.stride};
  // Frames of the warm-up mean nothing, but infinities would be alarming.
  if (padding.value_or(0) != 0 && !timeline_.dequantizer_of(node.inputs[0]))
    y.frames = padded_before_start(y, 0);
}

/// The first means have counted the padding, so they are divided by the share of frames that were none.
FrameRun EndlessValues::without_padding_in_average(const FrameRun& means, const Sequence& input,
                                                   const SlidingWindow& window, int64_t history) {
  const int64_t length = (means.count() - 1) * window.stride + window.span;
  const int64_t begin = std::max<int64_t>(-history, 0);
  const FrameRun flags =
      graph_.slice(begun_flags(input, std::max<int64_t>(history, 0)), begin, begin + length);
  const auto reshaped = [&](const std::string& name, const Shape& shape) {
    return graph_.node("Reshape", {name, graph_.constant(vector_tensor(shape))});
  };
  const std::string shares = graph_.node(
      "AveragePool", {reshaped(flags.name, {1, 1, length})},
      {ints_attribute("kernel_shape", {window.span}), ints_attribute("strides", {window.stride})});
  Shape along_time(means.shape.size(), 1);
  along_time[means.axis] = means.count();
  const std::string divisor = graph_.node(
      "Max",
      {reshaped(shares, along_time), graph_.constant(scalar_tensor(1.0F / static_cast<float>(window.span)))});
  FrameRun corrected = means;
  corrected.name = graph_.node(
      "Div",
      {means.name, graph_.node("Cast", {divisor}, {int_attribute("to", static_cast<int64_t>(means.type))})});
  return corrected;
}

void EndlessValues::add_shifting(const Node& node, const SlidingWindow& window) {
  Sequence x = at(node.inputs[0]);
  if (window.before > 0) {
    const double fill = number_in(input_name(node, 2), timeline_.whole());
    if (x.delay < 0 && x.fill != fill) x = {delayed_to(node.inputs[0], 0), x.count, 0};
    x.frames = padded_before_start(x, fill);
    x.fill = fill;
  }
  sequences_[node.outputs[0]] = {graph_.apply(node, std::array{x.frames}, x.count).front(), x.count,
                                 x.delay - window.before, x.fill};
}

std::vector<FrameRun> EndlessValues::run_recurrent(const Node& node, std::vector<FrameRun> inputs,
                                                   std::vector<std::string>& states, int64_t count) {
  const bool is_scan = is_op(node, "Scan");
  const size_t first_input = is_scan ? 0 : 5;
  const size_t first_output = is_scan ? 0 : 1;
  Node complete = node;
  complete.inputs.resize(std::max(node.inputs.size(), first_input + states.size()));
  complete.outputs.resize(std::max(node.outputs.size(), first_output + states.size()));
  for (size_t i = 0; i < states.size(); ++i) {
    complete.inputs[first_input + i] = states[i];
    if (complete.outputs[first_output + i].empty())
      complete.outputs[first_output + i] = node_label(node) + "/last";
  }
  std::vector<FrameRun> results = graph_.apply(complete, inputs, count);
  for (size_t i = 0; i < states.size(); ++i) states[i] = results[first_output + i].name;
  return results;
}

void EndlessValues::add_recurrent(const Node& node) {
  const auto [inputs, pace] = aligned_inputs(node);
  const std::vector<Tensor> starts = starting_states(node, timeline_.whole());
  graph_.set_scope(node);
  std::vector<std::string> kept;
  for (const Tensor& start : starts) kept.push_back(graph_.add_state(start));
  std::vector<std::string> states = kept;
  const auto run_part = [&, &all = inputs](int64_t begin, int64_t end) {
    std::vector<FrameRun> part;
    for (const FrameRun& input : all)
      part.push_back(input.name.empty() ? input : graph_.slice(input, begin, end));
    return run_recurrent(node, part, states, end - begin);
  };
  // The frames before the whole model's first must leave no trace, and that one may come in the middle of a
  // step.
  const int64_t middle = pace.delay % pace.count;
  const std::vector<FrameRun> early = middle > 0 ? run_part(0, middle) : std::vector<FrameRun>();
  if (pace.delay > 0) {
    const FrameRun has_begun = begun_flags({.count = 1, .delay = pace.delay / pace.count + 1}, 0);
    const std::string condition =
        graph_.node("Cast", {has_begun.name}, {int_attribute("to", static_cast<int64_t>(DataType::Bool))});
    for (size_t i = 0; i < states.size(); ++i)
      states[i] = graph_.node("Where", {condition, states[i], graph_.constant(starts[i])});
  }
  const std::vector<FrameRun> late = run_part(middle, pace.count);
  for (size_t i = 0; i < states.size(); ++i) graph_.update_state(kept[i], states[i]);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& output = node.outputs[i];
    if (timeline_.time_of(output)) {
      sequences_[output] = {middle > 0 ? graph_.concat({early[i], late[i]}) : late[i], pace.count,
                            pace.delay};
    } else if (!output.empty()) {
      graph_.add({.op_type = "Identity", .inputs = {late[i].name}, .outputs = {output}});
    }
  }
}

}  // namespace tercel
