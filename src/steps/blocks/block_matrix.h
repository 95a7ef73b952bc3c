#pragma once

#include "base/lasting_buffer.h"
#include "kernels/int8/blocks.h"
#include "ops/quantize/stored_blocks.h"
#include "ops/run_context.h"

namespace tercel {

/// Weights in blocks, laid out once for the kernels. They stay as narrow as they are stored.
class BlockMatrix {
 public:
  /// `zero_points` may be null.
  BlockMatrix(const BlockLayout& layout, const Tensor& weights, const Tensor& scales,
              const Tensor* zero_points);

  /// c[rows, columns] = epilogue(a[rows, depth] * this). If `in_bytes`, `a` is first quantised in groups.
  void multiply(const float* a, int64_t rows, bool in_bytes, const kernels::Epilogue& epilogue, float* c,
                RunContext& run) const;

  /// Writes the real weights of one column.
  void copy_column(int64_t column, float* y) const;

 private:
  uint8_t* panel_of(int64_t column) const {
    return panels_.as<uint8_t>() + column / format_.lanes * format_.panel_bytes();
  }
  int64_t padded_depth() const { return format_.blocks() * format_.block; }
  void pack_column(int64_t column, const uint8_t* weights, const float* scales, const float* zero_points);
  void share_strips(const kernels::BlockProduct& product, WatchedPool& pool) const;
  void multiply_widened(const float* a, int64_t rows, const kernels::Epilogue& epilogue, float* c,
                        RunContext& run) const;

  kernels::BlockFormat format_;
  LastingBuffer panels_;
};

}  // namespace tercel
