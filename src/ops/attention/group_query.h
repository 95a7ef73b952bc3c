// What ONNX Runtime's GroupQueryAttention does before it attends: it takes its inputs apart, rotates them,
// and puts the new keys and values in their places in the cache.
#pragma once

#include "ops/attention/attention_problem.h"

namespace tercel {

/// Its inputs after the query, the key and the value. Those two are left out if the query holds all three.
struct GroupQueryInputs {
  static constexpr size_t kPast = 3;
  /// For each item of the batch, one less than its tokens so far, the new ones included.
  static constexpr size_t kLastKeys = 5;
  /// The most tokens of any item.
  static constexpr size_t kTotal = 6;
  static constexpr size_t kCosines = 7;
  static constexpr size_t kSines = 8;
  static constexpr size_t kPositions = 9;
  static constexpr size_t kBias = 10;
};

/// The heads in the first input, which also holds the keys and the values if they are not given apart.
std::int64_t heads_in_first_input(const InferContext& context, const AttentionOptions& options);

void infer_group_query_types(InferContext& context);
void infer_group_query_shapes(InferContext& context, const AttentionOptions& options);

/// All but the scale and the bias.
template <class T>
AttentionProblem<T> group_query_operands(RunContext& context, const AttentionOptions& options);

}  // namespace tercel
