#include "kernels/attention.h"

#include <limits>

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kKeyBlock = 256;
constexpr float kNoScore = -std::numeric_limits<float>::infinity();

/// Where things lie in a head's working memory: first the scores of one block, then keys, then values.
struct HeadMemory {
  explicit HeadMemory(const AttentionHead& head)
      : score_stride(round_up(std::min(head.key_count, kKeyBlock), kPanelWidth)),
        value_stride(round_up(head.value_size, kPanelWidth)),
        keys(kAttentionRows * score_stride),
        values(keys + round_up(round_up(head.key_count, kPanelWidth) * head.depth, kCacheLineFloats)),
        size(values + round_up(head.key_count * value_stride, kCacheLineFloats)) {}

  int64_t score_stride;
  int64_t value_stride;
  int64_t keys;
  int64_t values;
  int64_t size;
};

struct KeyBlock {
  int64_t first;
  int64_t count;
};

KeyBlock key_block_at(const AttentionHead& head, int64_t first) {
  return {first, std::min(kKeyBlock, head.key_count - first)};
}

template <class T>
HWY_INLINE T* element_at(const StridedMatrix<T>& matrix, int64_t row, int64_t column) {
  return matrix.data + row * matrix.row_stride + column * matrix.column_stride;
}

/// Scales a row of products, and puts `fill` where the condition says.
HWY_INLINE void scale_or_fill(const AttentionHead& head, int64_t query, KeyBlock block, float* scores) {
  const ScoreRule rule = head.rule;
  const uint8_t* condition = element_at(head.condition, query, block.first);
  const int64_t step = head.condition.column_stride;
  const Vec if_true = hn::VecFromMask(kFloats, hn::FirstN(kFloats, rule.fills_where ? kLanes : 0));
  int64_t i = 0;
  for (; step == 1 && i + kLanes <= block.count; i += kLanes) {
    const auto flags = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), condition + i));
    const Vec is_false = hn::VecFromMask(kFloats, hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kInts))));
    const auto fills = hn::MaskFromVec(hn::Xor(is_false, if_true));
    store(hn::IfThenElse(fills, splat(rule.fill), hn::Mul(load(scores + i), splat(rule.scale))), scores + i);
  }
  for (; i < block.count; ++i)
    scores[i] = (condition[i * step] != 0) == rule.fills_where ? rule.fill : scores[i] * rule.scale;
}

/// Replaces each score by `finish(score, position, how many are left)` and pads the row to whole vectors.
/// Returns the largest, which may miss a NaN: that still reaches the result through the sum.
template <class Finish>
HWY_INLINE float finish_each_score(float* scores, int64_t count, Finish finish) {
  Vec even = splat(kNoScore);
  Vec odd = even;
  const auto keep = [&](Vec score, int64_t i, Vec& largest) HWY_ATTR {
    store(score, scores + i);
    largest = hn::Max(largest, score);
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    keep(finish(load(scores + i), i, kLanes), i, even);
    keep(finish(load(scores + i + kLanes), i + kLanes, kLanes), i + kLanes, odd);
  }
  for (; i < count; i += kLanes) {
    const Vec score = finish(load(scores + i), i, count - i);
    keep(hn::IfThenElse(hn::FirstN(kFloats, std::min(count - i, kLanes)), score, splat(kNoScore)), i, even);
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
}

/// Turns a row of products into scores, and returns the largest.
HWY_INLINE float finish_scores(const AttentionHead& head, int64_t query, KeyBlock block, float* scores) {
  if (head.condition.data) scale_or_fill(head, query, block, scores);
  const Vec scale = splat(head.condition.data ? 1 : head.rule.scale);
  const float* bias = head.bias.data ? element_at(head.bias, query, block.first) : nullptr;
  if (bias && head.bias.column_stride == 1) {
    return finish_each_score(scores, block.count, [&](Vec product, int64_t i, int64_t left) HWY_ATTR {
      return hn::MulAdd(product, scale, load_up_to(bias + i, left));
    });
  }
  const Vec shift = splat(bias ? *bias : 0);
  return finish_each_score(scores, block.count, [&](Vec product, int64_t /*i*/, int64_t /*left*/) HWY_ATTR {
    return hn::MulAdd(product, scale, shift);
  });
}

/// Replaces a padded row of scores by e^(score - largest), and returns their sum.
HWY_INLINE float weigh_scores(float* scores, int64_t count, float largest) {
  Vec sum = splat(0);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec weight = exp_of_nonpositive(hn::Sub(load(scores + i), splat(largest)));
    store(weight, scores + i);
    sum = hn::Add(sum, weight);
  }
  return sum_of_lanes(sum);
}

HWY_INLINE void scale_output_row(const AttentionHead& head, int64_t query, Vec factor) {
  float* row = element_at(head.output, query, 0);
  const int64_t size = head.value_size;
  for (int64_t i = 0; i < size; i += kLanes)
    store_up_to(hn::Mul(load_up_to(row + i, size - i), factor), row + i, size - i);
}

