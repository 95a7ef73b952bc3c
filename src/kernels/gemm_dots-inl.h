// The GEMM kernel for `WeightFormat::Float32Columns`, whose vectors run along the depth.
#if defined(TERCEL_KERNELS_GEMM_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_GEMM_DOTS_INL_H
#undef TERCEL_KERNELS_GEMM_DOTS_INL_H
#else
#define TERCEL_KERNELS_GEMM_DOTS_INL_H
#endif

#include <cstring>

#include "kernels/gemm_loops-inl.h"
#include "kernels/lane_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

inline constexpr PanelLayout kColumnPanel{.width = 1, .row_bytes = sizeof(float)};
inline constexpr int kMostDotColumns = kTileRows * kTileVectors / kRowSums;

inline void pack_float_columns(const MatrixSource& source, const PanelLayout& /*panel*/, void* packed) {
  auto* next = static_cast<float*>(packed);
  for (int64_t column = 0; column < source.columns; ++column) {
    for (int64_t segment = 0; segment < source.segments; ++segment) {
      const int64_t first = column * source.column_stride + segment * source.segment_stride;
      for (int64_t k = 0; k < source.depth; ++k) {
        std::memcpy(next++,
                    static_cast<const char*>(source.data) + (first + k * source.depth_stride) * sizeof(float),
                    sizeof(float));
      }
    }
  }
}

/// The first `count` of `kRowSums` rows, from `row` on, against the columns from `column` on.
template <int kColumns>
void multiply_dots(const Gemm& problem, const float* const* starts, int64_t row, int64_t count,
                   int64_t column) {
  const GemmRows& a = problem.a;
  const int64_t depth = a.depth;
  const int64_t column_floats = panel_depth(problem, kColumnPanel);
  const float* b = static_cast<const float*>(problem.packed_b) + column * column_floats;
  Vec sums[kColumns][kRowSums];
  TERCEL_UNROLL for (int i = 0; i < kColumns * kRowSums; ++i) sums[i / kRowSums][i % kRowSums] = splat(0);
  const float* rows[kRowSums];
  TERCEL_UNROLL for (int r = 0; r < kRowSums; ++r) rows[r] = starts[std::min<int64_t>(r, count - 1)];
  for (int64_t segment = 0; segment < a.segments; ++segment, b += depth) {
    const int64_t offset = a.segment_offsets ? a.segment_offsets[segment] : 0;
    const auto add_products = [&](int64_t k, int64_t available) HWY_ATTR {
      Vec weights[kColumns];
      TERCEL_UNROLL for (int c = 0; c < kColumns; ++c) weights[c] =
          load_up_to(b + c * column_floats + k, available);
      TERCEL_UNROLL for (int r = 0; r < kRowSums; ++r) {
        const Vec x = load_up_to(rows[r] + offset + k, available);
        TERCEL_UNROLL for (int c = 0; c < kColumns; ++c) sums[c][r] = hn::MulAdd(x, weights[c], sums[c][r]);
      }
    };
    int64_t k = 0;
    for (; k + kLanes <= depth; k += kLanes) add_products(k, kLanes);
    if (k < depth) add_products(k, depth - k);
  }
  const Epilogue& epilogue = problem.epilogue;
  TERCEL_UNROLL for (int c = 0; c < kColumns; ++c) {
    std::array<float, kRowSums> totals;
    store_lane_sums(sums[c], totals.data());
    const float bias = epilogue.bias ? epilogue.bias[column + c] : 0;
    for (int64_t r = 0; r < count; ++r) {
      const int64_t at = (row + r) * problem.c_stride + column + c;
      static_cast<float*>(problem.c)[at] = totals[r] + bias + (epilogue.residual ? epilogue.residual[at] : 0);
    }
  }
}

inline void multiply_by_columns(const Gemm& problem, int64_t row_begin, int64_t row_end, int64_t column_begin,
                                int64_t column_end) {
  static constexpr std::array kByColumns{multiply_dots<1>, multiply_dots<2>, multiply_dots<3>,
                                         multiply_dots<kMostDotColumns>};
  std::array<const float*, 16 * kRowSums> starts;
  const int64_t columns = column_end - column_begin;
  for (int64_t first = row_begin; first < row_end; first += std::ssize(starts)) {
    const int64_t rows = std::min(std::ssize(starts), row_end - first);
    find_rows(problem.a, first, rows, starts.data());
    for (int64_t r = 0; r < rows; r += kRowSums) {
      for (int64_t column = column_begin; column < column_end; column += kMostDotColumns) {
        kByColumns[std::min<int64_t>(kMostDotColumns, column_end - column) - 1](
            problem, &starts[r], first + r, std::min<int64_t>(kRowSums, rows - r), column);
      }
    }
    if (problem.epilogue.activation.kind == Activation::Kind::Identity) continue;
    const int64_t rows_per_run = columns == problem.c_stride ? rows : 1;
    for (int64_t row = first; row < first + rows; row += rows_per_run) {
      float* run = static_cast<float*>(problem.c) + row * problem.c_stride + column_begin;
      kernels::activate(problem.epilogue.activation, run, run, rows_per_run * columns);
    }
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
