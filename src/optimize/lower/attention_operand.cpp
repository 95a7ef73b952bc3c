#include "optimize/lower/attention_operand.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "optimize/match.h"
#include "tensor/access.h"

namespace tercel {
namespace {

struct TransposedValue {
  std::string source;
  std::vector<int64_t> permutation;
};

/// PyTorch's dynamo exporter swaps the last two axes by merging the others, transposing, and parting them
/// again.
std::optional<TransposedValue> as_swap_of_last_axes(const std::string& name, const Rewriter& rewriter) {
  const Node* parted = rewriter.producer(name, "Reshape");
  const Node* swap = parted ? rewriter.producer(parted->inputs[0], "Transpose") : nullptr;
  const Node* merged = swap ? rewriter.producer(swap->inputs[0], "Reshape") : nullptr;
  if (!merged || permutation_of(*swap, rewriter) != std::vector<int64_t>{0, 2, 1}) return std::nullopt;
  std::optional<Dims> shape = rewriter.info(merged->inputs[0]).shape;
  if (!shape || shape->size() < 3) return std::nullopt;

  // A computed size that is 0 would copy another, so shape inference often cannot tell what the target can.
  const auto ends_like = [&](const Node& reshape, size_t count) {
    const auto matches = [&](const std::optional<Dims>& sizes) {
      return sizes && sizes->size() >= count &&
             std::equal(shape->rbegin(), shape->rbegin() + count, sizes->rbegin());
    };
    return matches(rewriter.info(reshape.outputs[0]).shape) ||
           (reshape.inputs.size() == 2 && matches(rewriter.info(reshape.inputs[1]).elements));
  };
  const size_t rank = shape->size();
  if (!ends_like(*merged, 2)) return std::nullopt;
  std::swap((*shape)[rank - 2], shape->back());
  if (rewriter.rank(name) != std::ssize(*shape) || !ends_like(*parted, rank)) return std::nullopt;
  std::vector<int64_t> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 2], permutation.back());
  return TransposedValue{merged->inputs[0], permutation};
}

std::optional<TransposedValue> as_transposed(const std::string& name, const Rewriter& rewriter) {
  const Node* transpose = rewriter.producer(name, "Transpose");
  if (!transpose) return as_swap_of_last_axes(name, rewriter);
  if (rewriter.rank(transpose->inputs[0]) < 0) return std::nullopt;
  return TransposedValue{transpose->inputs[0], permutation_of(*transpose, rewriter)};
}

/// `source[index]`
struct IndexedValue {
  std::string source;
  int64_t index;
};

/// The size of the first axis, or 0 if it is not known.
int64_t known_first_size(const std::string& name, const Rewriter& rewriter) {
  const std::optional<Dims>& shape = rewriter.info(name).shape;
  return shape && !shape->empty() && shape->front().known() ? shape->front().value() : 0;
}

/// `name` is `source[index : index + 1]`.
std::optional<IndexedValue> as_unit_slice(const std::string& name, const Rewriter& rewriter) {
  if (const Node* split = rewriter.producer(name, "Split"); split && int_of(*split, "axis", 0) == 0) {
    int64_t index = 0;
    for (const std::string& output : split->outputs) {
      if (output.empty() || known_first_size(output, rewriter) != 1) break;
      if (output == name) return IndexedValue{split->inputs[0], index};
      ++index;
    }
  }
  const Node* slice = rewriter.producer(name, "Slice");
  if (!slice || known_first_size(name, rewriter) != 1 || only_integer(input_name(*slice, 3), rewriter) != 0)
    return std::nullopt;
  const std::optional<int64_t> start = only_integer(slice->inputs[1], rewriter);
  return start ? std::optional(IndexedValue{slice->inputs[0], *start}) : std::nullopt;
}

std::optional<IndexedValue> as_indexed(const std::string& name, const Rewriter& rewriter) {
  std::optional<IndexedValue> value;
  if (const Node* gather = rewriter.producer(name, "Gather")) {
    const std::optional<int64_t> index = only_integer(gather->inputs[1], rewriter);
    if (index && rewriter.rank(gather->inputs[1]) == 0 && int_of(*gather, "axis", 0) == 0)
      value = {gather->inputs[0], *index};
  } else if (const Node* squeeze = rewriter.producer(name, "Squeeze")) {
    if (reduced_axes(*squeeze, rewriter) == std::vector<int64_t>{0})
      value = as_unit_slice(squeeze->inputs[0], rewriter);
  }
  const bool is_inside =
      value && value->index >= 0 && value->index < known_first_size(value->source, rewriter);
  return is_inside ? value : std::nullopt;
}

/// Moves the operand one node back, if it can.
bool trace_one_step(AttentionOperand& operand, OperandFreedom freedom, const Rewriter& rewriter) {
  if (const std::string* value =
          freedom.scales ? unscaled_value(operand.source, operand.scale, rewriter) : nullptr) {
    operand.source = *value;
    return true;
  }
  if (const std::optional<TransposedValue> value = as_transposed(operand.source, rewriter)) {
    if (!freedom.moves_last_axis && value->permutation.back() != std::ssize(value->permutation) - 1)
      return false;
    for (int64_t& axis : operand.view.axes) axis = value->permutation[axis];
    operand.source = value->source;
    return true;
  }
  const std::optional<IndexedValue> value = as_indexed(operand.source, rewriter);
  if (!value || rewriter.rank(operand.source) != std::ssize(operand.view.axes)) return false;
  for (int64_t& axis : operand.view.axes) ++axis;
  operand.source = value->source;
  operand.view.part = value->index;
  return true;
}

}  // namespace

const std::string* unscaled_value(const std::string& name, double& scale, const Rewriter& rewriter) {
  // Moving a more extreme factor might change what overflows.
  constexpr double kMostFactor = 1e4;
  const Node* quotient = rewriter.producer(name, "Div");
  const Node* node = quotient ? quotient : rewriter.producer(name, "Mul");
  if (!node || !is_binary(*node, node->op_type)) return nullptr;
  for (const auto& [value, constant] : either_order(*node)) {
    const double number = scalar_beside(constant, value, rewriter).value_or(0);
    if (std::abs(number) >= 1 / kMostFactor && std::abs(number) <= kMostFactor) {
      scale = quotient ? scale / number : scale * number;
      return &value;
    }
    if (quotient) break;
  }
  return nullptr;
}

AttentionOperand trace_operand(const std::string& name, OperandFreedom freedom, const Rewriter& rewriter) {
  constexpr int kMostSteps = 4;
  AttentionOperand operand{name, {std::vector<int64_t>(rewriter.rank(name))}};
  std::iota(operand.view.axes.begin(), operand.view.axes.end(), 0);
  for (int step = 0; step < kMostSteps; ++step) {
    if (!trace_one_step(operand, freedom, rewriter)) break;
  }
  return operand;
}

}  // namespace tercel
