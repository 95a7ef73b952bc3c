#include "streaming/time_rule.h"

#include <algorithm>
#include <numeric>

#include "ops/registry.h"
#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

using enum TimeRule::Kind;

Shape sizes_in_whole(const std::string& name, const Analysis& analysis) {
  const std::optional<Shape> shape = static_shape(analysis.facts.at(name));
  if (!shape) unsupported("the size of '{}' depends on the data", name);
  return *shape;
}

Shape kernel_of_node(const Node& node, const Analysis& analysis) {
  if (find_attribute(node, "kernel_shape")) return ints_of(node, "kernel_shape");
  const Shape weights = sizes_in_whole(node.inputs[1], analysis);
  return {weights.begin() + 2, weights.end()};
}

SlidingWindow unpadded_window(const Node& node, const Analysis& analysis, size_t spatial_axis) {
  const auto setting = [&](std::string_view name) {
    const std::vector<int64_t> values = ints_of(node, name);
    return values.empty() ? 1 : values[spatial_axis];
  };
  return {(kernel_of_node(node, analysis)[spatial_axis] - 1) * setting("dilations") + 1, setting("strides")};
}

class RuleFinder {
 public:
  RuleFinder(const Node& node, const Analysis& analysis, std::span<const std::optional<TimeAxis>> inputs)
      : node_(node), analysis_(analysis), inputs_(inputs) {
    first_ = std::ranges::find_if(inputs, [](const auto& time) { return time.has_value(); }) - inputs.begin();
    time_ = *inputs[first_];
    shape_ = shape_of_input(first_);
  }

