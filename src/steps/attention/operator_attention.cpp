#include "steps/attention/operator_attention.h"

#include <algorithm>

#include "ops/attention/attention_problem.h"
#include "ops/attention/dot_product_attention.h"
#include "steps/attention/tiled_attention.h"

namespace tercel {
namespace {

/// From strides for [batch, heads, rows, columns], with the heads as [key heads, group].
template <class T>
MatrixStack<T> in_head_groups(T* data, IntSpan strides, int64_t group) {
  if (!data) return {};
  return {data, {strides[0], strides[1] * group, strides[1], strides[2], strides[3]}};
}

template <class T>
MatrixStack<T> in_head_groups(const HeadRows<T>& rows, int64_t group) {
  return in_head_groups(rows.data, SmallInts{rows.offset(1, 0), rows.head_stride, rows.row_stride, 1}, group);
}

void run_attention_operator(RunContext& run, const AttentionOptions& options) {
  const AttentionProblem<float> p = attention_problem<float>(run, options);
  const HeadRows<const float>& k = p.keys;
  const HeadRows<const float>& v = p.values;
  if (k.length == 0 || run.output(0).size() == 0) {
    std::fill_n(p.results.data, run.output(0).size(), 0.0F);
    return;
  }
  const int64_t group = p.group();
  const SmallInts scores{p.queries.batch, p.queries.heads, p.queries.length, k.length};
  run_tiled_attention({.leading = {k.batch, k.heads, group},
                       .query_count = p.queries.length,
                       .key_count = k.length,
                       .depth = k.size,
                       .value_size = v.size,
                       .rule = {.scale = p.scale,
                                .softcap = options.softcap,
                                .zeroed = options.zeroes_hidden_rows ? kernels::ZeroedRows::Hidden
                                                                     : kernels::ZeroedRows::None,
                                .reported = options.reported},
                       .windows = p.windows,
                       .queries = in_head_groups(p.queries, group),
                       .keys = {k.data, {k.offset(1, 0), k.head_stride, 0, 1, k.row_stride}},
                       .values = {v.data, {v.offset(1, 0), v.head_stride, 0, v.row_stride, 1}},
                       .output = in_head_groups(p.results, group),
                       .bias = in_head_groups(p.bias.data, p.bias.strides, group),
                       .padding = in_head_groups(p.padding.data, p.padding.strides, group),
                       .report = in_head_groups(p.report, strides_of(scores), group)},
                      run);
}

class OperatorAttention final : public DotProductAttention {
 public:
  OperatorAttention(const AttentionOptions& options, const NodeContext& node)
      : DotProductAttention(options), reports_scores_(node.has_output(3)) {}

  Task prepare(const InferContext& context) const override {
    if (reports_scores_ && element_count(context.output_sizes(0)) == 0) return {};
    return Task("attention", [this](RunContext& run) { run_attention_operator(run, options()); });
  }

  CacheUse cache_use(size_t input) const override {
    const size_t past = options().past_input;
    if (reports_scores_) return {};
    if (input == past || input == past + 1) return {CacheUse::Kind::Extends, input - past + 1};
    const bool reads = (input == 1 || input == 2) && options().kind != AttentionOperator::GroupQuery;
    return {reads ? CacheUse::Kind::Reads : CacheUse::Kind::None};
  }

 private:
  bool reports_scores_;
};

}  // namespace

std::unique_ptr<Operator> OperatorAttentionSpec::make(const NodeContext& node) const {
  return std::make_unique<OperatorAttention>(options, node);
}

}  // namespace tercel
