// Matrix multiplication against a packed right-hand side. Convolution is the same loop over scattered rows.
#pragma once

#include <cstdint>

#include "kernels/epilogue.h"

namespace tercel::kernels {

/// The block of the result that is held in registers. Work is best split at multiples of it.
struct GemmTile {
  std::int64_t rows;
  std::int64_t columns;
};
GemmTile gemm_tile();

/// A matrix of `segments * depth` rows and `columns` columns, at any alignment, with strides in floats.
struct MatrixSource {
  const void* data = nullptr;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::int64_t depth_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t segments = 1;
  std::int64_t segment_stride = 0;
};

/// A packed matrix is a series of panels, each one tile wide and all rows deep, padded with zeros.
std::int64_t packed_floats(const MatrixSource& source);
/// `packed` must be aligned to a cache line.
void pack_matrix(const MatrixSource& source, float* packed);

/// The left-hand side. Each row is `segments` runs of `depth` floats, which start at `segment_offsets` from
/// the row's position. Rows lie `stride` apart, or, for an image's pixels, on a grid of lines and images.
struct GemmRows {
  const float* data = nullptr;
  std::int64_t count = 0;
  std::int64_t depth = 0;
  std::int64_t stride = 0;

  std::int64_t segments = 1;
  const std::int64_t* segment_offsets = nullptr;

  /// 0 if there is no grid.
  std::int64_t rows_per_line = 0;
  std::int64_t line_stride = 0;
  std::int64_t lines_per_image = 0;
  std::int64_t image_stride = 0;

  /// From `data` to the first row, in elements.
  std::int64_t offset = 0;
};

struct Gemm {
  GemmRows a;
  const float* packed_b = nullptr;
  std::int64_t columns = 0;
  float* c = nullptr;
  std::int64_t c_stride = 0;
  /// The residual has the stride of `c`, and may be `c` itself.
  Epilogue epilogue;
  /// The depth of the packed matrix, if the product takes only some of its rows.
  std::int64_t packed_depth = 0;
};

/// Computes part of the result. `column_begin` must be a multiple of the tile's width.
void gemm(const Gemm& problem, std::int64_t row_begin, std::int64_t row_end, std::int64_t column_begin,
          std::int64_t column_end);

}  // namespace tercel::kernels
