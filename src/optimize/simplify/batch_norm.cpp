#include <cmath>

#include "optimize/match.h"
#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {

bool split_batch_norm(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "BatchNormalization") || node.outputs.size() != 1 || !gives_floats(node, rewriter))
    return false;
  const int64_t rank = rewriter.rank(node.inputs[0]);
  const bool trains =
      int_of(node, "training_mode", 0) != 0 || (node.opset < 7 && int_of(node, "is_test", 0) == 0);
  if (rank < 2 || trains) return false;
  std::vector<std::vector<double>> parameters;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Tensor* parameter = rewriter.constant(node.inputs[i]);
    if (!parameter || parameter->rank() != 1) return false;
    parameters.push_back(to_vector<double>(*parameter));
  }
  const auto& [scale, bias, mean, variance] =
      std::tie(parameters[0], parameters[1], parameters[2], parameters[3]);
  // A Mul would broadcast where BatchNormalization refuses, so the channels must be known to match.
  if (!rewriter.info(node.inputs[0]).shape.value_or(Dims(2))[1].is(std::ssize(scale))) return false;

  // x * factor + offset rounds away what (x - mean) * factor keeps, if the mean dwarfs the spread.
  constexpr double kMostDeviations = 100;
  const double epsilon = float_of(node, "epsilon", 1e-5F);
  std::vector<float> factors;
  std::vector<float> offsets;
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    const double factor = scale[channel] / std::sqrt(variance[channel] + epsilon);
    const double shift = mean[channel] * factor;
    if (!(std::abs(shift) <= kMostDeviations * std::max(std::abs(scale[channel]), 1.0))) return false;
    // An infinite offset would cancel the product's infinity, and leave NaN.
    if (std::isinf(shift)) return false;
    factors.push_back(static_cast<float>(factor));
    offsets.push_back(static_cast<float>(bias[channel] - shift));
  }
  Shape shape(rank - 1, 1);
  shape[0] = std::ssize(scale);
  const std::string scaled = rewriter.fresh(node.outputs[0]);
  rewriter.add(make_node("Mul", {node.inputs[0], rewriter.add_constant(Tensor(factors, shape))}, scaled));
  rewriter.add(make_node("Add", {scaled, rewriter.add_constant(Tensor(offsets, shape))}, node.outputs[0]));
  return true;
}

}  // namespace tercel
