#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/recurrent.h"
#include "ops/operator.h"

namespace tercel {

/// One of a recurrent cell's activations, with the bound on its input.
struct GateFunction {
  std::string_view name;
  double (*formula)(double x, double alpha, double beta) = nullptr;
  double alpha = 0;
  double beta = 0;
  double clip = std::numeric_limits<double>::infinity();

  double operator()(double x) const { return formula(std::clamp(x, -clip, clip), alpha, beta); }
  /// The same function for the kernels, if they have it.
  std::optional<kernels::GateActivation> vector_form() const;
};

/// Reads `activations`, `activation_alpha`, `activation_beta` and `clip`. The result has as many functions
/// as `defaults` for each direction.
std::vector<GateFunction> read_gate_functions(const NodeContext& node,
                                              std::span<const std::string_view> defaults, int64_t directions);

}  // namespace tercel
