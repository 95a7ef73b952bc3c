// What happens to the products of queries and keys on their way to being weights. `T` is float or double.
#pragma once

#include <optional>

#include "ops/operator.h"

namespace tercel {

/// In the order of the attribute `qk_matmul_output_mode`.
enum class ScoreStage { Product, Capped, Masked, Weights };

struct ScoreRules {
  /// The input that is added to the scores: numbers, or booleans that are false for a hidden key.
  size_t bias_input = 0;
  /// The bias's last axis is not broadcast: the keys beyond it are hidden.
  bool bias_may_be_short = false;
  /// The input that marks padding, if it is not 0: the keys' counts [batch], their ends and then their starts
  /// [2 * batch], or a positive number for each real key, [batch, keys] or [batch, queries, keys].
  size_t padding_input = 0;
  /// What is added to the score of padding.
  float padding_score = 0;
  /// The input that says how much of a cache is filled, [batch], if it is not 0. The other keys are hidden
  /// and, unless there is a past, the last query belongs to the last key that is left.
  size_t cache_length_input = 0;
  /// How many keys a query sees before and after its own. A causal one sees none after it.
  std::optional<int64_t> keys_before;
  std::optional<int64_t> keys_after;
  /// A query whose keys are all hidden has weights of 0, where a softmax would give NaN.
  bool zeroes_hidden_rows = false;
  float softcap = 0;
  ScoreStage reported = ScoreStage::Product;
};

/// For `parallel_for`: a block of queries against all keys. `sizes` is a key's size and a value's together.
inline int64_t cost_of_attending(int64_t queries, int64_t keys, int64_t sizes) {
  // For a small head, nearly all the work is to weigh each score, and to fill vectors that are mostly empty.
  constexpr int64_t kScoreCost = 64;
  return (queries + 4) * keys * (2 * sizes + kScoreCost);
}

template <class T>
class AttentionScores {
 public:
  /// `shape` is [batch, heads, queries, keys], and the first `past` keys precede all queries. `report`, if
  /// it is not null, gets the scores at the reported stage.
  AttentionScores(RunContext& context, const ScoreRules& rules, IntSpan shape, std::optional<int64_t> past,
                  T* report);

  /// Turns one query's products with all keys into weights, in place.
  void weigh(T* row, int64_t item, int64_t head, int64_t query) const;

 private:
  struct KeyRange {
    int64_t begin;
    int64_t end;
  };

  KeyRange visible_keys(int64_t item, int64_t query) const;
  void read_bias(RunContext& context);
  void read_padding(RunContext& context);

  const ScoreRules& rules_;
  SmallInts shape_;
  std::optional<int64_t> past_;
  IntSpan cache_lengths_;
  T* report_;
  const T* bias_ = nullptr;
  SmallInts bias_strides_;
  int64_t bias_length_ = 0;
  const T* padding_ = nullptr;
  bool pads_each_query_ = false;
};

extern template class AttentionScores<float>;
extern template class AttentionScores<double>;

}  // namespace tercel
