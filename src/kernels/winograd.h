// A 3x3 convolution of stride 1 by Winograd's F(4, 3): each 4x4 patch of the output takes 36 products for a
// channel and a filter, where the direct way takes 144.
//
// Transformed weights are four times as large, and reading many from memory would take longer than the
// products. So they can be transformed as they are used, a cache-sized block at a time.
#pragma once

#include <cstdint>

#include "kernels/gemm.h"
#include "kernels/window.h"

namespace tercel::kernels {

inline constexpr std::int64_t kWinogradPatch = 4;
inline constexpr std::int64_t kWinogradPoints = 36;

/// Images are channels-last. Patches are counted through all images, line by line.
struct Winograd {
  WindowAxis vertical;
  WindowAxis horizontal;
  std::int64_t channels = 0;
  std::int64_t filters = 0;
  const void* x = nullptr;
  /// As for the direct convolution: a packed matrix with a segment for each tap.
  const void* packed_weights = nullptr;
  void* y = nullptr;
  /// The bias is required. `finish_pass` is left to the caller.
  Epilogue epilogue;
  /// From `WinogradKernel::transform_weights`, or null.
  const float* transformed_weights = nullptr;
  /// Of `packed_weights`, as in a `Gemm`.
  WeightFormat format = WeightFormat::Float32;
  const float* column_scales = nullptr;
};

/// Consecutive patches, and room for their transformed inputs.
struct WinogradStrip {
  std::int64_t first = 0;
  std::int64_t patches = 0;
  float* inputs = nullptr;
};

/// The method for one element type on one instruction set. Transformed numbers are words of 32 bits, held as
/// floats.
struct WinogradKernel {
  std::int64_t word_channels;
  /// The time of the direct way's products for a word of channels, over that of one of this method's.
  double direct_cost;

  /// These are whole cache lines, and the memory must start on one.
  std::int64_t (*input_words)(std::int64_t channels, std::int64_t patches);
  std::int64_t (*work_words)(std::int64_t patches);
  std::int64_t (*weight_words)(std::int64_t channels, std::int64_t filters);

  void (*transform_weights)(const Winograd& problem, float* transformed);
  /// Fills in the inputs of some patches, counted from the start of the strip.
  void (*transform_inputs)(const Winograd& problem, const WinogradStrip& strip, std::int64_t begin,
                           std::int64_t end);
  /// Computes the strip's output for some filters, which must start at a multiple of the GEMM tile's width.
  /// Returns false if a sum is not finite: the transforms spread that to pixels which it should not reach.
  bool (*finish_strip)(const Winograd& problem, const WinogradStrip& strip, std::int64_t filter_begin,
                       std::int64_t filter_end, float* work);
};

const WinogradKernel& float_winograd_kernel();

}  // namespace tercel::kernels
