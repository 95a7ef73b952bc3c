#pragma once

#include "kernels/gemm.h"

namespace tercel::kernels {

/// The entry of `WeightFormat::Int8`, for the instruction set and the extensions in use.
const GemmKernel& int8_gemm_kernel();

/// Writes the rows of each panel as quads: [depth / 4, column, 4]. What follows the rows is left unset.
void pack_quads(const MatrixSource& source, const PanelLayout& panel, void* packed);

}  // namespace tercel::kernels