/// Some queries on their way through the blocks of keys. Weights are relative to the largest score so far, so
/// what has been summed shrinks whenever that grows.
class QueryBlock {
 public:
  QueryBlock(const AttentionHead& head, float* memory, int64_t first, int64_t rows)
      : head_(head), layout_(head), memory_(memory), first_(first), rows_(rows) {
    // Not -inf, so that a block of nothing but -inf has weights of 0 and not NaN.
    largest_.fill(std::numeric_limits<float>::lowest());
  }

  void run() {
    for (int64_t key = 0; key < head_.key_count; key += kKeyBlock) {
      const KeyBlock block = key_block_at(head_, key);
      multiply_by_keys(block);
      weigh(block);
      add_values(block, first_, rows_);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      if (totals_[row] > 0 || !head_.rule.zeroes_nan) {
        // If all scores are -inf this is 0 / 0, as in a Softmax.
        scale_output_row(head_, first_ + row, splat(1 / totals_[row]));
      } else {
        weigh_by_zero(first_ + row);
      }
    }
  }

 private:
  void multiply_by_keys(KeyBlock block) {
    const int64_t columns = round_up(block.count, kLanes);
    gemm({.a = {element_at(head_.queries, first_, 0), rows_, head_.depth, head_.queries.row_stride},
          .packed_b = memory_ + layout_.keys + block.first * head_.depth,
          .columns = columns,
          .c = memory_,
          .c_stride = layout_.score_stride},
         0, rows_, 0, columns);
  }

  /// In two loops, so that no row has to wait for its own maximum.
  void weigh(KeyBlock block) {
    const std::array before = largest_;
    for (int64_t row = 0; row < rows_; ++row) {
      const float largest = finish_scores(head_, first_ + row, block, memory_ + row * layout_.score_stride);
      largest_[row] = std::max(largest_[row], largest);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      if (block.first > 0 && largest_[row] != before[row]) {
        const Vec shrink = exp_of_nonpositive(splat(before[row] - largest_[row]));
        totals_[row] *= hn::GetLane(shrink);
        scale_output_row(head_, first_ + row, shrink);
      }
      totals_[row] += weigh_scores(memory_ + row * layout_.score_stride, block.count, largest_[row]);
    }
  }

  void add_values(KeyBlock block, int64_t query, int64_t rows) {
    float* output = element_at(head_.output, query, 0);
    gemm({.a = {memory_, rows, block.count, layout_.score_stride},
          .packed_b = memory_ + layout_.values + block.first * layout_.value_stride,
          .columns = head_.value_size,
          .c = output,
          .c_stride = head_.output.row_stride,
          .epilogue = {.residual = block.first > 0 ? output : nullptr}},
         0, rows, 0, head_.value_size);
  }

  /// The result is not simply zero, because a value may be infinite or NaN.
  void weigh_by_zero(int64_t query) {
    std::fill_n(memory_, layout_.score_stride, 0.0F);
    for (int64_t key = 0; key < head_.key_count; key += kKeyBlock)
      add_values(key_block_at(head_, key), query, 1);
  }

  const AttentionHead& head_;
  HeadMemory layout_;
  float* memory_;
  int64_t first_;
  int64_t rows_;
  std::array<float, kAttentionRows> largest_{};
  std::array<float, kAttentionRows> totals_{};
};

}  // namespace

int64_t head_floats(const AttentionHead& head) { return HeadMemory(head).size; }

void pack_head(const AttentionHead& head, float* memory) {
  const HeadMemory layout(head);
  pack_matrix({head.keys.data, head.depth, head.key_count, head.keys.row_stride, head.keys.column_stride},
              memory + layout.keys);
  for (int64_t key = 0; key < head.key_count; key += kKeyBlock) {
    pack_matrix({element_at(head.values, key, 0), key_block_at(head, key).count, head.value_size,
                 head.values.row_stride, head.values.column_stride},
                memory + layout.values + key * layout.value_stride);
  }
}

void attend_block(const AttentionHead& head, float* memory, int64_t first_query, int64_t queries) {
  QueryBlock(head, memory, first_query, queries).run();
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(head_floats);
HWY_EXPORT(pack_head);
HWY_EXPORT(attend_block);

std::int64_t attention_floats(const AttentionHead& head) { return HWY_DYNAMIC_DISPATCH(head_floats)(head); }

void pack_keys_and_values(const AttentionHead& head, float* memory) {
  HWY_DYNAMIC_DISPATCH(pack_head)(head, memory);
}

void attend(const AttentionHead& head, float* memory, std::int64_t first_query, std::int64_t queries) {
  HWY_DYNAMIC_DISPATCH(attend_block)(head, memory, first_query, queries);
}

}  // namespace tercel::kernels
#endif
