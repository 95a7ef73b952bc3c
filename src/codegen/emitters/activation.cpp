// The functions of one element.

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/emitters/elementwise.h"
#include "codegen/loops.h"
#include "ops/math/activations.h"
#include "ops/math/unary_functions.h"

namespace tercel {
namespace {

struct UnaryKernel {
  std::string name;
  /// What follows the input, the output and the count.
  std::vector<CArgument> parameters = {};
};

UnaryKernel activation_kernel(const kernels::Activation& activation) {
  using enum kernels::Activation::Kind;
  const auto [kind, alpha, beta] = activation;
  switch (kind) {
    case Identity: return {"clip", {-INFINITY, INFINITY}};
    case Clamp:
      return alpha == 0 && beta == INFINITY ? UnaryKernel{"relu"} : UnaryKernel{"clip", {alpha, beta}};
    case LeakyRelu: return {"leaky_relu", {alpha}};
    case HardSigmoid: return {"hard_sigmoid", {alpha, beta}};
    case HardSwish: return {"hard_swish", {alpha, beta}};
    case Sigmoid: return {"sigmoid"};
    case Swish: return {"swish", {alpha}};
    case Tanh: return {"tanh"};
    case Exp: return {"exp"};
    case Erf: return {"erf"};
    case Gelu: return {"gelu"};
    case GeluTanh: return {"gelu_tanh"};
    case Abs: return {"abs"};
    case Negate: return {"negate"};
    case Sqrt: return {"sqrt"};
    case Reciprocal: return {"reciprocal"};
  }
  unsupported("the activation has no C kernel");
}

UnaryKernel unary_kernel(const NodeContext& node) {
  if (const auto activation = activation_of(node)) return activation_kernel(*activation);
  const std::optional<UnaryFunction> function = unary_function_of(node);
  if (!function) unsupported("to compile to C, the bounds must be constant numbers");
  const std::string_view name = function->name;
  const float alpha = function->alpha.value;
  const float beta = function->beta.value;
  if (name == "Elu" || name == "Selu") return {"elu", {beta, alpha * beta, 1.0F}};
  if (name == "Celu") return {"elu", {1.0F, alpha, 1 / alpha}};
  if (name == "ThresholdedRelu") return {"thresholded_relu", {alpha}};
  if (name == "Shrink") return {"shrink", {alpha, beta}};
  // The rest have the name of their kernel, or of the C library's function.
  std::string lower(name);
  lower.front() += 'a' - 'A';
  constexpr std::array<std::string_view, 8> kKernels{"softplus", "softsign", "mish",  "sign",
                                                     "round",    "asinh",    "acosh", "atanh"};
  if (std::ranges::count(kKernels, lower) > 0) return {lower};
  return {"apply", {CName{lower + "f"}}};
}

void call_unary_kernel(LayerBuilder& layer, UnaryKernel kernel, CPointer x, CPointer y, int64_t count) {
  kernel.parameters.insert(kernel.parameters.begin(), {x, y, count});
  layer.call(std::move(kernel.name), std::move(kernel.parameters));
}

void emit_unary_function(LayerBuilder& layer) {
  require_float32_inputs(layer.node());
  layer.allow_in_place(0);
  const CPointer x = layer.input(0);
  call_unary_kernel(layer, unary_kernel(layer.node()), x, layer.output(),
                    element_count(layer.output_shape()));
}

}  // namespace

void emit_activation(LayerBuilder& layer, const kernels::Activation& activation, CPointer x, CPointer y,
                     int64_t count) {
  const bool in_place = x.memory == y.memory && x.index == y.index && x.offset == y.offset;
  if (in_place && activation.kind == kernels::Activation::Kind::Identity) return;
  call_unary_kernel(layer, activation_kernel(activation), x, y, count);
}

void add_activation_emitters(EmitterTable& table) {
  table.add({"Relu", "Clip", "LeakyRelu", "ThresholdedRelu", "Elu", "Selu", "Celu", "Gelu", "Sigmoid",
             "HardSigmoid", "Swish", "HardSwish", "Softplus", "Softsign", "Mish", "Shrink"},
            emit_unary_function);
  table.add({"Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Reciprocal", "Sqrt", "Exp", "Log", "Erf"},
            emit_unary_function);
  table.add({"Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"},
            emit_unary_function);
}

}  // namespace tercel
