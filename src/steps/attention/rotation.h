#pragma once

#include "ops/step_spec.h"

namespace tercel {

/// x * cosines + Concat(-second half of x, first half of x) * sines, on floats. Those are its inputs. They
/// broadcast, except along the last axis.
struct RotationSpec {
  static std::string_view name() { return "Rotation"; }
  static std::string_view familiar_type() { return "RotaryEmbedding"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const RotationSpec&) const = default;
};

}  // namespace tercel
