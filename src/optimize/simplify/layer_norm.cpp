// (x - mean) / sqrt(variance + epsilon) or x / sqrt(mean square + epsilon) over the last axis, and then the
// scale and the bias, one at a time.

#include <algorithm>
#include <utility>

#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

const Node* binary_producer(const std::string& name, std::string_view op_type, const Rewriter& rewriter) {
  const Node* node = rewriter.producer(name, op_type);
  return node && is_binary(*node, op_type) ? node : nullptr;
}

bool points_to_name(const std::string* found, const std::string& name) { return found && *found == name; }

/// What `name` is the mean of, if it is taken along the last axis and keeps that axis.
const std::string* last_axis_mean_of(const std::string& name, const Rewriter& rewriter) {
  if (const Node* pool = rewriter.producer(name, "GlobalAveragePool"))
    return rewriter.rank(name) == 3 ? &pool->inputs.front() : nullptr;
  const Node* mean = rewriter.producer(name, "ReduceMean");
  if (!mean || int_of(*mean, "keepdims", 1) == 0) return nullptr;
  const std::string& x = mean->inputs[0];
  return reduced_axes(*mean, rewriter) == std::vector{rewriter.rank(x) - 1} ? &x : nullptr;
}

/// `x`, if `name` is `x - mean(x)`.
const std::string* centred_value(const std::string& name, const Rewriter& rewriter) {
  const Node* difference = binary_producer(name, "Sub", rewriter);
  const std::string* x = difference ? last_axis_mean_of(difference->inputs[1], rewriter) : nullptr;
  return x && *x == difference->inputs[0] ? x : nullptr;
}

const std::string* squared_value(const std::string& name, const Rewriter& rewriter) {
  const Node* product = rewriter.producer(name, "Mul");
  if (product && product->inputs[0] == product->inputs[1]) return &product->inputs.front();
  return operand_with_scalar(name, "Pow", 2, rewriter);
}

const std::string* mean_square_of(const std::string& name, const Rewriter& rewriter) {
  const std::string* squares = last_axis_mean_of(name, rewriter);
  return squares ? squared_value(*squares, rewriter) : nullptr;
}

/// Keras corrects for the rounding of the mean: max(mean(d^2) - mean(d)^2, 0), where d is already centred.
const std::string* corrected_mean_square_of(const std::string& name, const Rewriter& rewriter) {
  const std::string* unclamped = operand_with_scalar(name, "Max", 0, rewriter);
  const Node* difference = unclamped ? binary_producer(*unclamped, "Sub", rewriter) : nullptr;
  if (!difference) return nullptr;
  const std::string* centred = mean_square_of(difference->inputs[0], rewriter);
  const std::string* mean = squared_value(difference->inputs[1], rewriter);
  return centred && mean && points_to_name(last_axis_mean_of(*mean, rewriter), *centred) ? centred : nullptr;
}

/// What a normalisation divides by: sqrt(moment + epsilon).
struct Deviation {
  /// What the moment is the variance of, and the mean square of. One may be null.
  const std::string* variance_of = nullptr;
  const std::string* mean_square_of = nullptr;
  float epsilon = 0;
  /// A constant that multiplies its reciprocal, or empty.
  std::string gain;
};

Deviation as_deviation(const std::string& name, const Rewriter& rewriter) {
  const Node* root = rewriter.sole_producer(name, "Sqrt");
  const Node* sum = root ? rewriter.sole_producer(root->inputs[0], "Add") : nullptr;
  if (!sum || !is_binary(*sum, "Add")) return {};
  for (const auto& [moment, small] : either_order(*sum)) {
    const std::optional<double> epsilon = scalar_beside(small, moment, rewriter);
    if (!epsilon) continue;
    const std::string* base = mean_square_of(moment, rewriter);
    const std::string* centred = base ? base : corrected_mean_square_of(moment, rewriter);
    return {centred ? centred_value(*centred, rewriter) : nullptr, base, static_cast<float>(*epsilon)};
  }
  return {};
}

Deviation as_inverse_deviation(const std::string& name, const Rewriter& rewriter) {
  if (const Node* inverse = rewriter.producer(name, "Reciprocal"))
    return as_deviation(inverse->inputs[0], rewriter);
  const Node* quotient = binary_producer(name, "Div", rewriter);
  if (!quotient || scalar_beside(quotient->inputs[0], quotient->inputs[1], rewriter) != 1.0) return {};
  return as_deviation(quotient->inputs[1], rewriter);
}

/// 1 / deviation, perhaps times a gain.
Deviation as_normalising_factor(const std::string& name, const Rewriter& rewriter) {
  const Node* product = binary_producer(name, "Mul", rewriter);
  if (!product) return as_inverse_deviation(name, rewriter);
  for (const auto& [inverse, gain] : either_order(*product)) {
    if (!rewriter.constant(gain)) continue;
    Deviation deviation = as_inverse_deviation(inverse, rewriter);
    deviation.gain = gain;
    return deviation;
  }
  return {};
}

