// Winograd's F(4, 3) in whole numbers, which is exact.
//
// With the points 0, 1, -1, 2, -2 and infinity, transformed bytes fit 16 bits. The fractions of the weights'
// transform move to the output's, which then gives 576 times each sum, modulo 2^32. Nine has an inverse
// modulo 2^32, so that leaves 64 times the sum: it is known if it lies within 2^25 of 0.
#pragma once

#include "kernels/winograd.h"

namespace tercel::kernels {

/// Null if the instruction set in use would gain nothing, or if a sum of these weights could be too large.
/// Only the weights of `problem` need be set, and they must have no zero points.
const WinogradKernel* exact_winograd_kernel(const Winograd& problem);

}  // namespace tercel::kernels
