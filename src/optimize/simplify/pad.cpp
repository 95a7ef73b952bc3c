#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The amounts for all axes, before and then after, if `pad` adds zeros by constant amounts.
std::vector<int64_t> zero_padding(const Node& pad, const Rewriter& rewriter) {
  if (string_of(pad, "mode", "constant") != "constant") return {};
  if (pad.inputs.size() == 1)
    return float_of(pad, "value", 0) == 0 ? ints_of(pad, "pads") : std::vector<int64_t>();
  const Tensor* amounts = rewriter.constant(pad.inputs[1]);
  const std::string& value = input_name(pad, 2);
  if (!amounts || (!value.empty() && scalar_beside(value, pad.inputs[0], rewriter) != 0.0)) return {};
  std::vector<int64_t> given = to_vector<int64_t>(*amounts);
  if (input_name(pad, 3).empty()) return given;

  const Tensor* axes = rewriter.constant(pad.inputs[3]);
  const int64_t rank = rewriter.rank(pad.inputs[0]);
  if (!axes || rank < 0) return {};
  const std::vector<int64_t> listed = to_vector<int64_t>(*axes);
  std::vector<int64_t> all(2 * rank);
  for (int64_t i = 0; i < std::ssize(given); ++i) {
    const int64_t axis = resolve_axis(listed[i % std::ssize(listed)], rank);
    all[i / std::ssize(listed) * rank + axis] = given[i];
  }
  return all;
}

}  // namespace

// Pooling is left alone: its own padding is skipped by MaxPool, and perhaps by AveragePool's count.
bool fold_pad_into_conv(const Node& node, Rewriter& rewriter) {
  constexpr int64_t kMostPadding = 1 << 16;
  const Node* pad = is_op(node, "Conv") ? rewriter.producer(node.inputs[0], "Pad") : nullptr;
  const std::string auto_pad = pad ? string_of(node, "auto_pad", "NOTSET") : "";
  if (auto_pad != "NOTSET" && auto_pad != "VALID") return false;
  const std::vector<int64_t> amounts = zero_padding(*pad, rewriter);
  const int64_t rank = std::ssize(amounts) / 2;
  if (rank < 3 || rank != rewriter.rank(node.inputs[0])) return false;

  std::vector<int64_t> pads = auto_pad == "VALID" ? std::vector<int64_t>() : ints_of(node, "pads");
  pads.resize(2 * (rank - 2));
  for (int64_t i = 0; i < 2 * rank; ++i) {
    const int64_t axis = i % rank;
    if (amounts[i] < 0 || amounts[i] > (axis < 2 ? 0 : kMostPadding)) return false;
    if (axis >= 2) pads[i / rank * (rank - 2) + axis - 2] += amounts[i];
  }
  Node conv = node;
  conv.inputs[0] = pad->inputs[0];
  set_attribute(conv, string_attribute("auto_pad", "NOTSET"));
  set_attribute(conv, ints_attribute("pads", pads));
  rewriter.add_absorbing(std::move(conv));
  return true;
}

}  // namespace tercel
