#include "ops/attention/attention_problem.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/attention/group_query.h"
#include "ops/attention/present.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

template <class T>
HeadRows<const T> given_rows(RunContext& context, size_t input, int64_t heads) {
  const Shape& shape = context.input(input).shape();
  HeadLayout layout(shape, heads);
  if constexpr (std::is_same_v<T, float>) {
    if (context.cache(input)) {
      const FloatMatrices matrices = context.matrices(input);
      layout.leave_room(matrices.rows_apart, /*packed=*/shape.size() == 3);
      return {layout, matrices.data};
    }
  }
  return {layout, context.read<T>(input).data()};
}

/// The keys (input 1) or the values (2) behind their past. They are also the output of the same number.
template <class T>
HeadRows<const T> rows_with_past(RunContext& context, size_t input, const AttentionOptions& options) {
  const HeadRows<const T> fresh = given_rows<T>(context, input, options.key_heads);
  const size_t past_input = options.past_input + input - 1;
  const bool has_past = context.has_input(past_input);
  if (!has_past && !context.has_output(input)) return fresh;

  const int64_t past = has_past ? context.input(past_input).shape()[2] : 0;
  Present<T> all(context, past_input, input,
                 SmallInts{fresh.batch, fresh.heads, past + fresh.length, fresh.size});
  for (int64_t item = 0; item < fresh.batch && fresh.length > 0 && fresh.size > 0; ++item) {
    for (int64_t head = 0; head < fresh.heads; ++head) {
      for (int64_t i = 0; i < fresh.length; ++i)
        std::copy_n(fresh.row(item, head, i), fresh.size, all.row_to_write(item, head, past + i));
    }
  }
  return all.rows();
}

template <class T>
ScoreTerms<T> read_score_bias(RunContext& context, size_t input, IntSpan scores) {
  if (!context.has_input(input)) return {};
  const Tensor& bias = context.input(input);
  const SmallInts strides = broadcast_strides(bias.shape(), scores);
  if (bias.type() != DataType::Bool) return {context.read<T>(input).data(), strides};
  const auto* visible = static_cast<const uint8_t*>(bias.data());
  const std::span<T> terms = context.scratch<T>(bias.size());
  for (size_t i = 0; i < terms.size(); ++i)
    terms[i] = visible[i] != 0 ? 0 : -std::numeric_limits<T>::infinity();
  return {terms.data(), strides};
}

template <class T>
ScoreTerms<T> read_key_padding(RunContext& context, const AttentionOptions& options, IntSpan scores) {
  if (options.padding_input == 0 || !context.has_input(options.padding_input)) return {};
  const IntSpan marks = context.read<int64_t>(options.padding_input);
  const size_t rank = context.input(options.padding_input).shape().size();
  if (rank == 2 && context.input(options.padding_input).shape()[1] == 1) return {};
  const int64_t batch = scores[0];
  const int64_t keys = scores[3];
  const std::span<T> terms = context.scratch<T>(rank == 1 ? batch * keys : std::ssize(marks));
  const auto is_real = [&](int64_t i) {
    if (rank > 1) return marks[i] > 0;
    const int64_t start = std::ssize(marks) == 2 * batch ? marks[batch + i / keys] : 0;
    return i % keys >= start && i % keys < marks[i / keys];
  };
  for (int64_t i = 0; i < std::ssize(terms); ++i) terms[i] = is_real(i) ? 0 : options.padding_score;
  return {terms.data(), broadcast_strides(SmallInts{batch, 1, rank == 3 ? scores[2] : 1, keys}, scores)};
}

std::span<const kernels::KeyWindow> read_key_windows(RunContext& context, const AttentionOptions& options,
                                                     IntSpan scores) {
  constexpr int64_t kFar = kernels::KeyWindow::kFar;
  const int64_t keys = scores[3];
  const bool has_lengths = options.cache_length_input != 0 && context.has_input(options.cache_length_input);
  const IntSpan lengths = has_lengths ? context.read<int64_t>(options.cache_length_input) : IntSpan();
  const bool bias_sets_limit = options.bias_may_be_short && context.has_input(options.bias_input) &&
                               !context.input(options.bias_input).shape().empty();
  const int64_t covered = bias_sets_limit ? context.input(options.bias_input).shape().back() : keys;

  const std::span<kernels::KeyWindow> windows = context.scratch<kernels::KeyWindow>(scores[0]);
  for (size_t item = 0; item < windows.size(); ++item) {
    const int64_t length = has_lengths ? lengths[item] : keys;
    require(length >= 0 && length <= keys, "'nonpad_kv_seqlen' holds {}, but must be from 0 to the {} keys",
            length, keys);
    // The position of the first query among the keys.
    int64_t own_key = has_lengths ? length - scores[2] : 0;
    if (context.has_input(options.past_input)) own_key = context.input(options.past_input).shape()[2];
    windows[item] = {.limit = std::min(length, covered),
                     .begin = own_key - std::min(options.keys_before.value_or(kFar), kFar),
                     .end = own_key + std::min(options.keys_after.value_or(kFar), kFar) + 1};
  }
  return windows;
}

template <class T>
AttentionProblem<T> separate_operands(RunContext& context, const AttentionOptions& options) {
  AttentionProblem<T> p{
      .queries = {{context.input(0).shape(), options.query_heads}, context.read<T>(0).data()},
      .keys = rows_with_past<T>(context, 1, options),
      .values = rows_with_past<T>(context, 2, options),
      .results = {{context.output(0).shape(), options.query_heads}, context.write<T>(0).data()},
      .report = context.has_output(3) ? context.write<T>(3).data() : nullptr};
  if (p.keys.length > 0 && p.queries.length > 0) {
    p.windows = read_key_windows(
        context, options, SmallInts{p.queries.batch, p.queries.heads, p.queries.length, p.keys.length});
  }
  return p;
}

}  // namespace

template <class T>
AttentionProblem<T> attention_problem(RunContext& context, const AttentionOptions& options) {
  AttentionProblem<T> p = options.kind == AttentionOperator::GroupQuery
                              ? group_query_operands<T>(context, options)
                              : separate_operands<T>(context, options);
  p.scale =
      static_cast<T>(options.scale ? *options.scale : 1 / std::sqrt(static_cast<double>(p.queries.size)));
  if (p.keys.length == 0 || p.queries.length == 0) return p;
  const SmallInts scores{p.queries.batch, p.queries.heads, p.queries.length, p.keys.length};
  p.bias = read_score_bias<T>(context, options.bias_input, scores);
  p.padding = read_key_padding<T>(context, options, scores);
  return p;
}

template AttentionProblem<float> attention_problem(RunContext&, const AttentionOptions&);
template AttentionProblem<double> attention_problem(RunContext&, const AttentionOptions&);

}  // namespace tercel
