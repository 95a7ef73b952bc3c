// ConvInteger on the float32 kernels. Float32 holds whole numbers up to 2^24, so the weights of a long filter
// are split into digits, each of which has a convolution whose sums stay below that.

#include <array>

#include "optimize/rules.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Weights up to 255 in size, as `count` signed digits of at most `largest`.
struct WeightDigits {
  int count;
  int base;
  int largest;
};

/// The fewest digits whose sums over a filter are exact in float32, if any are.
std::optional<WeightDigits> exact_digits(const std::optional<Dims>& weights) {
  constexpr std::array<WeightDigits, 3> kChoices{{{1, 256, 255}, {2, 16, 16}, {3, 8, 4}}};
  constexpr int64_t kRoom = (int64_t{1} << 24) / 255;
  if (!weights || weights->size() < 3) return std::nullopt;
  const Dim taps = product(std::span(*weights).subspan(1));
  for (const WeightDigits& digits : kChoices) {
    if (taps.known() && taps.value() <= kRoom / digits.largest) return digits;
  }
  return std::nullopt;
}

std::string add_centred_input(const Node& node, Rewriter& rewriter) {
  std::string x = rewriter.add_cast(node.inputs[0], DataType::Float32);
  if (input_name(node, 2).empty()) return x;
  const std::string scalar =
      rewriter.add_value("Reshape", {node.inputs[2], rewriter.add_constant(vector_tensor<int64_t>({}))});
  return rewriter.add_value("Sub", {x, rewriter.add_cast(scalar, DataType::Float32)});
}

std::string add_centred_weights(const Node& node, Rewriter& rewriter) {
  const std::string& zero_point = input_name(node, 3);
  if (zero_point.empty()) return rewriter.add_cast(node.inputs[1], DataType::Float32);
  const std::string ones = rewriter.add_value(
      "Expand", {rewriter.add_constant(scalar_tensor(1.0F)), rewriter.add_value("Shape", {zero_point})});
  return rewriter.add_value("DequantizeLinear", {node.inputs[1], ones, zero_point},
                            {int_attribute("axis", 0)});
}

/// Returns the int32 sums of `x` with `weights`, which have this many digits.
std::string add_sums_by_digits(const Node& node, const std::string& x, const std::string& weights,
                               WeightDigits digits, Rewriter& rewriter) {
  const auto add_sums = [&](const std::string& digit) {
    return rewriter.add_cast(rewriter.add_value("Conv", {x, digit}, node.attributes), DataType::Int32);
  };
  if (--digits.count == 0) return add_sums(weights);
  const std::string base = rewriter.add_constant(scalar_tensor(static_cast<float>(digits.base)));
  const std::string rest = rewriter.add_value("Round", {rewriter.add_value("Div", {weights, base})});
  const std::string low =
      add_sums(rewriter.add_value("Sub", {weights, rewriter.add_value("Mul", {rest, base})}));
  const std::string high = add_sums_by_digits(node, x, rest, digits, rewriter);
  const std::string whole_base = rewriter.add_constant(scalar_tensor<int32_t>(digits.base));
  return rewriter.add_value("Add", {rewriter.add_value("Mul", {high, whole_base}), low});
}

}  // namespace

bool convolve_integers_as_floats(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "ConvInteger")) return false;
  const std::optional<WeightDigits> digits = exact_digits(rewriter.info(node.inputs[1]).shape);
  if (!digits) return false;
  const std::string x = add_centred_input(node, rewriter);
  return rewriter.forward(
      add_sums_by_digits(node, x, add_centred_weights(node, rewriter), *digits, rewriter));
}

}  // namespace tercel
