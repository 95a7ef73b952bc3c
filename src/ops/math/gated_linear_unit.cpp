// SwiGLU and GeGLU: an activation of the first input, times the second.

#include "ops/registry.h"

namespace tercel {
namespace {

/// `activation` is a node without its inputs and outputs, and may refer to `attribute`.
std::string spell_gated_linear_unit(const NodeContext& node, std::string_view attribute,
                                    std::string_view activation) {
  node.require_float(0);
  node.require_one_type();
  if (node.input(0).shape && node.input(1).shape) node.require_shape(1, node.shape(0), "the second input");
  const DataType precision = node.type(0) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  return fmt::format(R"(gated_linear_unit <{0}> (A, B) => (Y) {{
      Gate = Cast <to = {1}> (A)
      Value = Cast <to = {1}> (B)
      Activated = {2} (Gate)
      Product = Mul(Activated, Value)
      Y = CastLike(Product, A)
    }})",
                     attribute, static_cast<int>(precision), activation);
}

std::string spell_swiglu(const NodeContext& node) {
  node.get_float("alpha", 1.0F);
  return spell_gated_linear_unit(node, "alpha", "Swish <alpha: float = @alpha>");
}

std::string spell_geglu(const NodeContext& node) {
  node.get_choice<int>("approximate", {"none", "tanh"});
  return spell_gated_linear_unit(node, "approximate", "Gelu <approximate: string = @approximate>");
}

}  // namespace

void register_gated_linear_unit(OpRegistry& registry) {
  registry.add_decomposition("SwiGLU", {.since = 28, .inputs = {2}}, spell_swiglu);
  registry.add_decomposition("GeGLU", {.since = 29, .inputs = {2}}, spell_geglu);
}

}  // namespace tercel
