#pragma once

#include "ops/conv/conv_shape.h"

namespace tercel {

/// Positions along the last axis that one tap connects, as offsets within a channel. The window's input
/// advances by the stride, and its output by one.
struct TapRun {
  int64_t tap;
  int64_t input;
  int64_t output;
  int64_t count;
};

/// `visit` also gets the runs that are empty, since there may be very many.
void for_each_tap_run(const WindowAxes& axes, FunctionRef<void(const TapRun&)> visit);

}  // namespace tercel
