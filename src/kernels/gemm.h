// Matrix multiplication against a packed right-hand side. Convolution is the same loop over scattered rows.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/epilogue.h"

namespace tercel::kernels {

/// How weights are held once packed. It also settles the element types of a product's other side and result.
enum class WeightFormat {
  Float32,
  /// These three multiply floats too. Each block is widened in the cache as it is used.
  Float16,
  BFloat16,
  Int8AsFloats,
  /// Each column is one run of floats, and each result a dot product: see `suits_dot_products`.
  Float32Columns,
  /// It multiplies unsigned bytes, and its sums are exact. `Epilogue::integers` says what becomes of them.
  Int8,
};

/// The block of the result that is held in registers. Work is best split at multiples of it.
struct GemmTile {
  std::int64_t rows;
  std::int64_t columns;
};

/// A matrix of `segments * depth` rows and `columns` columns, at any alignment, with strides in elements.
struct MatrixSource {
  const void* data = nullptr;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::int64_t depth_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t segments = 1;
  std::int64_t segment_stride = 0;
  /// A product takes this many consecutive segments as one. None of them may then need padding.
  std::int64_t joined_segments = 1;
  /// Unsigned bytes are packed as signed ones, each 128 less.
  bool is_unsigned = false;
  /// Another kernel reads the panels too, so no weight may be negated to suit this one.
  bool is_shared = false;
};

/// A packed matrix is a series of panels, each one tile wide and all rows deep, padded with zeros.
struct PanelLayout {
  /// Of what follows the rows.
  static constexpr std::int64_t kAlignment = 64;

  constexpr std::int64_t rows(std::int64_t segments, std::int64_t depth) const {
    return segments * ((depth + depth_group - 1) / depth_group * depth_group);
  }
  constexpr std::int64_t bytes(std::int64_t row_count) const {
    if (column_bytes == 0) return row_count * row_bytes;
    return (row_count * row_bytes + kAlignment - 1) / kAlignment * kAlignment + width * column_bytes;
  }

  std::int64_t width;
  /// What one row adds to a panel, with its share of anything that a group of rows has in common.
  std::int64_t row_bytes;
  /// The rows that a tile takes in one step. Each segment is padded to a multiple of it.
  std::int64_t depth_group = 1;
  /// What follows the rows for each column, such as its scale.
  std::int64_t column_bytes = 0;
};

/// The left-hand side. Each row is `segments` runs of `depth` elements, which start at `segment_offsets` from
/// the row's position. Rows lie `stride` apart, or, for an image's pixels, on a grid of lines and images. A
/// kernel reads each run to the end of its last `PanelLayout::depth_group`.
struct GemmRows {
  template <class Input>
  const Input* first() const {
    return static_cast<const Input*>(data) + offset;
  }

  const void* data = nullptr;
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

  /// From `data` to the first row. Like the strides, it counts elements, so geometry need not know their
  /// type.
  std::int64_t offset = 0;
};

struct Gemm {
  GemmRows a;
  const void* packed_b = nullptr;
  std::int64_t columns = 0;
  void* c = nullptr;
  std::int64_t c_stride = 0;
  /// The residual has the stride of `c`, and may be `c` itself.
  Epilogue epilogue;
  /// The depth of the packed matrix, if the product takes only some of its rows.
  std::int64_t packed_depth = 0;
  WeightFormat format = WeightFormat::Float32;
  /// For a format that is widened: see `widen_rows`.
  const float* column_scales = nullptr;
};

/// The rows in each panel of `packed_b`.
constexpr std::int64_t panel_depth(const Gemm& problem, const PanelLayout& panel) {
  return std::max(problem.packed_depth, panel.rows(problem.a.segments, problem.a.depth));
}

/// How to pack, tile and compute for one format on one instruction set.
struct GemmKernel {
  std::int64_t packed_bytes(const MatrixSource& source) const {
    return (source.columns + panel.width - 1) / panel.width *
           panel.bytes(panel.rows(source.segments, source.depth));
  }

  GemmTile tile;
  PanelLayout panel;
  /// `packed` must be aligned to a cache line.
  void (*pack)(const MatrixSource& source, const PanelLayout& panel, void* packed);
  void (*multiply)(const Gemm& problem, std::int64_t row_begin, std::int64_t row_end,
                   std::int64_t column_begin, std::int64_t column_end);
};

/// For the instruction set in use.
const GemmKernel& gemm_kernel(WeightFormat format);

/// Computes part of the result. `column_begin` must be a multiple of the tile's width.
inline void gemm(const Gemm& problem, std::int64_t row_begin, std::int64_t row_end, std::int64_t column_begin,
                 std::int64_t column_end) {
  gemm_kernel(problem.format).multiply(problem, row_begin, row_end, column_begin, column_end);
}

inline GemmTile gemm_tile(WeightFormat format = WeightFormat::Float32) { return gemm_kernel(format).tile; }

/// True for so few columns of floats that most of a tile would be idle.
bool suits_dot_products(const MatrixSource& source);

/// For floats that are packed during a run. Constant weights go in a `PackedMatrix`.
std::int64_t packed_floats(const MatrixSource& source);
/// `packed` must be aligned to a cache line.
void pack_matrix(const MatrixSource& source, float* packed);

}  // namespace tercel::kernels
