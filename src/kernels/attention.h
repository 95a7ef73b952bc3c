// softmax(scores of Q and K) V for one head, in blocks of queries and keys that stay in the cache.
#pragma once

#include <cstdint>

namespace tercel::kernels {

/// A matrix inside a larger tensor. Strides are in elements, and are 0 along an axis that repeats.
template <class T>
struct StridedMatrix {
  T* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// A score is `(condition == fills_where ? fill : scale * q k) + bias`.
struct ScoreRule {
  float scale = 1;
  float fill = 0;
  bool fills_where = false;
  /// A row whose softmax is NaN gets weights of zero.
  bool zeroes_nan = false;
};

struct AttentionHead {
  std::int64_t key_count = 0;
  std::int64_t depth = 0;
  std::int64_t value_size = 0;
  ScoreRule rule;

  /// [queries, depth] and [queries, value_size], with a column stride of 1.
  StridedMatrix<const float> queries;
  StridedMatrix<float> output;
  /// [depth, keys] and [keys, value_size]
  StridedMatrix<const float> keys;
  StridedMatrix<const float> values;
  /// [queries, keys] with a column stride of 0 or 1, or null.
  StridedMatrix<const std::uint8_t> condition;
  StridedMatrix<const float> bias;
};

/// The most queries that `attend` takes at once.
inline constexpr std::int64_t kAttentionRows = 48;

/// The working memory for one head, which must be aligned to a cache line. It is a whole number of lines.
std::int64_t attention_floats(const AttentionHead& head);
/// Lays out the keys and values in `memory`, for any number of calls of `attend`.
void pack_keys_and_values(const AttentionHead& head, float* memory);
/// There must be at least one key.
void attend(const AttentionHead& head, float* memory, std::int64_t first_query, std::int64_t queries);

}  // namespace tercel::kernels
