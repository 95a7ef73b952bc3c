#include "streaming/windowed.h"

#include <algorithm>

#include "ops/operator.h"
#include "optimize/nodes.h"

namespace tercel {

FrameRun WindowedValues::latest_of_endless(const std::string& value, int64_t begin, int64_t end) {
  const EndlessValues::Sequence& x = endless_.at(value);
  // The whole model's index of the first frame that the step computes.
  int64_t first_new = (steps_ - 1) * x.count - x.delay;
  if (const int64_t missing = end - (first_new + x.count); missing > 0) {
    const int64_t steps = (missing + x.count - 1) / x.count;
    lag_ = std::max(lag_, steps);
    first_new += steps * x.count;
  }
  const int64_t history = std::max<int64_t>(first_new - begin, 0);
  const int64_t offset = history - first_new;
  return endless_.with_history(value, history, std::nullopt, begin + offset, end + offset);
}

FrameRun WindowedValues::frames(const std::string& value, int64_t begin, int64_t end) {
  const std::tuple key{value, begin, end};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const auto whole = kept_.find(value);
  return known_[key] = !timeline_.is_windowed(value) ? latest_of_endless(value, begin, end)
                       : whole != kept_.end()        ? graph_.slice(whole->second, begin, end)
                                                     : computed(value, begin, end);
}

FrameRun WindowedValues::kept_frames(const std::string& value, int64_t begin, int64_t end) {
  if (const Node* dequantizer = timeline_.dequantizer_of(value);
      dequantizer && timeline_.is_windowed(value)) {
    return graph_
        .apply(*dequantizer, std::array{kept_frames(dequantizer->inputs[0], begin, end)}, end - begin)
        .front();
  }
  return timeline_.is_windowed(value) ? graph_.slice(kept(value), begin, end) : frames(value, begin, end);
}

const FrameRun& WindowedValues::kept(const std::string& value) {
  if (const auto found = kept_.find(value); found != kept_.end()) return found->second;
  const TimeAxis& time = *timeline_.time_of(value);
  const auto [stride, first, last] = timeline_.edges_of(value);
  const int64_t shift = samples_ / stride;
  const int64_t first_new = time.length - last - shift;
  if (first_new <= first || time.sequences > 1) return kept_[value] = computed(value, 0, time.length);
  const FrameRun start = first > 0 ? computed(value, 0, first) : FrameRun();
  const FrameRun end = computed(value, first_new, time.length);
  graph_.set_scope(*timeline_.producer_of(value));
  FrameRun middle = graph_.frames_like(value, first_new - first);
  middle.name = graph_.add_state(Tensor::zeros(middle.shape, middle.type));
  FrameRun all = graph_.concat({start, middle, end});
  graph_.update_state(middle.name, graph_.slice(all, first + shift, first_new + shift).name);
  return kept_[value] = std::move(all);
}

FrameRun WindowedValues::computed(const std::string& value, int64_t begin, int64_t end) {
  constexpr int kDeepestChain = 1000;
  if (++depth_ > kDeepestChain)
    unsupported("more than {} padded layers come in a row before it", kDeepestChain);
  const Node& node = *timeline_.producer_of(value);
  const TimeRule& rule = *timeline_.rule_of(node);
  std::vector<FrameRun> inputs;
  SlidingWindow padding;
  if (rule.kind == TimeRule::Kind::EachFrame) {
    for (const std::string& input : node.inputs)
      inputs.push_back(timeline_.time_of(input) ? frames(input, begin, end) : FrameRun());
  } else {
    const SlidingWindow& window = rule.window;
    const int64_t length = timeline_.time_of(node.inputs[0])->length;
    const int64_t from = begin * window.stride - window.before;
    const int64_t to = (end - 1) * window.stride - window.before + window.span;
    // Only a Pad's frames can lie wholly outside its input, and there the padding may be negative.
    const int64_t inner_from = std::clamp<int64_t>(from, 0, length - 1);
    const int64_t inner_to = std::clamp<int64_t>(to, inner_from + 1, length);
    padding.before = inner_from - from;
    padding.after =
        is_op(node, "Pad") ? to - inner_to : std::min(to - inner_to, std::max<int64_t>(window.after, 0));
    inputs.push_back(window.span > 1 ? kept_frames(node.inputs[0], inner_from, inner_to)
                                     : frames(node.inputs[0], inner_from, inner_to));
  }
  --depth_;
  return graph_.apply(node, inputs, end - begin,
                      padding)[std::ranges::find(node.outputs, value) - node.outputs.begin()];
}

}  // namespace tercel
