#include "kernels/attention.h"

#include <limits>

#include "base/arithmetic.h"
#include "base/cache_size.h"
#include "kernels/gemm.h"
#include "kernels/softmax.h"
#include "kernels/unpacked_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/attention_scores-inl.h"
#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

/// Where things lie in a head's working memory: first the scores of one block and then, if they are packed,
/// the keys and the values.
struct HeadMemory {
  explicit HeadMemory(const AttentionHead& head)
      : score_stride(round_up(std::min(head.key_count, kAttentionKeys), kPanelWidth) + kCacheLineFloats),
        value_stride(round_up(head.value_size, kPanelWidth)),
        keys(round_up(std::min(head.query_count, kAttentionRows) * score_stride, kCacheLineFloats)),
        values(keys + round_up(round_up(head.key_count, kPanelWidth) * head.depth, kCacheLineFloats)),
        size(head.is_packed ? values + round_up(head.key_count * value_stride, kCacheLineFloats) : keys) {}

  /// It has room to spare, because a window that starts anywhere is padded to whole vectors.
  int64_t score_stride;
  int64_t value_stride;
  int64_t keys;
  int64_t values;
  int64_t size;
};

/// The products come before the window hides anything.
bool reports_products(const AttentionHead& head) {
  return head.report.data && head.rule.reported <= ScoreStage::Capped;
}

/// The keys that `rows` queries need. A packed range starts with a panel.
KeyRange needed_keys(const AttentionHead& head, int64_t first_query, int64_t rows) {
  if (reports_products(head)) return {0, head.key_count};
  const int64_t begin = head.window.of(first_query).begin;
  return {head.is_packed ? begin / kPanelWidth * kPanelWidth : begin,
          head.window.of(first_query + rows - 1).end};
}

/// The whole block that holds this key. Values are packed a block at a time.
KeyRange block_around(const AttentionHead& head, int64_t key) {
  const int64_t begin = key / kAttentionKeys * kAttentionKeys;
  return {begin, std::min(begin + kAttentionKeys, head.key_count)};
}

HWY_INLINE void scale_output_row(const AttentionHead& head, int64_t query, Vec factor) {
  float* row = head.output.at(query, 0);
  const int64_t size = head.value_size;
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) store(hn::Mul(load(row + i), factor), row + i);
  if (i < size) store_first(hn::Mul(load_first(row + i, size - i), factor), row + i, size - i);
}

/// Some queries on their way through the blocks of keys. Weights are relative to the largest score so far, so
/// what has been summed shrinks whenever that grows.
class QueryBlock {
 public:
  QueryBlock(const AttentionHead& head, float* memory, int64_t first, int64_t rows)
      : head_(head),
        layout_(head),
        memory_(memory),
        first_(first),
        rows_(rows),
        keys_(needed_keys(head, first, rows)) {
    // Not -inf, so that a block of nothing but -inf has weights of 0 and not NaN.
    largest_.fill(std::numeric_limits<float>::lowest());
  }

