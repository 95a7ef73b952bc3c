#include "ops/common/packed_matrix.h"

#include <algorithm>
#include "base/work.h"
#include "ops/common/lanes.h"

namespace tercel {
namespace {

/// About five microseconds. The inputs and results of a shorter product take longer to move between cores
/// than sharing saves, and shorter pieces than this lose more at their edges than they gain in balance.
constexpr double kWorthwhileCost = 450'000;

/// For one element of the result, in the operations of a float product that takes as long.
int64_t cost_of_sum(const kernels::Gemm& problem) {
  constexpr int64_t kRequantization = 16;
  const int64_t depth = problem.a.segments * problem.a.depth;
  return problem.format == kernels::WeightFormat::Int8 ? depth / 2 + kRequantization : 2 * depth;
}

bool is_worth_sharing(const kernels::Gemm& problem) {
  // Fewer rows are bound by loading the weights, and take as long as this many.
  constexpr int64_t kFewestRows = 3;
  return work_of(cost_of_sum(problem), problem.columns, std::max(problem.a.count, kFewestRows)) >=
         kWorthwhileCost;
}

/// Calls `multiply` with ranges of `count` panels or tiles, each of which takes `cost` operations.
void share_product(WatchedPool& pool, int64_t count, int64_t cost,
                   FunctionRef<void(int64_t, int64_t)> multiply) {
  constexpr double kMostPiecesPerThread = 4;
  const double worth = static_cast<double>(count) * static_cast<double>(cost) / kWorthwhileCost;
  if (count == 0) return;
  const auto per_thread = static_cast<int64_t>(std::clamp(worth / pool.threads(), 1.0, kMostPiecesPerThread));
  const int64_t pieces = std::min(count, per_thread * pool.threads());
  pool.parallel_for(pieces, count / pieces * cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    multiply(count * begin / pieces, count * end / pieces);
  });
}

double operations_of(const kernels::Gemm& problem) {
  return work_of(2, problem.a.count, problem.a.segments, problem.a.depth, busy_lanes(problem.columns));
}

/// In many blocks of rows, between which the run can be stopped.
[[gnu::noinline]] void multiply_in_blocks(const kernels::Gemm& problem, WatchedPool& pool) {
  const int64_t rows = problem.a.count;
  const int64_t block =
      std::min(32 * kernels::gemm_tile(problem.format).rows, ceil_div(rows, pool.threads()));
  const int64_t cost = 2 * block * problem.a.segments * problem.a.depth * busy_lanes(problem.columns);
  pool.parallel_for(ceil_div(rows, block), cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    kernels::gemm(problem, begin * block, std::min(end * block, rows), 0, problem.columns);
  });
}

[[gnu::noinline]] void multiply_in_shares(const kernels::Gemm& problem, WatchedPool& pool) {
  const int64_t rows = problem.a.count;
  // Each piece reads all of the side that is not split, so that should be the smaller one.
  const kernels::GemmTile tile = kernels::gemm_tile(problem.format);
  const int64_t operations = cost_of_sum(problem);
  const int64_t panels = ceil_div(problem.columns, tile.columns);
  if (problem.columns * problem.a.segments >= rows && panels >= pool.threads()) {
    // A few rows are bound by loading the weights, not by arithmetic.
    const int64_t cost = operations * tile.columns * std::max(rows, tile.rows / 2);
    share_product(pool, panels, cost, [&](int64_t begin, int64_t end) {
      kernels::gemm(problem, 0, rows, begin * tile.columns, std::min(end * tile.columns, problem.columns));
    });
  } else {
    const int64_t cost = operations * tile.rows * problem.columns;
    share_product(pool, ceil_div(rows, tile.rows), cost, [&](int64_t begin, int64_t end) {
      kernels::gemm(problem, begin * tile.rows, std::min(end * tile.rows, rows), 0, problem.columns);
    });
  }
}

}  // namespace

bool is_long_product(double operations) {
  constexpr double kKernelSpeedUp = 32;
  return is_long_work(operations / kKernelSpeedUp);
}

[[gnu::flatten]] void parallel_gemm(const kernels::Gemm& problem, WatchedPool& pool) {
  const int64_t rows = problem.a.count;
  if (rows == 0) return;
  if (is_long_product(operations_of(problem))) return multiply_in_blocks(problem, pool);
  if (pool.threads() > 1 && is_worth_sharing(problem)) return multiply_in_shares(problem, pool);
  kernels::gemm(problem, 0, rows, 0, problem.columns);
}

void parallel_gemms(int64_t count, FunctionRef<kernels::Gemm(int64_t)> problem_of, WatchedPool& pool) {
  if (count < 2 * int64_t{pool.threads()} || is_long_product(operations_of(problem_of(0)))) {
    for (int64_t i = 0; i < count; ++i) parallel_gemm(problem_of(i), pool);
    return;
  }
  const kernels::Gemm first = problem_of(0);
  const int64_t cost = first.a.count * first.columns * cost_of_sum(first);
  pool.parallel_for(count, cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) {
      const kernels::Gemm problem = problem_of(i);
      if (problem.a.count > 0) kernels::gemm(problem, 0, problem.a.count, 0, problem.columns);
    }
  });
}

PackedMatrix::PackedMatrix(const kernels::MatrixSource& source, kernels::WeightFormat format)
    : format_(format),
      depth_(source.segments * source.depth),
      columns_(source.columns),
      panels_(kernels::gemm_kernel(format).packed_bytes(source)) {
  const kernels::GemmKernel& kernel = kernels::gemm_kernel(format);
  kernel.pack(source, kernel.panel, panels_.data());
}

void PackedMatrix::scale_columns(std::span<const float> scales, std::span<const int32_t> zero_points) {
  const int64_t width = kernels::gemm_tile(format_).columns;
  column_scales_.assign(2 * round_up(columns_, width), 0);
  for (int64_t i = 0; i < columns_; ++i) {
    const int64_t at = i / width * 2 * width + i % width;
    column_scales_[at] = scales[i];
    column_scales_[at + width] = static_cast<float>(zero_points[i]);
  }
}

void PackedMatrix::copy_column(int64_t column, void* y) const {
  const kernels::PanelLayout& panel = kernels::gemm_kernel(format_).panel;
  const int64_t size = panel.row_bytes / panel.width;
  const std::byte* first = panels_.data() + column / panel.width * panel.bytes(panel.rows(1, depth_)) +
                           column % panel.width * size;
  for (int64_t k = 0; k < depth_; ++k)
    std::copy_n(first + k * panel.row_bytes, size, static_cast<std::byte*>(y) + k * size);
}

kernels::MatrixSource matrix_in_rows(const void* data, int64_t depth, int64_t columns, bool transposed) {
  return {.data = data,
          .depth = depth,
          .columns = columns,
          .depth_stride = transposed ? 1 : columns,
          .column_stride = transposed ? depth : 1};
}

}  // namespace tercel
