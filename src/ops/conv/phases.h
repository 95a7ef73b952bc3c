// The outputs of a transposed convolution whose positions leave the same remainder by the stride are reached
// by the same taps. Each such phase is an ordinary convolution of the input, so no zeros are multiplied.
#pragma once

#include <vector>

#include "ops/common/window.h"

namespace tercel {

/// The taps of one axis that reach the uncropped positions `remainder`, `remainder + stride`, and so on.
std::vector<int64_t> taps_of_phase(const WindowAxis& axis, int64_t remainder);

/// One phase along one axis, for known sizes. Its output `j` reads the input at `j + reaches[tap]`.
struct AxisPhase {
  /// `axis` is the convolution being transposed, so its `input` is our output.
  AxisPhase(const WindowAxis& axis, int64_t remainder);

  int64_t first_output = 0;
  int64_t outputs = 0;
  std::vector<int64_t> reaches;
};

/// The input along one axis, padded so that no phase reads outside it.
WindowAxis padded_input_axis(const WindowAxis& axis);

}  // namespace tercel
