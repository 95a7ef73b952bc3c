#include "ops/attention/dot_product_attention.h"

#include <algorithm>
#include <cmath>

#include "kernels/binary.h"
#include "kernels/gemm.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

template <class T>
struct HeadRows : HeadLayout {
  T* data;

  T* row(int64_t item, int64_t head, int64_t position = 0) const {
    return data + offset(item, head, position);
  }
};

template <class T>
struct AttentionProblem {
  HeadRows<const T> queries;
  HeadRows<const T> keys;
  HeadRows<const T> values;
  HeadRows<T> results;
  T scale;
  AttentionScores<T> scores;

  int64_t key_head(int64_t query_head) const { return query_head / (queries.heads / keys.heads); }
};

/// The keys (input 1) or the values (2) behind their past. They are also the output of the same number.
template <class T>
HeadRows<const T> rows_with_past(RunContext& context, size_t input, const AttentionOptions& options) {
  const HeadRows<const T> fresh{{context.input(input).shape(), options.key_heads},
                                context.read<T>(input).data()};
  const size_t past_input = options.past_input + input - 1;
  const bool has_past = context.has_input(past_input);
  if (!has_past && !context.has_output(input)) return fresh;

  const int64_t past_length = has_past ? context.input(past_input).shape()[2] : 0;
  const T* past = has_past ? context.read<T>(past_input).data() : nullptr;
  const SmallInts shape{fresh.batch, fresh.heads, past_length + fresh.length, fresh.size};
  const std::span<T> all =
      context.has_output(input) ? context.write<T>(input) : context.scratch<T>(element_count(shape));
  T* next = all.data();
  for (int64_t head = 0; next != all.data() + all.size(); ++head) {
    next = std::copy_n(past + head * past_length * fresh.size, past_length * fresh.size, next);
    for (int64_t i = 0; i < fresh.length; ++i)
      next = std::copy_n(fresh.row(head / fresh.heads, head % fresh.heads, i), fresh.size, next);
  }
  return {{shape, 0}, all.data()};
}

void attend(const AttentionProblem<double>& p, RunContext& context) {
  const int64_t keys = p.keys.length;
  double* rows = context.scratch<double>(checked_mul(keys, context.pool().threads())).data();
  const auto attend_query = [&](int64_t item, int64_t head, int64_t query, double* weights) {
    const double* q = p.queries.row(item, head, query);
    for (int64_t key = 0; key < keys; ++key) {
      const double* k = p.keys.row(item, p.key_head(head), key);
      weights[key] = 0;
      for (int64_t i = 0; i < p.keys.size; ++i) weights[key] += p.scale * q[i] * k[i];
    }
    p.scores.weigh(weights, item, head, query);
    double* y = p.results.row(item, head, query);
    std::fill_n(y, p.values.size, 0.0);
    for (int64_t key = 0; key < keys; ++key) {
      const double* v = p.values.row(item, p.key_head(head), key);
      for (int64_t i = 0; i < p.values.size; ++i) y[i] += weights[key] * v[i];
    }
  };
  const auto attend_queries = [&](int64_t begin, int64_t end, int thread) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t head = i / p.queries.length;
      attend_query(head / p.queries.heads, head % p.queries.heads, i % p.queries.length,
                   rows + thread * keys);
    }
  };
  context.pool().parallel_for(p.queries.batch * p.queries.heads * p.queries.length,
                              16 * keys * (p.keys.size + p.values.size), attend_queries);
}

/// Takes a few queries at a time through both products, so that their scores stay in the cache.
class BlockedAttention {
 public:
  BlockedAttention(const AttentionProblem<float>& problem, RunContext& context)
      : p_(problem),
        block_(std::min(8 * kernels::gemm_tile().rows, p_.queries.length)),
        blocks_(ceil_div(p_.queries.length, block_)),
        packed_keys_(context, kernels::packed_floats(key_matrix(0, 0))),
        packed_values_(context, kernels::packed_floats(value_matrix(0, 0))),
        scaled_queries_(context, block_ * p_.queries.size),
        scores_(context, block_ * p_.keys.length) {}

  void run(ThreadPool& pool) const {
    pool.parallel_for(p_.queries.batch * p_.queries.heads * blocks_,
                      cost_of_attending(block_, p_.keys.length, p_.keys.size + p_.values.size),
                      [this](int64_t begin, int64_t end, int thread) { run_blocks(begin, end, thread); });
  }

 private:
  /// Floats for each thread, aligned to a cache line.
  struct Room {
    Room(RunContext& context, int64_t count)
        : stride(round_up(count, kAlignment / sizeof(float))),
          data(context.scratch<float>(checked_mul(stride, context.pool().threads())).data()) {}
    float* of(int thread) const { return data + thread * stride; }

    int64_t stride;
    float* data;
  };

  kernels::MatrixSource key_matrix(int64_t item, int64_t head) const {
    return {p_.keys.row(item, head), p_.keys.size, p_.keys.length, 1, p_.keys.row_stride};
  }
  kernels::MatrixSource value_matrix(int64_t item, int64_t head) const {
    return {p_.values.row(item, head), p_.values.length, p_.values.size, p_.values.row_stride, 1};
  }

