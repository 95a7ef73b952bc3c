#include "ops/conv/phases.h"

#include <algorithm>
#include <numeric>

namespace tercel {

std::vector<int64_t> taps_of_phase(const WindowAxis& axis, int64_t remainder) {
  // The remainders repeat, and none occurs twice in a period.
  const int64_t period = axis.stride / std::gcd(axis.stride, axis.dilation);
  std::vector<int64_t> taps;
  for (int64_t first = 0; first < std::min(period, axis.kernel); ++first) {
    if (first * axis.dilation % axis.stride != remainder) continue;
    for (int64_t k = first; k < axis.kernel; k += period) taps.push_back(k);
  }
  return taps;
}

AxisPhase::AxisPhase(const WindowAxis& axis, int64_t remainder)
    : first_output(((remainder - axis.pad_begin) % axis.stride + axis.stride) % axis.stride),
      outputs(std::max<int64_t>(ceil_div(axis.input - first_output, axis.stride), 0)) {
  for (const int64_t k : taps_of_phase(axis, remainder))
    reaches.push_back((first_output + axis.pad_begin - k * axis.dilation) / axis.stride);
}

WindowAxis padded_input_axis(const WindowAxis& axis) {
  WindowAxis padded{.input = axis.output};
  for (int64_t remainder = 0; remainder < axis.stride; ++remainder) {
    const AxisPhase phase(axis, remainder);
    for (const int64_t reach : phase.reaches) {
      padded.pad_begin = std::max(padded.pad_begin, -reach);
      padded.pad_end = std::max(padded.pad_end, phase.outputs + reach - padded.input);
    }
  }
  return padded;
}

}  // namespace tercel
