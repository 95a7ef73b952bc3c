#include "kernels/int8/emulated_vnni.h"

#ifdef TERCEL_EMULATE_VNNI

#include <simde/x86/avx512/dpbusd.h>

namespace tercel::kernels {

void emulate_vpdpbusd(void* sums, const void* inputs, const void* weights, std::int64_t lanes) {
  for (std::int64_t at = 0; at < 4 * lanes; at += 16) {
    const auto part = [&](const void* vector) {
      return simde_mm_loadu_si128(static_cast<const char*>(vector) + at);
    };
    simde_mm_storeu_si128(static_cast<char*>(sums) + at,
                          simde_mm_dpbusd_epi32(part(sums), part(inputs), part(weights)));
  }
}

}  // namespace tercel::kernels

#endif
