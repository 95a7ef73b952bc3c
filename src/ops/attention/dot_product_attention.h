#pragma once

#include "ops/attention/attention_options.h"
#include "ops/attention/heads.h"

namespace tercel {

/// The standard's Attention and ONNX Runtime's MultiHeadAttention and GroupQueryAttention. The first inputs
/// are queries, keys and values. The outputs are the result, in the form of the queries; all keys and all
/// values; the scores.
class DotProductAttention : public Operator {
 public:
  explicit DotProductAttention(const AttentionOptions& options) : options_(options) {}

  const AttentionOptions& options() const { return options_; }

  void infer_types(InferContext& context) const override;
  void infer_shapes(InferContext& context) const override;
  Dim multiply_adds(const InferContext& context) const override;
  void run(RunContext& context) const override;

 private:
  /// [batch, heads, queries, past and new keys]
  Dims scores_shape(const InferContext& context) const;

  AttentionOptions options_;
};

}  // namespace tercel