  void run() {
    for (KeyRange block = block_from(keys_.begin); block.size() > 0; block = block_from(block.end)) {
      multiply_by_keys(block);
      if (reports_products(head_)) report_products(block);
      weigh(block);
      add_values(block, first_, rows_, block.begin > keys_.begin);
    }
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t query = first_ + row;
      const bool is_zeroed = !(totals_[row] > 0) && has_zero_weights(query);
      if (is_zeroed) {
        weigh_by_zero(query);
      } else {
        // If all scores are -inf this is 0 / 0, as in a Softmax.
        scale_output_row(head_, query, splat(1 / totals_[row]));
      }
      if (reports_scores()) finish_report(query, is_zeroed);
    }
  }

 private:
  KeyRange block_from(int64_t key) const { return {key, std::min(block_around(head_, key).end, keys_.end)}; }
  float* scores_of(int64_t row) const { return memory_ + row * layout_.score_stride; }
  bool reports_scores() const { return head_.report.data && !reports_products(head_); }

  /// The part of `block` that a row's query sees.
  KeyRange visible_part(KeyRange block, int64_t row) const {
    const KeyRange window = head_.window.of(first_ + row);
    return {std::clamp(window.begin, block.begin, block.end), std::clamp(window.end, block.begin, block.end)};
  }

  void multiply_by_keys(KeyRange block) {
    if (!head_.is_packed) {
      return kernels::multiply_unpacked({.a = head_.queries.from(first_, 0),
                                         .b = head_.keys.from(0, block.begin),
                                         .c = {memory_, layout_.score_stride, 1},
                                         .rows = rows_,
                                         .depth = head_.depth,
                                         .columns = block.size()});
    }
    const int64_t columns = round_up(block.size(), kLanes);
    gemm({.a = {head_.queries.at(first_, 0), rows_, head_.depth, head_.queries.row_stride},
          .packed_b = memory_ + layout_.keys + block.begin * head_.depth,
          .columns = columns,
          .c = memory_,
          .c_stride = layout_.score_stride},
         0, rows_, 0, columns);
  }

  /// In separate loops, so that no row has to wait for its own maximum.
  void weigh(KeyRange block) {
    const std::array before = largest_;
    // Windows only move forwards, so the first and the last row speak for all.
    const bool sees_all =
        visible_part(block, 0).end == block.end && visible_part(block, rows_ - 1).begin == block.begin;
    if (sees_all && only_scales_and_adds(head_) && !reports_scores()) {
      score_whole_rows(block);
    } else {
      score_visible_parts(block);
    }
    if (block.begin > keys_.begin) shrink_sums(before);
    if (!sees_all) return exponentiate_visible_parts(block);
    for (int64_t row = 0; row < rows_; ++row)
      totals_[row] += exponentiate_scores(scores_of(row), block.size(), largest_[row]);
  }

  /// The usual case of `score_visible_parts`, with nothing to decide for each row.
  void score_whole_rows(KeyRange block) {
    const StridedMatrix<const float> bias = head_.bias;
    const float scale = head_.rule.scale;
    for (int64_t row = 0; row < rows_; ++row) {
      const float largest =
          scale_and_add(scores_of(row), block.size(), scale, {bias, first_ + row, block.begin});
      largest_[row] = std::max(largest_[row], largest);
    }
  }

  HWY_NOINLINE void score_visible_parts(KeyRange block) {
    for (int64_t row = 0; row < rows_; ++row) {
      const KeyRange seen = visible_part(block, row);
      if (seen.size() == 0) continue;
      float* scores = scores_of(row) + (seen.begin - block.begin);
      largest_[row] = std::max(largest_[row], finish_scores(head_, first_ + row, seen, scores));
      if (reports_scores()) std::copy_n(scores, seen.size(), head_.report.at(first_ + row, seen.begin));
    }
  }

  void shrink_sums(const std::array<float, kAttentionRows>& largest_before) {
    for (int64_t row = 0; row < rows_; ++row) {
      if (largest_[row] == largest_before[row]) continue;
      const Vec shrink = exp_of_nonpositive(splat(largest_before[row] - largest_[row]));
      totals_[row] *= hn::GetLane(shrink);
      scale_output_row(head_, first_ + row, shrink);
    }
  }

  /// Hidden keys get a weight of zero.
  HWY_NOINLINE void exponentiate_visible_parts(KeyRange block) {
    for (int64_t row = 0; row < rows_; ++row) {
      const KeyRange seen = visible_part(block, row);
      float* scores = scores_of(row) + (seen.begin - block.begin);
      totals_[row] += exponentiate_scores(scores, seen.size(), largest_[row]);
      std::fill(scores_of(row), scores, 0.0F);
      std::fill(scores + seen.size(), scores_of(row) + block.size(), 0.0F);
    }
  }

  void add_values(KeyRange block, int64_t query, int64_t rows, bool accumulates) {
    if (!head_.is_packed) {
      return kernels::multiply_unpacked({.a = {memory_, layout_.score_stride, 1},
                                         .b = head_.values.from(block.begin, 0),
                                         .c = head_.output.from(query, 0),
                                         .rows = rows,
                                         .depth = block.size(),
                                         .columns = head_.value_size,
                                         .accumulates = accumulates});
    }
    const KeyRange whole = block_around(head_, block.begin);
    float* output = head_.output.at(query, 0);
    gemm({.a = {memory_, rows, block.size(), layout_.score_stride},
          .packed_b = memory_ + layout_.values + whole.begin * layout_.value_stride +
                      (block.begin - whole.begin) * kPanelWidth,
          .columns = head_.value_size,
          .c = output,
          .c_stride = head_.output.row_stride,
          .epilogue = {.residual = accumulates ? output : nullptr},
          .packed_depth = whole.size()},
         0, rows, 0, head_.value_size);
  }

  /// For a query whose softmax is NaN.
  bool has_zero_weights(int64_t query) const {
    const KeyRange seen = head_.window.of(query);
    if (seen.size() == 0 || head_.rule.zeroed == ZeroedRows::Undefined) return true;
    if (head_.rule.zeroed == ZeroedRows::None || !head_.bias.data) return false;
    for (int64_t key = seen.begin; key < seen.end; ++key) {
      if (*head_.bias.at(query, key) != kNoScore) return false;
    }
    return true;
  }

  /// The result is not simply zero, because a value may be infinite or NaN.
  void weigh_by_zero(int64_t query) {
    std::fill_n(memory_, layout_.score_stride, 0.0F);
    std::fill_n(head_.output.at(query, 0), head_.value_size, 0.0F);
    for (KeyRange block = block_from(keys_.begin); block.size() > 0; block = block_from(block.end))
      add_values(block, query, 1, /*accumulates=*/true);
  }

  void report_products(KeyRange block) const {
    const float cap = head_.rule.reported == ScoreStage::Capped ? head_.rule.softcap : 0;
    for (int64_t row = 0; row < rows_; ++row)
      scale_and_cap(scores_of(row), head_.report.at(first_ + row, block.begin), block.size(),
                    head_.rule.scale, cap);
  }

  /// The report's row holds the scores in the window by now.
  void finish_report(int64_t query, bool is_zeroed) const {
    float* row = head_.report.at(query, 0);
    const KeyRange seen = head_.window.of(query);
    std::fill(row, row + seen.begin, kNoScore);
    std::fill(row + seen.end, row + head_.key_count, kNoScore);
    if (head_.rule.reported != ScoreStage::Weights) return;
    if (is_zeroed) {
      std::fill_n(row, head_.key_count, 0.0F);
    } else {
      kernels::softmax_rows(row, row, 1, head_.key_count);
    }
  }

  const AttentionHead& head_;
  HeadMemory layout_;
  float* memory_;
  int64_t first_;
  int64_t rows_;
  KeyRange keys_;
  std::array<float, kAttentionRows> largest_{};
  std::array<float, kAttentionRows> totals_{};
};

}  // namespace

