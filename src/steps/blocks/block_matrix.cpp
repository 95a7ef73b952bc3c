#include "steps/blocks/block_matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "kernels/gemm.h"
#include "kernels/half.h"

namespace tercel {
namespace {

using kernels::NumberFormat;

kernels::HalfFormat half_format_of(NumberFormat format) {
  return format == NumberFormat::Float16 ? kernels::HalfFormat::Float16 : kernels::HalfFormat::BFloat16;
}

/// Most models are trained in 16 bits, and their scales are still such numbers.
NumberFormat narrowest_exact_format(const std::vector<float>& numbers) {
  if (!std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }))
    return NumberFormat::Float32;
  std::vector<uint16_t> halves(numbers.size());
  std::vector<float> rounded(numbers.size());
  for (const NumberFormat format : {NumberFormat::BFloat16, NumberFormat::Float16}) {
    kernels::round_to_halves(half_format_of(format), numbers.data(), halves.data(), std::ssize(numbers));
    kernels::widen_halves(half_format_of(format), halves.data(), rounded.data(), std::ssize(numbers));
    if (rounded == numbers) return format;
  }
  return NumberFormat::Float32;
}

float read_block_number(NumberFormat format, const uint8_t* numbers, int64_t lane) {
  float number = 0;
  if (format == NumberFormat::Float32) {
    std::memcpy(&number, numbers + 4 * lane, sizeof(number));
  } else {
    kernels::widen_halves(half_format_of(format), numbers + 2 * lane, &number, 1);
  }
  return number;
}

/// Writes `count` numbers, `stride` bytes apart.
void scatter_block_numbers(NumberFormat format, const float* numbers, int64_t count, uint8_t* to,
                           int64_t stride) {
  if (format == NumberFormat::Float32) {
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * stride, numbers + i, sizeof(float));
    return;
  }
  std::array<uint16_t, 256> halves;
  for (int64_t first = 0; first < count && format != NumberFormat::None; first += halves.size()) {
    const int64_t part = std::min(count - first, std::ssize(halves));
    kernels::round_to_halves(half_format_of(format), numbers + first, halves.data(), part);
    for (int64_t i = 0; i < part; ++i) std::memcpy(to + (first + i) * stride, &halves[i], sizeof(uint16_t));
  }
}

/// A model's weights, as unsigned numbers and column by column.
class BlockSource {
 public:
  BlockSource(const BlockLayout& layout, const Tensor& weights)
      : layout_(layout),
        weights_(weights),
        offset_(type_class(weights.type()) == TypeClass::Signed ? 1 << (layout.bits - 1) : 0),
        column_(layout.blocks() * layout.block * layout.bits / 8) {}

  /// Scales, or zero points that are not packed, as [columns, blocks].
  std::vector<float> by_column(const Tensor& numbers) const {
    std::vector<float> stored = to_vector<float>(numbers);
    if (layout_.storage != BlockLayout::Storage::ByRow) return stored;
    std::vector<float> result(stored.size());
    for (int64_t i = 0; i < std::ssize(stored); ++i)
      result[i % layout_.columns * layout_.blocks() + i / layout_.columns] = stored[i];
    return result;
  }

  /// One for each block, or a single one if all are equal.
  std::vector<float> zero_points(const Tensor* stored) const {
    if (!stored) return {static_cast<float>(is_packed() ? 1 << (layout_.bits - 1) : offset_)};
    std::vector<float> result =
        is_packed() && is_integer(stored->type()) ? unpacked(*stored) : by_column(*stored);
    for (float& each : result) each += static_cast<float>(offset_);
    if (std::ranges::count(result, result.front()) == std::ssize(result)) result.resize(1);
    return result;
  }

