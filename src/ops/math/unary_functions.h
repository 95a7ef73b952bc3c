// The standard's functions of one element, as a table.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "kernels/activation.h"
#include "kernels/element_loops.h"
#include "kernels/unary.h"
#include "ops/node_context.h"
#include "ops/traits.h"

namespace tercel {

struct UnaryFunction {
  enum class Takes { Floats, SignedNumbers, Numbers, Integers, Booleans };

  /// An attribute and its default, or without a name, a constant.
  struct Parameter {
    std::string_view name;
    float value = 0;
  };
  struct Arguments {
    double x;
    double alpha;
    double beta;
  };

  std::string_view name;
  int64_t since = 1;
  double (*real)(Arguments) = nullptr;
  std::variant<std::monostate, kernels::Activation::Kind, kernels::Unary> kernel;
  Parameter alpha;
  Parameter beta;
  Takes takes = Takes::Floats;
  /// On the value widened to 64 bits. Without it, integers go through `real`.
  uint64_t (*integer)(uint64_t x, bool negative) = nullptr;
  /// For shape arithmetic.
  Dim (*symbolic)(const Dim&) = nullptr;
  bool gives_boolean = false;
  Traits::Rounding rounding = Traits::Rounding::Passes;
  /// For the types that `kernel` does not take.
  std::optional<kernels::ElementFunction> loop;
};

std::span<const UnaryFunction> unary_functions();

/// The table's entry for a standard node, with the node's attributes filled in. Nothing for other operators.
std::optional<UnaryFunction> unary_function_of(const NodeContext& node);

}  // namespace tercel
