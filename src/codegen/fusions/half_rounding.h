#pragma once

#include "ops/step_spec.h"

namespace tercel {

/// Floats that are rounded to float16 or bfloat16, and stay floats.
struct HalfRoundingSpec {
  DataType type;

  static std::string_view name() { return "HalfRounding"; }
  static std::string_view familiar_type() { return "Cast"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const HalfRoundingSpec&) const = default;
};

}  // namespace tercel
