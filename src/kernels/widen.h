#pragma once

#include "kernels/gemm.h"

namespace tercel::kernels {

/// Turns `count` rows of the panel at `column` into floats: (stored - zero point) * scale. `column_scales`
/// has, for each panel, its columns' scales and then their zero points. It may be null for 16-bit floats,
/// which have no zero points.
void widen_rows(WeightFormat format, const float* column_scales, std::int64_t column, const void* rows,
                std::int64_t count, float* wide);

}  // namespace tercel::kernels
