// The library has this only in a build with tests, on a processor that lacks a form of VNNI.
#include "kernels/int8/emulated_vnni.h"

#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

namespace tercel::kernels {
namespace {

template <auto kInstruction>
void emulate(void* sums, const void* a, const void* b, std::int64_t lanes) {
  for (std::int64_t at = 0; at < 4 * lanes; at += 16) {
    const auto part = [&](const void* vector) {
      return simde_mm_loadu_si128(static_cast<const char*>(vector) + at);
    };
    simde_mm_storeu_si128(static_cast<char*>(sums) + at, kInstruction(part(sums), part(a), part(b)));
  }
}

}  // namespace

void emulate_vpdpbusd(void* sums, const void* inputs, const void* weights, std::int64_t lanes) {
  emulate<simde_mm_dpbusd_epi32>(sums, inputs, weights, lanes);
}

void emulate_vpdpwssd(void* sums, const void* a, const void* b, std::int64_t lanes) {
  emulate<simde_mm_dpwssd_epi32>(sums, a, b, lanes);
}

}  // namespace tercel::kernels
