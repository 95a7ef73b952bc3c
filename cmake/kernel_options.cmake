# The compiler's options for src/kernels, and for the arithmetic of the library tercel. Paths are from src.

# Kernels are built for AVX-512, AVX2, SSE4 and NEON, and for no SIMD at all. The other targets add little but
# size, or have vectors that cannot be array elements. Each source includes itself once per target, which rules
# out a unity build, and is too slow to test unoptimised.
set(simd_targets "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  # Every such CPU has NEON, so there is nothing to choose. With a way to ask the CPU, Highway 1.0.3 would
  # compile for AES too, which the kernels do not use and a Raspberry Pi 4 lacks.
  set(simd_targets HWY_COMPILE_ONLY_STATIC TOOLCHAIN_MISS_SYS_AUXV_H
                   "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE_256|HWY_SVE2|HWY_SVE2_128)")
  # Fused at the compiler's whim, a * b + c would round otherwise than on x86, and could change which pixel
  # or bin an operator takes. The kernels ask for fused operations by name.
  target_compile_options(tercel PRIVATE -ffp-contract=off)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(tercel PRIVATE -Wno-psabi) # Notes on how GCC 9 passed some arguments.
  endif()
endif()
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS -O2
  COMPILE_DEFINITIONS "${simd_targets}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  # A run spends little time outside the kernels, and less inlining makes that code a quarter smaller. The kernels
  # get -O2's own inlining back.
  target_compile_options(tercel PRIVATE -fno-inline-functions -fno-partial-inlining -fno-optimize-strlen
    -freorder-blocks-algorithm=simple -fno-reorder-blocks-and-partition -fno-align-jumps -fno-align-functions
    --param=max-inline-insns-single=6 --param=early-inlining-insns=4)
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -finline-functions -fpartial-inlining
    -freorder-blocks-algorithm=stc --param=max-inline-insns-single=70 --param=early-inlining-insns=6)
endif()
# On a core that another thread shares, an inner loop that starts on a cache line is up to a tenth faster.
set_property(SOURCE kernels/gemm.cpp kernels/winograd.cpp APPEND PROPERTY COMPILE_OPTIONS -falign-loops=64)
# These are plain loops, which the compiler vectorises where a pragma says so.
set_property(SOURCE kernels/axis_loops.cpp kernels/conversion_loops.cpp kernels/element_loops.cpp
  kernels/twister.cpp kernels/typed_product.cpp APPEND PROPERTY
  COMPILE_OPTIONS -fopenmp-simd -fno-trapping-math $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  # It does that for any x86-64, with vectors as wide as SSE4's.
  string(REPLACE "HWY_SSE4|" "" without_sse4 "${simd_targets}")
  set_property(SOURCE kernels/conversion_loops.cpp kernels/element_loops.cpp kernels/twister.cpp
    kernels/typed_product.cpp PROPERTY COMPILE_DEFINITIONS "${without_sse4}")
endif()
set_property(SOURCE kernels/typed_product.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
# The integer kernels round each product and sum of floats as the plain operators do.
file(GLOB integer_kernel_sources CONFIGURE_DEPENDS kernels/int8/*.cpp)
set_property(SOURCE ${integer_kernel_sources} APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=off)
# Where this processor lacks a form of VNNI, a build with tests runs those kernels through SIMDe.
if(TERCEL_BUILD_TESTS AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND EXISTS /proc/cpuinfo)
  file(READ /proc/cpuinfo cpu_info)
  if(TERCEL_EMULATE_VNNI OR NOT cpu_info MATCHES "avx(512)?_vnni")
    set(emulated_bits 512)
  elseif(NOT cpu_info MATCHES "avx_vnni")
    set(emulated_bits 256)
  endif()
  if(emulated_bits)
    tercel_require_header(simde simde/x86/avx512/dpbusd.h libsimde-dev)
    target_sources(tercel PRIVATE ${PROJECT_SOURCE_DIR}/tests/hooks/emulated_vnni.cpp)
    # The instructions' sums wrap around, which Winograd's method relies on. SIMDe adds signed integers.
    set_property(SOURCE ${PROJECT_SOURCE_DIR}/tests/hooks/emulated_vnni.cpp PROPERTY COMPILE_OPTIONS -fwrapv)
    target_link_libraries(tercel PRIVATE $<BUILD_INTERFACE:simde>)
    set_property(SOURCE kernels/target.cpp kernels/peak.cpp ${integer_kernel_sources} APPEND PROPERTY
      COMPILE_DEFINITIONS TERCEL_EMULATE_VNNI=${emulated_bits})
  endif()
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  # On x86, GCC interleaves independent chains of instructions only when asked to.
  set_property(SOURCE kernels/activation.cpp APPEND PROPERTY COMPILE_OPTIONS -fschedule-insns)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # On Arm it does so unasked, loads too far ahead, and then has to move sums between registers.
  set_property(SOURCE kernels/gemm.cpp kernels/int8/gemm.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns)
endif()
if(CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize=address")
  # These checks keep a tile's sums out of registers, and make a kernel several times as large and as slow to
  # compile. ASan still checks each access.
  set_property(SOURCE ${kernel_sources} APPEND PROPERTY COMPILE_OPTIONS
    -fno-sanitize-address-use-after-scope -fno-sanitize=object-size,pointer-overflow)
endif()
