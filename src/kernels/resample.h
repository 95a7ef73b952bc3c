// Weighted sums of 8-bit pixels, for resizing a picture along one axis.
#pragma once

#include <cstdint>
#include <span>

namespace tercel::kernels {

/// The weights are fixed point. Of 32 bits, a level takes 8, and a sum that overshoots or is negative 2 more.
inline constexpr int kResampleBits = 22;
/// These kernels may read and write this many bytes past the end of a picture.
inline constexpr std::int64_t kResampleOverrun = 64;

/// What makes one new position: the source positions from `first` on, one for each weight.
struct ResampleTaps {
  std::int64_t first;
  std::span<const std::int32_t> weights;
};

/// Makes a pixel of each row for each of `taps`. A pixel has 1 or 3 `channels`, and a row of `x` has
/// `row_size` bytes.
void resample_across(const std::uint8_t* x, std::int64_t rows, std::int64_t row_size, std::int64_t channels,
                     std::span<const ResampleTaps> taps, std::uint8_t* y);

/// Makes a row for each of `taps`. `x` has the rows from `top` on.
void resample_down(const std::uint8_t* x, std::int64_t top, std::int64_t row_size,
                   std::span<const ResampleTaps> taps, std::uint8_t* y);

}  // namespace tercel::kernels