int64_t head_floats(const AttentionHead& head) { return HeadMemory(head).size; }

void pack_head(const AttentionHead& head, float* memory) {
  const HeadMemory layout(head);
  const KeyRange needed = needed_keys(head, 0, head.query_count);
  for (int64_t key = needed.begin; key < needed.end; key = block_around(head, key).end) {
    const KeyRange block = block_around(head, key);
    pack_matrix({head.keys.at(0, block.begin), head.depth, block.size(), head.keys.row_stride,
                 head.keys.column_stride},
                memory + layout.keys + block.begin * head.depth);
    pack_matrix({head.values.at(block.begin, 0), block.size(), head.value_size, head.values.row_stride,
                 head.values.column_stride},
                memory + layout.values + block.begin * layout.value_stride);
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

bool can_attend_unpacked(const AttentionHead& head) {
  return can_multiply_unpacked(head.keys, head.depth) && can_multiply_unpacked(head.values, kAttentionKeys);
}

std::int64_t attention_floats(const AttentionHead& head) { return HWY_DYNAMIC_DISPATCH(head_floats)(head); }

void pack_keys_and_values(const AttentionHead& head, float* memory) {
  HWY_DYNAMIC_DISPATCH(pack_head)(head, memory);
}

void attend(const AttentionHead& head, float* memory, std::int64_t first_query, std::int64_t queries) {
  HWY_DYNAMIC_DISPATCH(attend_block)(head, memory, first_query, queries);
}

}  // namespace tercel::kernels
#endif