  TimeRule find() const {
    if (!node_.domain.empty()) unsupported("no rule says how it treats time");
    if (is({"DequantizeLinear", "QuantizeLinear"})) return quantization();
    if (traits_of(node_).elementwise || is({"Identity", "Dropout"})) return broadcast();
    if (is({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return reshape();
    if (is({"MatMul", "Gemm"})) return matrix_product();
    if (time_.sequences > 1 && !is({"Softmax", "LogSoftmax", "LayerNormalization", "BatchNormalization"}))
      unsupported("its input has time and the batch on one axis; pin the batch to 1");
    if (is({"Concat"})) return concat();
    if (is({"Scan"})) return scan();
    if (is({"Gather"}) && first_ == 1)
      return each_frame(resolve_axis(int_of(node_, "axis", 0), std::ssize(shape_of_input(0))) + time_.axis);
    if (std::ranges::any_of(inputs_.subspan(1), [](const auto& time) { return time.has_value(); }))
      unsupported("time runs through one of its parameters");
    if (is({"Conv", "MaxPool", "AveragePool", "LpPool"})) return sliding();
    if (is({"LSTM", "GRU", "RNN"})) return recurrent();
    if (is({"Transpose"})) return transpose();
    if (is({"Pad"})) return pad();
    if (is({"Slice"})) return slice();
    if (is({"Gather"})) return gather();
    if (node_.op_type.starts_with("Reduce") || node_.op_type.starts_with("Global") ||
        is({"ArgMax", "ArgMin"}))
      return reduction();
    return along_other_axes();
  }

 private:
  bool is(std::initializer_list<std::string_view> op_types) const {
    return std::ranges::count(op_types, node_.op_type) > 0;
  }
  Shape shape_of_input(size_t i) const { return sizes_in_whole(node_.inputs[i], analysis_); }
  Shape shape_of_output() const { return sizes_in_whole(node_.outputs[0], analysis_); }
  int64_t rank() const { return std::ssize(shape_); }
  int64_t axis_attribute(int64_t fallback) const {
    return resolve_axis(int_of(node_, "axis", fallback), rank());
  }

  TimeRule each_frame(int64_t axis) const {
    return {.outputs = {node_.outputs.size(), TimeAxis{axis, time_.length, time_.sequences, time_.is_open}}};
  }
  TimeRule summary(std::optional<int64_t> last_frames = {}) const {
    if (time_.is_open && last_frames.value_or(time_.length) > time_.length / 2)
      unsupported("it needs a window, whose length the model leaves open; pin that with --dim or --shape");
    return {.kind = Summary, .outputs = {node_.outputs.size(), std::nullopt}, .last_frames = last_frames};
  }
  TimeRule along_time(TimeRule::Kind kind, const SlidingWindow& window, int64_t axis) const {
    if (window == SlidingWindow()) return each_frame(axis);
    if (node_.outputs.size() > 1) unsupported("its positions count from the start of the window");
    return {kind, window, {TimeAxis{axis, shape_of_output()[axis], 1, time_.is_open}}};
  }

  TimeRule quantization() const {
    const bool has_axis = element_count(shape_of_input(1)) > 1;
    if (first_ > 0 || int_of(node_, "block_size", 0) > 0 || (has_axis && axis_attribute(1) == time_.axis))
      unsupported("its scale varies with time");
    return each_frame(time_.axis);
  }

  TimeRule broadcast() const {
    const int64_t from_end = rank() - time_.axis;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (node_.inputs[i].empty()) continue;
      const Shape shape = shape_of_input(i);
      const int64_t axis = std::ssize(shape) - from_end;
      if (inputs_[i] && (inputs_[i]->axis != axis || inputs_[i]->length != time_.length))
        unsupported("it combines frames of different times");
      if (!inputs_[i] && axis >= 0 && shape[axis] != 1)
        unsupported("its input '{}' depends on the position in the window", node_.inputs[i]);
    }
    return each_frame(std::ssize(shape_of_output()) - from_end);
  }

  /// Time stays if an axis of the result has as many elements after it, or if it is parted into whole frames.
  TimeRule reshape() const {
    const Shape result = shape_of_output();
    const AxisSplit before = split_at_axis(shape_, time_.axis);
    for (int64_t axis = 0; time_.length > 1 && axis < std::ssize(result); ++axis) {
      const AxisSplit after = split_at_axis(result, axis);
      const bool merges_batch = axis == 0 && result.size() > 1 && after.length % time_.length == 0;
      if (after.inner != before.inner || (after.length != time_.length && !merges_batch)) continue;
      return {.outputs = {TimeAxis{axis, time_.length, after.length / time_.length, time_.is_open}}};
    }
    for (int64_t axis = 0; time_.sequences == 1 && axis < std::ssize(result); ++axis) {
      const AxisSplit after = split_at_axis(result, axis);
      const bool is_framing = after.outer == before.outer && after.length > 1 &&
                              after.length < time_.length && time_.length % after.length == 0;
      if (is_framing)
        return along_time(Sliding, {time_.length / after.length, time_.length / after.length}, axis);
    }
    if (time_.sequences > 1) unsupported("its input has time and the batch on one axis; pin the batch to 1");
    return summary();
  }

  TimeRule matrix_product() const {
    if (std::ranges::count_if(inputs_, [](const auto& input) { return input.has_value(); }) > 1)
      unsupported("it relates each frame to all others, as attention does");
    if (first_ > 1) unsupported("its bias varies with time");
    const bool is_transposed = int_of(node_, first_ == 0 ? "transA" : "transB", 0) != 0;
    const int64_t summed = rank() == 1 ? 0 : rank() - ((first_ == 0) != is_transposed ? 1 : 2);
    if (time_.axis == summed) return summary();
    const Shape other = shape_of_input(1 - first_);
    if (other.size() != 2) unsupported("its weights are not one matrix");
    if (!is({"Gemm"})) return each_frame(time_.axis);
    const Shape bias = input_name(node_, 2).empty() ? Shape() : shape_of_input(2);
    if (const auto from_end = 2 - first_; bias.size() >= from_end && bias[bias.size() - from_end] != 1)
      unsupported("its bias depends on the position in the window");
    return each_frame(static_cast<int64_t>(first_));
  }

  TimeRule concat() const {
    const auto has_same_time = [&](const std::optional<TimeAxis>& time) {
      return time && time->axis == time_.axis;
    };
    if (axis_attribute(0) == time_.axis) unsupported("it joins tensors along time");
    if (!std::ranges::all_of(inputs_, has_same_time))
      unsupported("one of its parts depends on the position in the window");
    return each_frame(time_.axis);
  }

  TimeRule sliding() const {
    if (time_.axis == 0 || (time_.axis == 1 && !is({"Conv"}))) return each_frame(time_.axis);
    if (time_.axis == 1) return summary();
    const size_t axis = time_.axis - 2;
    const std::vector<int64_t> pads = explicit_pads(node_, analysis_);
    SlidingWindow window = unpadded_window(node_, analysis_, axis);
    window.before = pads[axis];
    window.after = pads[pads.size() / 2 + axis];
    if (window.before >= window.span) unsupported("its padding is as long as its filter");
    return along_time(Sliding, window, time_.axis);
  }

  TimeRule recurrent() const {
    if (string_of(node_, "direction", "forward") != "forward") unsupported("it reads the window backwards");
    if (!input_name(node_, 4).empty()) unsupported("it takes the lengths of its sequences");
    if (time_.axis != int_of(node_, "layout", 0)) unsupported("its steps are not those of the streamed axis");
    TimeRule rule{.kind = Recurrent, .outputs = {node_.outputs.size(), std::nullopt}};
    rule.outputs[0] = time_;
    return rule;
  }

  TimeRule scan() const {
    const size_t states = inputs_.size() - int_of(node_, "num_scan_inputs", 0);
    const auto setting = [&](std::string_view name, size_t i) {
      const std::vector<int64_t> values = ints_of(node_, name);
      return values.empty() ? 0 : values[i - states];
    };
    TimeRule rule{.kind = Recurrent, .outputs = {node_.outputs.size(), std::nullopt}};
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const bool is_sequence =
          i >= states && inputs_[i] &&
          resolve_axis(setting("scan_input_axes", i), std::ssize(shape_of_input(i))) == inputs_[i]->axis;
      if (i < states ? inputs_[i].has_value() : !is_sequence)
        unsupported("its steps are not those of the streamed axis");
      if (i >= states && setting("scan_input_directions", i) != 0)
        unsupported("it reads the window backwards");
    }
    for (size_t i = states; i < node_.outputs.size(); ++i) {
      if (setting("scan_output_directions", i) != 0) unsupported("it writes the window backwards");
      if (node_.outputs[i].empty()) continue;
      const int64_t result_rank = std::ssize(sizes_in_whole(node_.outputs[i], analysis_));
      rule.outputs[i] =
          TimeAxis{resolve_axis(setting("scan_output_axes", i), result_rank), time_.length, 1, time_.is_open};
    }
    return rule;
  }

  TimeRule transpose() const {
    const std::vector<int64_t> order = ints_of(node_, "perm");
    return each_frame(order.empty() ? rank() - 1 - time_.axis
                                    : std::ranges::find(order, time_.axis) - order.begin());
  }

  /// Where the time axis is among those that the node lists.
  std::optional<size_t> listed_time() const {
    const std::vector<int64_t> axes = listed_axes(node_, analysis_);
    const auto found = std::ranges::find(axes, time_.axis);
    return found == axes.end() ? std::nullopt : std::optional<size_t>(found - axes.begin());
  }

  TimeRule pad() const {
    const std::optional<size_t> i = listed_time();
    const std::vector<int64_t> pads = constant_input(node_, 1, analysis_);
    const SlidingWindow window{.before = i ? pads[*i] : 0, .after = i ? pads[pads.size() / 2 + *i] : 0};
    const bool is_constant = input_name(node_, 2).empty() || analysis_.facts.at(node_.inputs[2]).constant;
    if (window != SlidingWindow() && (string_of(node_, "mode", "constant") != "constant" || !is_constant))
      unsupported("it pads time with something other than a constant");
    return along_time(Shifting, window, time_.axis);
  }

  TimeRule slice() const {
    const std::optional<size_t> i = listed_time();
    if (!i) return each_frame(time_.axis);
    const std::vector<int64_t> steps = constant_input(node_, 4, analysis_);
    const int64_t step = steps.empty() ? 1 : steps[*i];
    if (step < 0) unsupported("it reverses time");
    const int64_t given = constant_input(node_, 1, analysis_)[*i];
    const int64_t start = std::clamp<int64_t>(given < 0 ? given + time_.length : given, 0, time_.length);
    const int64_t length = shape_of_output()[time_.axis];
    if (length == time_.length) return each_frame(time_.axis);
    if (length <= 1 || (time_.is_open && length * step < time_.length / 2))
      return summary(time_.length - start);
    const int64_t dropped = time_.length - start - (length - 1) * step - 1;
    return along_time(step == 1 ? Shifting : Sliding, {1, step, -start, -dropped}, time_.axis);
  }

  TimeRule gather() const {
    const int64_t axis = axis_attribute(0);
    const int64_t index_rank = std::ssize(shape_of_input(1));
    if (axis != time_.axis) return each_frame(time_.axis + (axis < time_.axis ? index_rank - 1 : 0));
    const std::vector<int64_t> indices = constant_input(node_, 1, analysis_);
    if (indices.size() != 1) unsupported("it picks several frames by their positions");
    return summary(time_.length - resolve_axis(indices[0], time_.length));
  }

  TimeRule reduction() const {
    std::vector<int64_t> axes = node_.op_type.starts_with("Arg")
                                    ? std::vector{axis_attribute(0)}
                                    : constant_input(node_, 1, analysis_, ints_of(node_, "axes"));
    if (node_.op_type.starts_with("Global")) return time_.axis < 2 ? each_frame(time_.axis) : summary();
    if (axes.empty())
      return int_of(node_, "noop_with_empty_axes", 0) != 0 ? each_frame(time_.axis) : summary();
    for (int64_t& axis : axes) axis = resolve_axis(axis, rank());
    if (std::ranges::count(axes, time_.axis) > 0) return summary();
    const auto earlier = std::ranges::count_if(axes, [&](int64_t axis) { return axis < time_.axis; });
    return each_frame(time_.axis - (int_of(node_, "keepdims", 1) != 0 ? 0 : earlier));
  }

  TimeRule along_other_axes() const {
    bool mixes_frames = true;
    if (is({"Softmax", "LogSoftmax", "Hardmax", "LpNormalization", "TopK"})) {
      mixes_frames = axis_attribute(-1) == time_.axis;
    } else if (is({"LayerNormalization", "RMSNormalization"})) {
      mixes_frames = axis_attribute(-1) <= time_.axis;
    } else if (is({"Split"})) {
      mixes_frames = axis_attribute(0) == time_.axis;
    } else if (is({"BatchNormalization", "LRN"})) {
      mixes_frames = time_.axis == 1 || int_of(node_, "training_mode", 0) != 0;
    } else if (!is({"InstanceNormalization", "GroupNormalization", "DynamicQuantizeLinear"})) {
      unsupported("no rule says how it treats time");
    }
    if (mixes_frames) unsupported("each of its results depends on the whole window");
    return each_frame(time_.axis);
  }

  const Node& node_;
  const Analysis& analysis_;
  std::span<const std::optional<TimeAxis>> inputs_;
  /// Of the first input that has a time axis.
  size_t first_;
  TimeAxis time_;
  Shape shape_;
};

}  // namespace

