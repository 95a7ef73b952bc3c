#include "ops/attention/dot_product_attention.h"

#include "ops/attention/group_query.h"
#include "ops/attention/plain_attention.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

void check_score_bias(const InferContext& context, const AttentionOptions& options, Dims scores) {
  const size_t input = options.bias_input;
  if (!context.has_input(input)) return;
  if (options.bias_may_be_short && context.rank(input) > 0) {
    scores.back() = min_dim(scores.back(), context.shape(input).back());
    require(!conflict(scores.back(), context.shape(input).back()),
            "the mask covers {} keys, but there are {}", context.shape(input).back(), scores.back());
  }
  require_broadcasts_to(context, input, scores, "the mask or bias");
}

void check_key_padding(const InferContext& context, size_t input, const Dims& scores) {
  if (input == 0 || !context.has_input(input)) return;
  const Dims& shape = context.shape(input);
  const Dim& batch = scores[0];
  const bool may_mask_nothing =
      shape.size() == 2 && !conflict(shape[1], 1) && (!conflict(shape[0], 1) || !conflict(shape[0], batch));
  if (may_mask_nothing) return;
  if (shape.size() == 2) return context.require_shape(input, {batch, scores[3]}, "the mask");
  if (shape.size() == 3) return context.require_shape(input, {batch, scores[2], scores[3]}, "the mask");
  if (shape.size() != 1 ||
      (conflict(shape[0], batch) && conflict(shape[0], batch * 2) && conflict(shape[0], batch * 3 + 2))) {
    unsupported(
        "a mask of shape {} is not supported for a batch of {}; use [batch], [2 * batch], [3 * batch + 2], "
        "[batch, keys] or [batch, queries, keys]",
        list_text(shape), batch);
  }
}

void check_multi_head_limits(const InferContext& context, const AttentionOptions& options,
                             const Dims& scores) {
  if (options.keys_after && conflict(scores[2], context.shape(1)[context.rank(1) - 2])) {
    unsupported("'unidirectional' is supported only with as many new keys as queries");
  }
  if (context.rank(1) == 4 &&
      (context.has_input(options.past_input) || context.has_output(1) || context.has_output(2))) {
    unsupported("a key of rank 4 is not supported together with past or present state");
  }
}

}  // namespace

void DotProductAttention::infer_types(InferContext& context) const {
  const size_t past = options_.past_input;
  require(context.has_input(past) == context.has_input(past + 1),
          "'past_key' and 'past_value' must be given together");
  if (options_.kind == AttentionOperator::GroupQuery) return infer_group_query_types(context);
  context.require_float(0);
  context.require_float(2);
  context.require_same_type(0, 1);
  context.require_same_type(1, past);
  context.require_same_type(2, past + 1);
  context.require_class(options_.bias_input,
                        {TypeClass::Bool, TypeClass::Float, TypeClass::Signed, TypeClass::Unsigned});
  for (const size_t input : {options_.padding_input, options_.cache_length_input}) {
    if (input != 0) context.require_integer(input);
  }
  context.set_type(2, context.type(2));
}

Dims DotProductAttention::scores_shape(const InferContext& context) const {
  const HeadDims query = head_dims(context, 0, options_.query_heads, "the query");
  const HeadDims key = head_dims(context, 1, options_.key_heads, "the key");
  context.require_rank(options_.past_input, 4);
  const Dim past = context.has_input(options_.past_input) ? context.shape(options_.past_input)[2] : 0;
  return {query.batch, query.heads, query.length, past + key.length};
}

void DotProductAttention::infer_shapes(InferContext& context) const {
  if (options_.kind == AttentionOperator::GroupQuery) return infer_group_query_shapes(context, options_);
  const bool is_multi_head = options_.kind == AttentionOperator::MultiHead;
  if (is_multi_head) context.require_rank(0, 3);
  const HeadDims query = head_dims(context, 0, options_.query_heads, "the query");
  const HeadDims key = head_dims(context, 1, options_.key_heads, "the key");
  const Dim value_size = head_dims(context, 2, options_.key_heads, "the value").size;
  require(!query.size.is(0), "the query's heads must not be empty");
  require_head_groups(query.heads, key.heads);
  const Dims scores = scores_shape(context);
  for (const size_t i : {1, 2}) {
    const Dim& size = i == 1 ? query.size : value_size;
    context.require_shape(i, HeadDims{query.batch, key.heads, key.length, size}.shape(context.rank(i) == 3),
                          i == 1 ? "the key" : "the value");
    context.require_shape(options_.past_input + i - 1, {query.batch, key.heads, scores[3] - key.length, size},
                          i == 1 ? "the past key" : "the past value");
    context.set_shape(i, {query.batch, key.heads, scores[3], size});
  }
  check_score_bias(context, options_, scores);
  if (is_multi_head) check_multi_head_limits(context, options_, scores);
  check_key_padding(context, options_.padding_input, scores);
  if (options_.cache_length_input != 0)
    context.require_shape(options_.cache_length_input, {query.batch}, "'nonpad_kv_seqlen'");
  context.set_shape(0,
                    HeadDims{query.batch, query.heads, query.length, value_size}.shape(context.rank(0) == 3));
  context.set_shape(3, scores);
}

Dim DotProductAttention::multiply_adds(const InferContext& context) const {
  if (options_.kind == AttentionOperator::GroupQuery) {
    const HeadDims query = head_dims(context, 0, heads_in_first_input(context, options_), "the query");
    context.require_rank(options_.past_input, 4);
    const Dim past = context.has_input(options_.past_input) ? context.shape(options_.past_input)[2] : 0;
    return query.batch * options_.query_heads * query.length * (past + query.length) * query.size * 2;
  }
  return product(scores_shape(context)) * (head_dims(context, 0, options_.query_heads, "the query").size +
                                           head_dims(context, 2, options_.key_heads, "the value").size);
}

void DotProductAttention::run(RunContext& context) const { run_plain_attention(context, options_); }

}  // namespace tercel