  /// Packed, and padded to whole blocks. It lasts until the next call.
  const uint8_t* column(int64_t number) {
    const auto* bytes = static_cast<const uint8_t*>(weights_.data());
    if (is_packed()) {
      const int64_t length = weights_.size() / layout_.columns;
      std::copy_n(bytes + number * length, length, column_.begin());
      return column_.data();
    }
    const bool is_by_row = layout_.storage == BlockLayout::Storage::ByRow;
    const int64_t bits = layout_.bits;
    std::ranges::fill(column_, 0);
    for (int64_t k = 0; k < layout_.depth; ++k) {
      const int stored = bytes[is_by_row ? k * layout_.columns + number : number * layout_.depth + k];
      column_[k * bits / 8] |= ((stored + offset_) & ((1 << bits) - 1)) << (k * bits % 8);
    }
    return column_.data();
  }

 private:
  bool is_packed() const { return layout_.storage == BlockLayout::Storage::Packed; }

  std::vector<float> unpacked(const Tensor& stored) const {
    const int64_t blocks = layout_.blocks();
    const int64_t length = stored.size() / layout_.columns;
    std::vector<float> result(layout_.columns * blocks);
    for (int64_t i = 0; i < std::ssize(result); ++i) {
      const uint8_t* bytes = static_cast<const uint8_t*>(stored.data()) + i / blocks * length;
      result[i] = static_cast<float>(packed_number(bytes, i % blocks, layout_.bits));
    }
    return result;
  }

  const BlockLayout& layout_;
  const Tensor& weights_;
  /// What makes a signed weight unsigned.
  int offset_;
  std::vector<uint8_t> column_;
};

}  // namespace

BlockMatrix::BlockMatrix(const BlockLayout& layout, const Tensor& weights, const Tensor& scales,
                         const Tensor* zero_points) {
  BlockSource source(layout, weights);
  const std::vector<float> factors = source.by_column(scales);
  const std::vector<float> zeros = source.zero_points(zero_points);
  format_ = {.bits = layout.bits,
             .block = layout.block,
             .depth = layout.depth,
             .columns = layout.columns,
             .lanes = kernels::block_panel_lanes(),
             .scales = narrowest_exact_format(factors),
             .zero_points = zeros.size() == 1 ? NumberFormat::None : narrowest_exact_format(zeros),
             .common_zero_point = zeros.front()};
  const int64_t columns = round_up(layout.columns, kernels::kStripColumns);
  panels_ = LastingBuffer(checked_mul(columns / format_.lanes, format_.panel_bytes()));
  for (int64_t first = 0; first < columns; first += format_.lanes) {
    if (first + format_.lanes > layout.columns) std::fill_n(panel_of(first), format_.panel_bytes(), 0);
    for (int64_t column = first; column < std::min(first + format_.lanes, layout.columns); ++column) {
      const int64_t at = column * layout.blocks();
      pack_column(column, source.column(column), &factors[at], &zeros[zeros.size() == 1 ? 0 : at]);
    }
    kernels::reorder_words(format_, panel_of(first));
  }
}

void BlockMatrix::pack_column(int64_t column, const uint8_t* weights, const float* scales,
                              const float* zero_points) {
  const kernels::BlockFormat f = format_;
  const int64_t lane = column % f.lanes;
  const int64_t blocks = f.blocks();
  uint8_t* panel = panel_of(column);
  scatter_block_numbers(f.scales, scales, blocks, panel + lane * number_bytes(f.scales), f.block_bytes());
  scatter_block_numbers(f.zero_points, zero_points, blocks,
                        panel + f.zero_points_offset() + lane * number_bytes(f.zero_points), f.block_bytes());
  for (int64_t block = 0; block < blocks; ++block) {
    uint8_t* words = panel + block * f.block_bytes() + f.words_offset() + 4 * lane;
    for (int64_t i = 0; i < f.block * f.bits / 32; ++i, weights += 4)
      std::memcpy(words + 4 * f.lanes * i, weights, 4);
  }
}

