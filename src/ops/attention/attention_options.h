// The attributes of the standard's Attention and of ONNX Runtime's MultiHeadAttention and
// GroupQueryAttention, in one form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/attention.h"

namespace tercel {

enum class AttentionOperator { Standard, MultiHead, GroupQuery };

struct AttentionOptions {
  bool operator==(const AttentionOptions&) const = default;

  AttentionOperator kind = AttentionOperator::Standard;
  /// 0 if the inputs' shapes have to say.
  std::int64_t query_heads = 0;
  std::int64_t key_heads = 0;
  /// By default, one over the root of a head's size.
  std::optional<float> scale;
  bool needs_doubles = false;
  /// The past keys. The past values follow them.
  std::size_t past_input = 0;
  /// The input that is added to the scores: numbers, or booleans that are false for a hidden key.
  std::size_t bias_input = 0;
  /// The bias's last axis is not broadcast: the keys beyond it are hidden.
  bool bias_may_be_short = false;
  /// The input that marks padding, if it is not 0: the keys' counts [batch], their ends and then their starts
  /// [2 * batch], or a positive number for each real key, [batch, keys] or [batch, queries, keys].
  /// One of [3 * batch + 2] starts with the counts, and one of [batch, 1] or [1, 1] marks nothing.
  std::size_t padding_input = 0;
  /// What is added to the score of padding.
  float padding_score = 0;
  /// The input that says how much of a cache is filled, [batch], if it is not 0. The other keys are hidden
  /// and, unless there is a past, the last query belongs to the last key that is left.
  std::size_t cache_length_input = 0;
  /// How many keys a query sees before and after its own. A causal one sees none after it.
  std::optional<std::int64_t> keys_before;
  std::optional<std::int64_t> keys_after;
  /// A query whose keys are all hidden has weights of 0, where a softmax would give NaN.
  bool zeroes_hidden_rows = false;
  float softcap = 0;
  kernels::ScoreStage reported = kernels::ScoreStage::Product;

  /// The rest is for GroupQueryAttention. It may give its queries and keys their rotary embedding.
  bool rotates = false;
  bool rotates_neighbours = false;
  /// The cache stops growing at the size of the window, and then drops its oldest rows.
  bool drops_old_keys = false;

  std::int64_t window_size() const { return keys_before.value_or(0) + 1; }
};

}  // namespace tercel
