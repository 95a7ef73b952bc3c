// A depthwise convolution of bytes. Four lines of the input are interleaved, so that each pixel of each
// channel is a quad. One dot product then takes a whole column of a filter of up to four rows.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/epilogue.h"
#include "kernels/window.h"

namespace tercel::kernels {

struct ByteFilters {
  /// Less their zero points, they are the sum of this many sets of signed bytes.
  std::int64_t sets = 0;
  /// `channels`, rounded up to a multiple of `kChannelSlack`.
  std::int64_t stride = 0;
  /// [set, group of four rows, column, stride]
  std::span<const std::int32_t> quads;
  /// By channel, as `DotSums` has them.
  std::int32_t* errors = nullptr;
  std::int32_t* totals = nullptr;
};

/// Fills in the errors and totals.
void sum_byte_filters(const ByteFilters& filters);

/// Laid out as a `Depthwise`.
struct ByteDepthwise {
  WindowAxis vertical;
  WindowAxis horizontal;
  std::int64_t channels = 0;
  const std::uint8_t* x = nullptr;
  const ByteFilters* filters = nullptr;
  void* y = nullptr;
  Epilogue epilogue;
};

/// Whole cache lines.
std::int64_t byte_depthwise_scratch(const WindowAxis& vertical, const WindowAxis& horizontal,
                                    std::int64_t channels);

/// Computes lines of the output, counted through all images.
void depthwise(const ByteDepthwise& problem, std::int64_t line_begin, std::int64_t line_end, void* scratch);

}  // namespace tercel::kernels
