// Runs the attention kernel over all heads, for every form of attention.
#pragma once

#include <span>

#include "kernels/attention.h"
#include "ops/run_context.h"

namespace tercel {

/// A matrix for each head. It has a stride for each leading axis, and then those of its rows and columns.
template <class T>
struct MatrixStack {
  T* data = nullptr;
  SmallInts strides;
};

/// The matrices are those of `kernels::AttentionHead`. Keys and values are found only through their strides,
/// so they may be the filled part of a larger cache. Heads share them along an axis whose stride is 0.
struct TiledAttention {
  /// The axes before the matrices, such as batch and heads. There is at least one.
  SmallInts leading;
  int64_t query_count = 0;
  int64_t key_count = 0;
  int64_t depth = 0;
  int64_t value_size = 0;
  kernels::ScoreRule rule;
  /// One for each position along the first leading axis, or none if each query sees all keys.
  std::span<const kernels::KeyWindow> windows;

  MatrixStack<const float> queries;
  MatrixStack<const float> keys;
  MatrixStack<const float> values;
  MatrixStack<float> output;
  /// These may be null.
  MatrixStack<const uint8_t> condition;
  MatrixStack<const float> bias;
  MatrixStack<const float> padding;
  MatrixStack<float> report;
};

/// There must be at least one head, one query and one key.
void run_tiled_attention(const TiledAttention& attention, RunContext& run);

}  // namespace tercel