void BlockMatrix::copy_column(int64_t column, float* y) const {
  const kernels::BlockFormat f = format_;
  const int64_t lane = column % f.lanes;
  const int64_t in_word = 32 / f.bits;
  const uint8_t* block = panel_of(column);
  for (int64_t first = 0; first < f.depth; first += f.block, block += f.block_bytes()) {
    const float scale = read_block_number(f.scales, block, lane);
    const float zero_point = f.zero_points == NumberFormat::None
                                 ? f.common_zero_point
                                 : read_block_number(f.zero_points, block + f.zero_points_offset(), lane);
    const int64_t end = std::min(first + f.block, f.depth);
    const uint8_t* words = block + f.words_offset() + 4 * lane;
    for (int64_t k = first; k < end; k += in_word, words += 4 * f.lanes) {
      uint32_t word = 0;
      std::memcpy(&word, words, sizeof(word));
      for (int64_t i = 0; i < std::min(in_word, end - k); ++i) {
        const uint32_t stored = (word >> kernels::shift_in_word(f.bits, i)) & ((1U << f.bits) - 1);
        y[k + i] = (static_cast<float>(stored) - zero_point) * scale;
      }
    }
  }
}

void BlockMatrix::share_strips(const kernels::BlockProduct& product, WatchedPool& pool) const {
  // Fetching a weight takes as long as using it for this many rows.
  constexpr int64_t kFetchCost = 2;
  pool.parallel_for(
      ceil_div(format_.columns, kernels::kStripColumns),
      kernels::kStripColumns * format_.depth * (product.rows + kFetchCost),
      [&](int64_t begin, int64_t end, int /*thread*/) { kernels::multiply_blocks(product, begin, end); });
}

void BlockMatrix::multiply(const float* a, int64_t rows, bool in_bytes, const kernels::Epilogue& epilogue,
                           float* c, RunContext& run) const {
  using kernels::kBlockRows;
  const uint8_t* panels = panels_.as<uint8_t>();
  if (!in_bytes) {
    if (rows > 1) return multiply_widened(a, rows, epilogue, c, run);
    const std::span<float> row = run.scratch<float>(padded_depth());
    std::fill(std::copy_n(a, format_.depth, row.begin()), row.end(), 0.0F);
    return share_strips({format_, panels, 1, nullptr, row.data(), c, epilogue}, run.pool());
  }
  // Each strip reads all the quantised rows again, so they should stay in the cache.
  const int64_t most_rows = std::min<int64_t>(rows, 8 * kBlockRows);
  kernels::QuantizedGroup* groups = run.scratch<kernels::QuantizedGroup>(most_rows * format_.groups()).data();
  for (int64_t first = 0; first < rows; first += most_rows) {
    const int64_t count = std::min(most_rows, rows - first);
    run.check_watches();
    run.pool().parallel_for(
        ceil_div(count, kBlockRows), 32 * kBlockRows * format_.depth,
        [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t row = begin * kBlockRows; row < end * kBlockRows; row += kBlockRows) {
            kernels::quantize_groups(format_, a + (first + row) * format_.depth,
                                     std::min(kBlockRows, count - row), groups + row * format_.groups());
          }
        });
    kernels::Epilogue rest = epilogue;
    if (rest.residual) rest.residual += first * format_.columns;
    share_strips({format_, panels, count, groups, nullptr, c + first * format_.columns, rest}, run.pool());
  }
}

void BlockMatrix::multiply_widened(const float* a, int64_t rows, const kernels::Epilogue& epilogue, float* c,
                                   RunContext& run) const {
  const int64_t width = kernels::gemm_tile().columns;
  const int64_t floats = width * padded_depth();
  float* memory = run.scratch<float>(checked_mul(floats, run.pool().threads())).data();
  const auto multiply_panels = [&](int64_t begin, int64_t end, int thread) {
    float* wide = memory + thread * floats;
    for (int64_t column = begin * width; column < end * width; column += width) {
      kernels::widen_blocks(format_, panels_.as<uint8_t>(), column, wide);
      kernels::Gemm part{.a = {a, rows, format_.depth, format_.depth},
                         .packed_b = wide,
                         .columns = std::min(width, format_.columns - column),
                         .c = c + column,
                         .c_stride = format_.columns,
                         .epilogue = epilogue};
      part.epilogue.bias += column;
      if (epilogue.residual) part.epilogue.residual += column;
      kernels::gemm(part, 0, rows, 0, part.columns);
    }
  };
  run.pool().parallel_for(ceil_div(format_.columns, width), 2 * floats * (rows + 4), multiply_panels);
}

}  // namespace tercel
