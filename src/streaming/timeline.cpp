#include "streaming/timeline.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "graph/scope.h"
#include "ops/operator.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

bool reads_any_of(const Node& node, const std::unordered_set<std::string>& values) {
  return std::ranges::any_of(used_values(node),
                             [&](const std::string& name) { return values.contains(name); });
}

Timeline::Edges edges_after(const Timeline::Edges& input, int64_t input_length, const SlidingWindow& window,
                            int64_t length) {
  const auto& [span, stride, before, after] = window;
  const int64_t room = input_length - input.last + before - span;
  const int64_t untouched = room < 0 ? 0 : room / stride + 1;
  return {checked_mul(input.stride, std::min<int64_t>(stride, INT32_MAX)),
          std::clamp<int64_t>((input.first + before + stride - 1) / stride, 0, length),
          std::max<int64_t>(length - untouched, 0)};
}

}  // namespace

Timeline::Timeline(const Analysis& whole, const std::vector<StreamedInput>& inputs) : whole_(whole) {
  for (const StreamedInput& input : inputs) {
    times_[input.name] = {input.axis, (*whole.facts.at(input.name).shape)[input.axis].value(), 1,
                          input.is_open};
    edges_[input.name] = {};
  }
  std::vector<std::string> refusals;
  std::unordered_set<std::string> lost;
  for (const Node& node : whole.graph.nodes) {
    for (const std::string& output : node.outputs) producers_[output] = &node;
    try {
      if (!reads_any_of(node, lost)) {
        follow(node);
        continue;
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Unsupported) throw;
      refusals.push_back(fmt::format("{} cannot stream: {}", describe(node), error.what()));
    }
    lost.insert(node.outputs.begin(), node.outputs.end());
  }
  if (!refusals.empty()) unsupported("{}", join(refusals, "\n"));
  find_windowed_values();
}

void Timeline::follow(const Node& node) {
  if (std::ranges::any_of(captured_values(node),
                          [&](const std::string& name) { return times_.contains(name); }))
    unsupported("its subgraph reads the whole window");
  std::vector<std::optional<TimeAxis>> times;
  std::optional<Edges> edges;
  for (const std::string& input : node.inputs) {
    const TimeAxis* time = time_of(input);
    times.push_back(time ? std::optional(*time) : std::nullopt);
    if (!time) continue;
    const Edges& own = edges_.at(input);
    const Edges others = edges.value_or(own);
    if (others.stride != own.stride && time->length > 1)
      unsupported("its inputs move through time at different rates");
    edges = {std::max(others.stride, own.stride), std::max(others.first, own.first),
             std::max(others.last, own.last)};
  }
  const bool reads_summary = reads_any_of(node, summaries_);
  if (!edges) {
    if (reads_summary) summaries_.insert(node.outputs.begin(), node.outputs.end());
    return;
  }
  // Once a single frame is left, it is itself about the whole window.
  const bool is_single =
      std::ranges::all_of(times, [](const auto& time) { return !time || time->length == 1; });
  TimeRule rule{.kind = TimeRule::Kind::Summary, .outputs = {node.outputs.size(), std::nullopt}};
  try {
    if (reads_summary) unsupported("it applies something about the whole window to each frame");
    rule = time_rule_of(node, whole_, times);
  } catch (const Error&) {
    if (!is_single) throw;
  }
  if (rule.kind == TimeRule::Kind::Sliding || rule.kind == TimeRule::Kind::Shifting)
    edges = edges_after(*edges, times.front()->length, rule.window, rule.outputs.front()->length);
  total_stride_ = std::lcm(total_stride_, edges->stride);
  if (total_stride_ > INT32_MAX) unsupported("the strides up to it come to more than {} samples", INT32_MAX);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    if (!rule.outputs[i]) {
      summaries_.insert(node.outputs[i]);
      continue;
    }
    times_[node.outputs[i]] = *rule.outputs[i];
    edges_[node.outputs[i]] = *edges;
  }
  rules_[&node] = std::move(rule);
}

bool Timeline::needs_no_edge(const Node& summary) const {
  const std::optional<int64_t> count = rule_of(summary)->last_frames;
  if (!count) return false;
  const TimeAxis& time = *time_of(summary.inputs[0]);
  const Edges& edges = edges_.at(summary.inputs[0]);
  return time.is_open || (edges.last == 0 && edges.first <= time.length - *count);
}

void Timeline::find_windowed_values() {
  using enum TimeRule::Kind;
  std::unordered_set<std::string> endless;
  for (const ValueDecl& output : whole_.graph.outputs) {
    if (time_of(output.name)) endless.insert(output.name);
  }
  has_start_ = !endless.empty();
  const auto is_endless = [&](const std::string& name) { return endless.contains(name); };
  for (auto node = whole_.graph.nodes.rbegin(); node != whole_.graph.nodes.rend(); ++node) {
    const TimeRule* rule = rule_of(*node);
    if (!rule) continue;
    const bool is_open_summary = rule->last_frames && time_of(node->inputs[0])->is_open;
    has_start_ = has_start_ || rule->kind == Recurrent || is_open_summary;
    const bool reads_endless =
        rule->kind == Summary ? needs_no_edge(*node) : std::ranges::any_of(node->outputs, is_endless);
    if (reads_endless || rule->kind == Recurrent) endless.insert(node->inputs.begin(), node->inputs.end());
  }
  for (const Node& node : whole_.graph.nodes) {
    const TimeRule* rule = rule_of(node);
    if (!rule || rule->kind == Summary || rule->kind == Recurrent ||
        std::ranges::any_of(node.outputs, is_endless))
      continue;
    const Edges& edges = edges_.at(node.outputs[0]);
    const bool is_padded = rule->kind != EachFrame && edges.first + edges.last > 0;
    if (is_padded || reads_any_of(node, windowed_))
      windowed_.insert(node.outputs.begin(), node.outputs.end());
  }
}

const TimeAxis* Timeline::time_of(const std::string& value) const {
  const auto found = times_.find(value);
  return found == times_.end() ? nullptr : &found->second;
}

const TimeRule* Timeline::rule_of(const Node& node) const {
  const auto found = rules_.find(&node);
  return found == rules_.end() ? nullptr : &found->second;
}

const Node* Timeline::producer_of(const std::string& value) const {
  const auto found = producers_.find(value);
  return found == producers_.end() ? nullptr : found->second;
}

const Node* Timeline::dequantizer_of(const std::string& value) const {
  const Node* node = producer_of(value);
  const auto is_single_constant = [&](const std::string& name) {
    return name.empty() || (whole_.facts.at(name).constant && whole_.facts.at(name).constant->size() == 1);
  };
  const bool suits = node && is_op(*node, "DequantizeLinear") &&
                     std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_single_constant);
  return suits ? node : nullptr;
}

}  // namespace tercel