/// Replaces the node by `x` normalised, times the gain, plus `bias` unless that is empty.
bool add_normalisation(const std::string& x, bool centres, const Deviation& deviation,
                       const std::string& bias, const Node& node, Rewriter& rewriter) {
  constexpr int64_t kRmsOpset = 23;
  const Dim width = rewriter.info(x).shape.value_or(Dims(1)).back();
  if (!width.known()) return false;
  Node last = make_node(centres ? "LayerNormalization" : "RMSNormalization",
                        {x, rewriter.add_constant(Tensor::ones({width.value()}))}, node.outputs[0],
                        {float_attribute("epsilon", deviation.epsilon)});
  if (!centres) last.opset = kRmsOpset;
  const auto follow_with = [&](const std::string& op_type, const std::string& operand) {
    if (operand.empty()) return;
    const std::string result = last.outputs[0] = rewriter.fresh(node.outputs[0]);
    rewriter.add_absorbing(std::exchange(last, make_node(op_type, {result, operand}, node.outputs[0])));
  };
  follow_with("Mul", deviation.gain);
  follow_with("Add", bias);
  rewriter.add_absorbing(std::move(last));
  return true;
}

bool recognise_quotient(const std::string& numerator, const Deviation& deviation, const Node& node,
                        Rewriter& rewriter) {
  const std::string* x = centred_value(numerator, rewriter);
  if (x && points_to_name(deviation.variance_of, *x))
    return add_normalisation(*x, /*centres=*/true, deviation, "", node, rewriter);
  return points_to_name(deviation.mean_square_of, numerator) &&
         add_normalisation(numerator, /*centres=*/false, deviation, "", node, rewriter);
}

/// TensorFlow's x * factor + (bias - mean * factor).
bool recognise_distributed_form(const Node& node, Rewriter& rewriter) {
  const Node* scaled = binary_producer(node.inputs[0], "Mul", rewriter);
  const Node* offset = scaled ? binary_producer(node.inputs[1], "Sub", rewriter) : nullptr;
  const Node* shift = offset ? binary_producer(offset->inputs[1], "Mul", rewriter) : nullptr;
  if (!shift) return false;
  for (const auto& [x, factor] : either_order(*scaled)) {
    const Deviation deviation = as_normalising_factor(factor, rewriter);
    if (!points_to_name(deviation.variance_of, x)) continue;
    for (const auto& [mean, same_factor] : either_order(*shift)) {
      if (same_factor == factor && points_to_name(last_axis_mean_of(mean, rewriter), x))
        return add_normalisation(x, /*centres=*/true, deviation, offset->inputs[0], node, rewriter);
    }
  }
  return false;
}

/// For a half-precision model before opset 17, PyTorch takes the variance and the quotient in float64.
bool recognise_rounded_quotient(const Node& cast, Rewriter& rewriter) {
  const Node* quotient = binary_producer(cast.inputs[0], "Div", rewriter);
  const Node* widening = quotient ? rewriter.producer(quotient->inputs[0], "Cast") : nullptr;
  const std::string* x = widening ? centred_value(widening->inputs[0], rewriter) : nullptr;
  if (!x || rewriter.info(*x).type != DataType::Float32 ||
      rewriter.info(cast.inputs[0]).type != DataType::Float64) {
    return false;
  }
  const Deviation deviation = as_deviation(quotient->inputs[1], rewriter);
  if (!points_to_name(deviation.mean_square_of, quotient->inputs[0])) return false;
  const Node unrounded{.outputs = {rewriter.fresh(cast.outputs[0])}};
  if (!add_normalisation(*x, /*centres=*/true, deviation, "", unrounded, rewriter)) return false;
  rewriter.add(make_node("Cast", unrounded.outputs, cast.outputs[0], cast.attributes));
  return true;
}

bool absorb_scale_or_bias(const Node& node, Rewriter& rewriter) {
  const bool scales = is_op(node, "Mul");
  for (const auto& [data, constant] : either_order(node)) {
    const Node* norm = rewriter.sole_producer(data, "LayerNormalization");
    if (!norm && scales) norm = rewriter.sole_producer(data, "RMSNormalization");
    const Tensor* scale = norm && norm->inputs.size() == 2 ? rewriter.constant(norm->inputs[1]) : nullptr;
    const int64_t rank = rewriter.rank(data);
    if (!scale || scale->rank() != 1 || rank < 1 || resolve_axis(int_of(*norm, "axis", -1), rank) != rank - 1)
      continue;
    const std::optional<std::vector<float>> values =
        per_channel(constant, rank, rank - 1, scale->size(), rewriter);
    if (!values) continue;
    const std::vector<float> factors = to_vector<float>(*scale);
    if (scales && std::count(factors.begin(), factors.end(), 1.0F) != scale->size()) continue;

    Node fused = *norm;
    fused.inputs.resize(scales ? 2 : 3);
    fused.inputs.back() = rewriter.add_constant(vector_tensor(*values));
    rewriter.add_fused(std::move(fused));
    return true;
  }
  return false;
}

}  // namespace

bool recognise_layer_norm(const Node& node, Rewriter& rewriter) {
  if (is_op(node, "Cast"))
    return is_half(rewriter.info(node.outputs[0]).type) && recognise_rounded_quotient(node, rewriter);
  if (!gives_floats(node, rewriter)) return false;
  if (is_binary(node, "Div"))
    return recognise_quotient(node.inputs[0], as_deviation(node.inputs[1], rewriter), node, rewriter);
  if (is_binary(node, "Add"))
    return recognise_distributed_form(node, rewriter) || absorb_scale_or_bias(node, rewriter);
  if (!is_binary(node, "Mul")) return false;
  for (const auto& [numerator, factor] : either_order(node)) {
    if (recognise_quotient(numerator, as_normalising_factor(factor, rewriter), node, rewriter)) return true;
  }
  return absorb_scale_or_bias(node, rewriter);
}

}  // namespace tercel
