// What the operators that normalise share.
#pragma once

#include <span>

#include "kernels/channel_norm.h"
#include "ops/operator.h"

namespace tercel {

using kernels::Moments;

/// Of the numbers at position `index` of the middle axis.
Moments moments_at(const double* x, const AxisSplit& split, int64_t index);

/// What takes a deviation from the mean to its normalised and scaled value.
double normalizing_factor(double scale, double variance, double epsilon);

/// Divides each line of the float input 0 along the middle axis by its L1 or L2 norm. Zeros stay zeros.
Task unit_norm_task(const AxisSplit& split, int64_t order);

}  // namespace tercel
