#include "ops/recurrent/gate_function.h"

#include <array>
#include <cmath>

#include "base/ascii.h"
#include "base/text.h"

namespace tercel {
namespace {

struct GateFormula {
  std::string_view name;
  double (*formula)(double x, double alpha, double beta);
  /// The defaults of the parameters that it takes.
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr float kNoGateDefault = std::numeric_limits<float>::quiet_NaN();

constexpr std::array<GateFormula, 11> kGateFormulas{{
    {"Relu", [](double x, double, double) { return x < 0 ? 0 : x; }},
    {"Tanh", [](double x, double, double) { return std::tanh(x); }},
    {"Sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
    {"Affine", [](double x, double a, double b) { return a * x + b; }, 1.0F, 0.0F},
    {"LeakyRelu", [](double x, double a, double) { return x < 0 ? a * x : x; }, 0.01F},
    {"ThresholdedRelu", [](double x, double a, double) { return x < a ? 0 : x; }, 1.0F},
    {"ScaledTanh", [](double x, double a, double b) { return a * std::tanh(b * x); }, kNoGateDefault,
     kNoGateDefault},
    {"HardSigmoid", [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, 0.2F, 0.5F},
    {"Elu", [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, 1.0F},
    {"Softsign", [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"Softplus",
     [](double x, double, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
}};

/// Exporters differ in their use of capitals.
const GateFormula& gate_formula(std::string_view name) {
  const auto same_letter = [](char a, char b) { return ascii_lower(a) == ascii_lower(b); };
  std::vector<std::string> names;
  for (const GateFormula& each : kGateFormulas) {
    if (std::equal(name.begin(), name.end(), each.name.begin(), each.name.end(), same_letter)) return each;
    names.emplace_back(each.name);
  }
  reject("'{}' is not an activation; the choices are {}", name, join(names));
}

/// A list of values, from which each function that has the parameter takes the next.
class GateParameters {
 public:
  GateParameters(const NodeContext& node, std::string_view attribute)
      : attribute_(attribute), values_(node.get_floats(attribute)) {}

  double take(std::string_view function, std::optional<float> fallback) {
    if (!fallback) return 0;
    if (next_ < values_.size()) return values_[next_++];
    require(!std::isnan(*fallback), "{} needs a value in '{}'", function, attribute_);
    return *fallback;
  }

 private:
  std::string_view attribute_;
  std::vector<float> values_;
  size_t next_ = 0;
};

}  // namespace

std::optional<kernels::GateActivation> GateFunction::vector_form() const {
  using kernels::GateActivation;
  const auto bound = static_cast<float>(clip);
  if (name == "Sigmoid") return GateActivation{.kind = GateActivation::Kind::Sigmoid}.clipped(bound);
  if (name == "Tanh") return GateActivation{.kind = GateActivation::Kind::Tanh}.clipped(bound);
  if (name == "Relu") return GateActivation{.low = 0}.clipped(bound);
  const auto slope = static_cast<float>(alpha);
  const auto offset = static_cast<float>(beta);
  if (name == "Affine") return GateActivation{.alpha = slope, .beta = offset}.clipped(bound);
  if (name == "HardSigmoid")
    return GateActivation{.alpha = slope, .beta = offset, .low = 0, .high = 1}.clipped(bound);
  return std::nullopt;
}

std::vector<GateFunction> read_gate_functions(const NodeContext& node,
                                              std::span<const std::string_view> defaults,
                                              int64_t directions) {
  const std::vector<std::string> names = node.get_strings("activations");
  const size_t count = defaults.size() * directions;
  // RNN's default, which some exporters spell out, names two functions even for one direction.
  require(names.empty() || names.size() == count || (count == 1 && names.size() == 2),
          "'activations' must name {} functions, but names {}", count, names.size());
  const double clip = node.get_float("clip", std::numeric_limits<float>::infinity());
  require(clip > 0, "'clip' must be positive, but is {}", clip);

  GateParameters alphas(node, "activation_alpha");
  GateParameters betas(node, "activation_beta");
  std::vector<GateFunction> functions;
  for (size_t i = 0; i < count; ++i) {
    const GateFormula& found = gate_formula(names.empty() ? defaults[i % defaults.size()] : names[i]);
    functions.push_back({found.name, found.formula, alphas.take(found.name, found.alpha),
                         betas.take(found.name, found.beta), clip});
  }
  return functions;
}

}  // namespace tercel
