#include <algorithm>

#include "optimize/lower/layout.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/channel_interleave.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// True if a Reshape of as many elements as `shape` has gives that shape. The target can tell what inference
/// cannot, which has to allow for a computed size of 0.
bool reshapes_to(const Node& reshape, const Dims& shape, const Rewriter& rewriter) {
  const std::optional<Dims>& result = rewriter.info(reshape.outputs[0]).shape;
  if (!result || result->size() != shape.size()) return false;
  const Dims target =
      reshape.inputs.size() == 2 ? rewriter.info(reshape.inputs[1]).elements.value_or(*result) : *result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& size = (*result)[axis];
    const bool is_asked_for = !size.known() && (target[axis] == shape[axis] || target[axis].is(-1));
    if (size != shape[axis] && !is_asked_for) return false;
  }
  return true;
}

/// The number of groups, if `grouping` only puts the channels of `whole` on two axes, and otherwise 0.
int64_t shuffle_groups(const Node& grouping, const Dims& whole, const Rewriter& rewriter) {
  const Dims result = rewriter.info(grouping.outputs[0]).shape.value_or(Dims());
  if (whole.size() < 2 || result.size() < 3 || !whole[1].known() || whole[1].is(0)) return 0;
  const std::optional<Dim> groups = result[1].known() ? result[1] : exact_div(whole[1], result[2]);
  const std::optional<Dim> count = groups ? exact_div(whole[1], *groups) : std::nullopt;
  if (!count) return 0;
  Dims grouped = whole;
  grouped[1] = *count;
  grouped.insert(grouped.begin() + 1, *groups);
  return reshapes_to(grouping, grouped, rewriter) ? groups->value() : 0;
}

bool is_last_axis(int64_t axis, int64_t rank) { return axis == -1 || axis == rank - 1; }

/// Reads each run of channels from the part of a Concat that holds all of it.
bool interleave_parts(const Node& node, InterleaveSpec spec, Rewriter& rewriter) {
  const Node* concat = rewriter.producer(node.inputs[0], "Concat");
  const auto is_whole = [&](const std::string& input) { return input == node.inputs[0]; };
  if (!concat || !std::all_of(node.inputs.begin(), node.inputs.end(), is_whole) ||
      !is_last_axis(int_of(*concat, "axis", 1), rewriter.rank(node.inputs[0])) ||
      concat->inputs.size() != node.inputs.size()) {
    return false;
  }
  const int64_t part = last_size_of(node.inputs[0], rewriter) / std::ssize(node.inputs);
  std::vector<int64_t>& starts = spec.starts;
  for (size_t i = 0; i < starts.size(); ++i) {
    starts[i] -= static_cast<int64_t>(i) * part;
    if (last_size_of(concat->inputs[i], rewriter) != part || starts[i] < 0 || starts[i] + spec.count > part) {
      return false;
    }
  }
  Node direct = as_step(node, std::move(spec));
  direct.inputs = concat->inputs;
  rewriter.add_absorbing(std::move(direct));
  return true;
}

/// The channel at which a Slice or Split starts, if it takes runs of the last axis and cuts no other.
std::optional<int64_t> first_channel_taken(const Node& node, const Rewriter& rewriter) {
  const int64_t rank = rewriter.rank(node.inputs[0]);
  if (is_op(node, "Split")) {
    return is_last_axis(int_of(node, "axis", 0), rank) ? std::optional<int64_t>(0) : std::nullopt;
  }
  const auto number = [&](size_t input) { return only_integer(input_name(node, input), rewriter); };
  const std::optional<int64_t> start = number(1);
  const bool is_dense = input_name(node, 4).empty() || number(4) == 1;
  if (!start || !is_dense || !is_last_axis(number(3).value_or(0), rank)) return std::nullopt;
  return *start >= 0 ? *start : std::max<int64_t>(*start + last_size_of(node.inputs[0], rewriter), 0);
}

/// Each result of a Slice or Split becomes an Interleave of its own, if it starts and ends with whole turns.
bool interleave_taken_channels(const Node& node, Rewriter& rewriter) {
  const Node* whole = rewriter.producer(node.inputs[0]);
  const auto* spec = spec_of<InterleaveSpec>(whole);
  std::optional<int64_t> channel = spec ? first_channel_taken(node, rewriter) : std::nullopt;
  if (!channel) return false;
  const int64_t ways = std::ssize(whole->inputs);
  std::vector<Node> parts;
  for (const std::string& output : node.outputs) {
    const int64_t width = last_size_of(output, rewriter);
    if (width == 0 || width % ways != 0 || *channel % ways != 0) return false;
    std::vector<int64_t> starts = spec->starts;
    for (int64_t& start : starts) start += *channel / ways;
    parts.push_back(make_step(InterleaveSpec{starts, width / ways}, whole->inputs, output));
    *channel += width;
  }
  for (Node& part : parts) rewriter.add_absorbing(std::move(part));
  return true;
}

}  // namespace

bool lower_channel_shuffle(const Node& node, Rewriter& rewriter) {
  constexpr int64_t kMostGroups = 8;
  if (!is_op(node, "Reshape") ||
      (!gives_floats(node, rewriter) && rewriter.info(node.outputs[0]).type != DataType::UInt8))
    return false;
  const Node* swap = rewriter.producer(node.inputs[0], "Transpose");
  const Node* grouping = swap ? rewriter.producer(swap->inputs[0], "Reshape") : nullptr;
  const std::string* source = grouping ? channels_last_source(grouping->inputs[0], rewriter) : nullptr;
  if (!source) return false;
  const Dims whole = rewriter.info(grouping->inputs[0]).shape.value_or(Dims());
  const int64_t groups = shuffle_groups(*grouping, whole, rewriter);
  if (groups < 2 || !reshapes_to(node, whole, rewriter)) return false;
  std::vector<int64_t> permutation = permutation_of(*swap, rewriter);
  std::swap(permutation[1], permutation[2]);
  if (!std::is_sorted(permutation.begin(), permutation.end())) return false;
  if (groups > kMostGroups) return rewriter.decline("a channel shuffle is fused only for up to 8 groups");

  const int64_t count = whole[1].value() / groups;
  std::vector<int64_t> starts(groups);
  for (int64_t group = 0; group < groups; ++group) starts[group] = group * count;
  Node shuffle = make_step(InterleaveSpec{starts, count}, std::vector(groups, *source), node.outputs[0]);
  shuffle.location = node.location;
  for (const Node* part : {&node, swap, grouping}) add_origins(shuffle, part->origins);
  add_with_channels_last_outputs(std::move(shuffle), std::ssize(whole), rewriter);
  return true;
}

bool fuse_channel_shuffle(const Node& node, Rewriter& rewriter) {
  if (const auto* spec = spec_of<InterleaveSpec>(node)) return interleave_parts(node, *spec, rewriter);
  return (is_op(node, "Slice") || is_op(node, "Split")) && interleave_taken_channels(node, rewriter);
}

}  // namespace tercel
