#pragma once

namespace tercel {

/// Instructions for 8-bit integers that Highway's targets do not tell apart.
struct CpuFeatures {
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_vbmi = false;
  bool dotprod = false;
  bool i8mm = false;
};

/// The x86 features count only together with Highway's AVX2 or AVX-512, which checks that the system saves
/// those registers.
CpuFeatures detect_cpu_features();

}  // namespace tercel
