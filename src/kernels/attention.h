// softmax(scores of Q and K) V for one head, in blocks of queries and keys that stay in the cache.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/strided_matrix.h"

namespace tercel::kernels {

/// In the order of ONNX's attribute `qk_matmul_output_mode`.
enum class ScoreStage { Product, Capped, Masked, Weights };

/// Which queries get weights of zero, where a softmax would give NaN.
enum class ZeroedRows {
  None,
  /// All of them.
  Undefined,
  /// Those for which the bias is minus infinity at every key in the window.
  Hidden
};

/// A score is `cap(condition == fills_where ? fill : scale * q k) + bias + padding`.
struct ScoreRule {
  bool operator==(const ScoreRule&) const = default;

  float scale = 1;
  float fill = 0;
  bool fills_where = false;
  /// If it is positive, cap(x) is softcap * tanh(x / softcap).
  float softcap = 0;
  ZeroedRows zeroed = ZeroedRows::None;
  ScoreStage reported = ScoreStage::Product;
};

struct KeyRange {
  std::int64_t size() const { return end - begin; }

  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The keys that each query sees. A query that sees none gets a result of zeros.
struct KeyWindow {
  /// Further than any key, and safe to add to.
  static constexpr std::int64_t kFar = std::int64_t{1} << 60;

  KeyRange of(std::int64_t query) const {
    const std::int64_t last = std::clamp<std::int64_t>(end + query * step, 0, limit);
    return {std::clamp<std::int64_t>(begin + query * step, 0, last), last};
  }

  /// No query sees a key from here on.
  std::int64_t limit = 0;
  /// For the first query. They may lie outside the keys.
  std::int64_t begin = -kFar;
  std::int64_t end = kFar;
  /// How far the window moves with each query: 0 if the queries are the heads of one position.
  std::int64_t step = 1;
};

struct AttentionHead {
  std::int64_t query_count = 0;
  std::int64_t key_count = 0;
  std::int64_t depth = 0;
  std::int64_t value_size = 0;
  ScoreRule rule;
  KeyWindow window;
  /// If not, the keys and values are read where they lie, which `can_attend_unpacked` must allow.
  bool is_packed = true;

  /// [queries, depth] and [queries, value_size], with a column stride of 1.
  StridedMatrix<const float> queries;
  StridedMatrix<float> output;
  /// [depth, keys] and [keys, value_size], with any strides.
  StridedMatrix<const float> keys;
  StridedMatrix<const float> values;
  /// [queries, keys] with a column stride of 0 or 1, or null.
  StridedMatrix<const std::uint8_t> condition;
  StridedMatrix<const float> bias;
  StridedMatrix<const float> padding;
  /// [queries, keys] with a column stride of 1, or null. It gets the scores at the reported stage.
  StridedMatrix<float> report;
};

/// The most queries that `attend` takes at once.
inline constexpr std::int64_t kAttentionRows = 48;
/// It takes them through this many keys at a time.
inline constexpr std::int64_t kAttentionKeys = 256;

/// Only the sizes and strides matter.
bool can_attend_unpacked(const AttentionHead& head);
/// The working memory for one head, which must be aligned to a cache line. It is a whole number of lines.
std::int64_t attention_floats(const AttentionHead& head);
/// For a head that `is_packed`: lays out the keys and values in `memory`, for any number of calls of
/// `attend`.
void pack_keys_and_values(const AttentionHead& head, float* memory);
/// It skips the keys that none of these queries sees. There must be at least one key.
void attend(const AttentionHead& head, float* memory, std::int64_t first_query, std::int64_t queries);

}  // namespace tercel::kernels
