#include "ops/registry.h"

namespace tercel {
namespace {

/// The variance is taken of the deviations, which does not cancel, and at least as a float, in which neither
/// the squares overflow nor the epsilon vanishes.
std::string spell_mean_variance_normalization(const NodeContext& node) {
  node.require_float(0);
  node.get_ints("axes");
  if (node.opset() >= 29) node.get_float("epsilon", 0.0F);
  const DataType precision = node.type(0) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  return fmt::format(R"(mean_variance_normalization <axes, epsilon: float = 1e-9> (X) => (Y) {{
      Axes = Constant <value_ints: ints = {}> ()
      Wide = Cast <to = {}> (X)
      Mean = ReduceMean(Wide, Axes)
      Deviation = Sub(Wide, Mean)
      Square = Mul(Deviation, Deviation)
      Variance = ReduceMean(Square, Axes)
      Spread = Sqrt(Variance)
      Tiny = Constant <value_float: float = @epsilon> ()
      Epsilon = CastLike(Tiny, Wide)
      Divisor = Add(Spread, Epsilon)
      Normalized = Div(Deviation, Divisor)
      Y = CastLike(Normalized, X)
    }})",
                     node.has("axes") ? "@axes" : "[0, 2, 3]", static_cast<int>(precision));
}

}  // namespace

void register_mean_variance_normalization(OpRegistry& registry) {
  registry.add_decomposition("MeanVarianceNormalization", {.since = 9}, spell_mean_variance_normalization);
}

}  // namespace tercel