TimeRule time_rule_of(const Node& node, const Analysis& analysis,
                      std::span<const std::optional<TimeAxis>> inputs) {
  return RuleFinder(node, analysis, inputs).find();
}

std::vector<int64_t> explicit_pads(const Node& node, const Analysis& analysis) {
  const Shape input = sizes_in_whole(node.inputs[0], analysis);
  const Shape output = sizes_in_whole(node.outputs[0], analysis);
  const size_t axes = input.size() - 2;
  std::vector<int64_t> pads = ints_of(node, "pads");
  pads.resize(2 * axes);
  const std::string automatic = string_of(node, "auto_pad", "NOTSET");
  for (size_t axis = 0; axis < axes && automatic.starts_with("SAME"); ++axis) {
    const SlidingWindow window = unpadded_window(node, analysis, axis);
    const int64_t total =
        std::max<int64_t>((output[2 + axis] - 1) * window.stride + window.span - input[2 + axis], 0);
    pads[axis] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads[axes + axis] = total - pads[axis];
  }
  return pads;
}

std::vector<int64_t> constant_input(const Node& node, size_t i, const Analysis& analysis,
                                    std::vector<int64_t> fallback) {
  if (input_name(node, i).empty()) return fallback;
  const std::optional<Tensor>& constant = analysis.facts.at(node.inputs[i]).constant;
  if (!constant) unsupported("its input '{}' is not constant", node.inputs[i]);
  return to_vector<int64_t>(*constant);
}

std::vector<int64_t> listed_axes(const Node& node, const Analysis& analysis) {
  const int64_t rank = std::ssize(sizes_in_whole(node.inputs[0], analysis));
  std::vector<int64_t> all(is_op(node, "Pad") ? rank : std::ssize(constant_input(node, 1, analysis)));
  std::iota(all.begin(), all.end(), 0);
  std::vector<int64_t> axes = constant_input(node, 3, analysis, all);
  for (int64_t& axis : axes) axis = resolve_axis(axis, rank);
  return axes;
}

}  // namespace tercel
