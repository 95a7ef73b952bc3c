add_executable(gemm_peak gemm_peak.cpp)
tercel_configure_target(gemm_peak)
target_include_directories(gemm_peak PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gemm_peak PRIVATE tercel fmt::fmt hwy::hwy)

# The peak is built as the kernels are, for the same instruction sets.
get_source_file_property(kernel_definitions ${PROJECT_SOURCE_DIR}/src/kernels/gemm.cpp
  TARGET_DIRECTORY tercel COMPILE_DEFINITIONS)
target_compile_definitions(gemm_peak PRIVATE ${kernel_definitions})
target_compile_options(gemm_peak PRIVATE -O2)
set_target_properties(gemm_peak PROPERTIES UNITY_BUILD OFF)
