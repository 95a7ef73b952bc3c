// The tensors of one run of an attention operator, as the plain reference (in doubles) and the fast step (in
// floats) both read them.
#pragma once

#include <span>

#include "ops/attention/attention_options.h"
#include "ops/attention/heads.h"

namespace tercel {

template <class T>
struct HeadRows : HeadLayout {
  T* row(int64_t item, int64_t head, int64_t position) const { return data + offset(item, head, position); }

  T* data;
};

/// Numbers to add to the scores, with strides for [batch, heads, queries, keys].
template <class T>
struct ScoreTerms {
  const T* data = nullptr;
  SmallInts strides;
};

template <class T>
struct AttentionProblem {
  /// How many query heads share a key head.
  int64_t group() const { return queries.heads / keys.heads; }

  HeadRows<const T> queries;
  /// With their past in front.
  HeadRows<const T> keys;
  HeadRows<const T> values;
  HeadRows<T> results;
  T scale = 1;
  ScoreTerms<T> bias;
  ScoreTerms<T> padding;
  /// For each item of the batch.
  std::span<const kernels::KeyWindow> windows;
  /// The output for the scores, or null.
  T* report = nullptr;
};

/// Also writes the outputs that hold all keys and all values. `T` is float or double.
template <class T>
AttentionProblem<T> attention_problem(RunContext& context, const AttentionOptions& options);

}  // namespace tercel
