// For tests on a processor that lacks a form of VNNI: SIMDe stands in for its instruction.
// TERCEL_EMULATE_VNNI is the widest form that is emulated, in bits.
#pragma once

#include <cstdint>

namespace tercel::kernels {

void emulate_vpdpbusd(void* sums, const void* inputs, const void* weights, std::int64_t lanes);
void emulate_vpdpwssd(void* sums, const void* a, const void* b, std::int64_t lanes);

}  // namespace tercel::kernels
