// For tests on a processor that lacks a form of VNNI: SIMDe stands in for its instruction.
// TERCEL_EMULATE_VNNI is the sum of the lane counts, 8 and 16, of the forms that are emulated.
#pragma once

#include <cstdint>

namespace tercel::kernels {

void emulate_vpdpbusd(void* sums, const void* inputs, const void* weights, std::int64_t lanes);

}  // namespace tercel::kernels
