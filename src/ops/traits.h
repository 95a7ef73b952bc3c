// What rewrites may assume of an operator without knowing which one it is.
#pragma once

#include <optional>

#include "kernels/binary.h"

namespace tercel {

struct Traits {
  /// What an error in the last bits of an input does to the output.
  enum class Rounding {
    Passes,
    /// It is lost: the operator reads no values, or adds up many with rounding errors of its own.
    Hides,
    /// It can become large, because the function has a step or a pole, or its domain ends.
    Magnifies,
  };

  /// Each output element depends only on the input elements at its position, after broadcasting.
  bool elementwise = false;
  /// Each output element is a copy of an element of input 0, or of any input of a Concat. Which one does not
  /// depend on their values, so an element-wise function may as well come before as after.
  bool moves_data = false;
  Rounding rounding = Rounding::Passes;
  /// The kernel that computes it from two float inputs.
  std::optional<kernels::Binary> binary_kernel;
};

inline constexpr Traits kElementwise{.elementwise = true};
inline constexpr Traits kMovesData{.moves_data = true};
inline constexpr Traits kHidesRounding{.rounding = Traits::Rounding::Hides};
inline constexpr Traits kMagnifiesRounding{.rounding = Traits::Rounding::Magnifies};

}  // namespace tercel