  void run_blocks(int64_t begin, int64_t end, int thread) const {
    const int64_t blocks_per_key_head = blocks_ * (p_.queries.heads / p_.keys.heads);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t item = i / blocks_ / p_.queries.heads;
      const int64_t head = i / blocks_ % p_.queries.heads;
      if (i == begin || i % blocks_per_key_head == 0) {
        kernels::pack_matrix(key_matrix(item, p_.key_head(head)), packed_keys_.of(thread));
        kernels::pack_matrix(value_matrix(item, p_.key_head(head)), packed_values_.of(thread));
      }
      run_block(item, head, i % blocks_ * block_, thread);
    }
  }

  void run_block(int64_t item, int64_t head, int64_t first, int thread) const {
    const int64_t rows = std::min(block_, p_.queries.length - first);
    const int64_t size = p_.queries.size;
    const int64_t keys = p_.keys.length;
    float* queries = scaled_queries_.of(thread);
    float* scores = scores_.of(thread);
    kernels::combine(
        kernels::Binary::Mul,
        {.inputs = {{{.row_stride = p_.queries.row_stride, .step = 1}}}, .rows = rows, .columns = size},
        p_.queries.row(item, head, first), &p_.scale, queries);
    kernels::gemm({{queries, rows, size, size}, packed_keys_.of(thread), keys, scores, keys}, 0, rows, 0,
                  keys);
    for (int64_t row = 0; row < rows; ++row) p_.scores.weigh(scores + row * keys, item, head, first + row);
    kernels::gemm({.a = {scores, rows, keys, keys},
                   .packed_b = packed_values_.of(thread),
                   .columns = p_.values.size,
                   .c = p_.results.row(item, head, first),
                   .c_stride = p_.results.row_stride},
                  0, rows, 0, p_.values.size);
  }

  const AttentionProblem<float>& p_;
  int64_t block_;
  int64_t blocks_;
  Room packed_keys_;
  Room packed_values_;
  Room scaled_queries_;
  Room scores_;
};

void attend(const AttentionProblem<float>& problem, RunContext& context) {
  BlockedAttention(problem, context).run(context.pool());
}

template <class T>
void run_attention(RunContext& context, const AttentionOptions& options) {
  const HeadRows<const T> queries{{context.input(0).shape(), options.query_heads}, context.read<T>(0).data()};
  const HeadRows<const T> keys = rows_with_past<T>(context, 1, options);
  const HeadRows<const T> values = rows_with_past<T>(context, 2, options);
  const std::span<T> y = context.write<T>(0);
  if (keys.length == 0 || queries.length == 0) return std::fill(y.begin(), y.end(), T{0});

  std::optional<int64_t> past;
  if (context.has_input(options.past_input)) past = context.input(options.past_input).shape()[2];
  const double usual_scale = 1 / std::sqrt(static_cast<double>(queries.size));
  attend(AttentionProblem<T>{.queries = queries,
                             .keys = keys,
                             .values = values,
                             .results = {{context.output(0).shape(), options.query_heads}, y.data()},
                             .scale = static_cast<T>(options.scale ? *options.scale : usual_scale),
                             .scores = {context, options.scores,
                                        SmallInts{queries.batch, queries.heads, queries.length, keys.length},
                                        past, context.has_output(3) ? context.write<T>(3).data() : nullptr}},
         context);
}

}  // namespace

void DotProductAttention::infer_types(InferContext& context) const {
  const size_t past = options_.past_input;
  require(context.has_input(past) == context.has_input(past + 1),
          "'past_key' and 'past_value' must be given together");
  context.require_float(0);
  context.require_float(2);
  context.require_same_type(0, 1);
  context.require_same_type(1, past);
  context.require_same_type(2, past + 1);
  context.require_class(options_.scores.bias_input,
                        {TypeClass::Bool, TypeClass::Float, TypeClass::Signed, TypeClass::Unsigned});
  for (const size_t input : {options_.scores.padding_input, options_.scores.cache_length_input}) {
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

void DotProductAttention::check_bias(const InferContext& context, Dims scores) const {
  const size_t input = options_.scores.bias_input;
  if (!context.has_input(input)) return;
  if (options_.scores.bias_may_be_short && context.rank(input) > 0) {
    scores.back() = min_dim(scores.back(), context.shape(input).back());
    require(!conflict(scores.back(), context.shape(input).back()),
            "the mask covers {} keys, but there are {}", context.shape(input).back(), scores.back());
  }
  require_broadcasts_to(context, input, scores, "the mask or bias");
}

void DotProductAttention::infer_shapes(InferContext& context) const {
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
  check_bias(context, scores);
  context.set_shape(0,
                    HeadDims{query.batch, query.heads, query.length, value_size}.shape(context.rank(0) == 3));
  context.set_shape(3, scores);
}

Dim DotProductAttention::multiply_adds(const InferContext& context) const {
  return product(scores_shape(context)) * (head_dims(context, 0, options_.query_heads, "the query").size +
                                           head_dims(context, 2, options_.key_heads, "the value").size);
}

void DotProductAttention::run(RunContext& context) const { run_attention<double>(context, options_); }

Task DotProductAttention::prepare(const InferContext& context) const {
  if (options_.needs_doubles || context.type(0) == DataType::Float64 ||
      context.type(2) == DataType::Float64 || element_count(context.output_sizes(0)) == 0) {
    return {};
  }
  return Task("attention", [this](RunContext& run) { run_attention<float>(run, options_); });
}

}  // namespace tercel
