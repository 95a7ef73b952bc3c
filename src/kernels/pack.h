// Lays out the right-hand side of a GEMM in panels.
#pragma once

#include "kernels/gemm.h"

namespace tercel::kernels {

/// `GemmKernel::pack` for float32.
void pack_float_panels(const MatrixSource& source, const PanelLayout& panel, void* packed);

/// The same layout for elements of one or two bytes.
template <class Stored>
void pack_narrow_panels(const MatrixSource& source, const PanelLayout& panel, void* packed);

}  // namespace tercel::kernels
