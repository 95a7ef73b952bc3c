#include "ops/attention/attention_scores.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/activation.h"
#include "kernels/binary.h"
#include "kernels/softmax.h"
#include "ops/common/broadcast.h"

namespace tercel {
namespace {

template <class T>
constexpr T kHiddenScore = -std::numeric_limits<T>::infinity();

void combine_scores(kernels::Binary operation, float* row, int64_t count, const float* other, int64_t step) {
  kernels::combine(operation, {.inputs = {{{.step = 1}, {.step = step}}}, .columns = count}, row, other, row);
}

void add_to_scores(float* row, int64_t count, const float* terms, int64_t step) {
  if (count > 0) combine_scores(kernels::Binary::Add, row, count, terms, step);
}
void add_to_scores(double* row, int64_t count, const double* terms, int64_t step) {
  for (int64_t i = 0; i < count; ++i) row[i] += terms[i * step];
}

void cap_scores(float* row, int64_t count, float cap) {
  combine_scores(kernels::Binary::Div, row, count, &cap, 0);
  kernels::activate({.kind = kernels::Activation::Kind::Tanh}, row, row, count);
  combine_scores(kernels::Binary::Mul, row, count, &cap, 0);
}
void cap_scores(double* row, int64_t count, double cap) {
  for (int64_t i = 0; i < count; ++i) row[i] = cap * std::tanh(row[i] / cap);
}

void softmax_of_scores(float* row, int64_t count) { kernels::softmax_rows(row, row, 1, count); }
void softmax_of_scores(double* row, int64_t count) {
  const double greatest = *std::max_element(row, row + count);
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += row[i] = std::exp(row[i] - greatest);
  for (int64_t i = 0; i < count; ++i) row[i] /= sum;
}

}  // namespace

template <class T>
AttentionScores<T>::AttentionScores(RunContext& context, const ScoreRules& rules, IntSpan shape,
                                    std::optional<int64_t> past, T* report)
    : rules_(rules), shape_(shape), past_(past), report_(report) {
  if (context.has_input(rules.bias_input)) read_bias(context);
  if (rules.padding_input != 0 && context.has_input(rules.padding_input)) read_padding(context);
  if (rules.cache_length_input != 0 && context.has_input(rules.cache_length_input))
    cache_lengths_ = context.read<int64_t>(rules.cache_length_input);
  for (const int64_t length : cache_lengths_) {
    require(length >= 0 && length <= shape[3],
            "'nonpad_kv_seqlen' holds {}, but must be from 0 to the {} keys", length, shape[3]);
  }
}

template <class T>
auto AttentionScores<T>::visible_keys(int64_t item, int64_t query) const -> KeyRange {
  int64_t end = cache_lengths_.empty() ? shape_[3] : cache_lengths_[item];
  const int64_t own_key = query + past_.value_or(cache_lengths_.empty() ? 0 : end - shape_[2]);
  if (rules_.keys_after && *rules_.keys_after < end - own_key)
    end = std::max<int64_t>(own_key + *rules_.keys_after + 1, 0);
  if (!bias_strides_.empty()) end = std::min(end, bias_length_);
  const bool has_start = rules_.keys_before && *rules_.keys_before < own_key;
  return {has_start ? std::min(own_key - *rules_.keys_before, end) : 0, end};
}

template <class T>
void AttentionScores<T>::read_bias(RunContext& context) {
  const Tensor& bias = context.input(rules_.bias_input);
  bias_strides_ = broadcast_strides(bias.shape(), shape_);
  bias_length_ = rules_.bias_may_be_short && !bias.shape().empty() ? bias.shape().back() : shape_[3];
  if (bias.type() != DataType::Bool) {
    bias_ = context.read<T>(rules_.bias_input).data();
    return;
  }
  const auto* visible = static_cast<const uint8_t*>(bias.data());
  T* terms = context.scratch<T>(bias.size()).data();
  for (int64_t i = 0; i < bias.size(); ++i) terms[i] = visible[i] != 0 ? 0 : kHiddenScore<T>;
  bias_ = terms;
}

template <class T>
void AttentionScores<T>::read_padding(RunContext& context) {
  const IntSpan marks = context.read<int64_t>(rules_.padding_input);
  const size_t rank = context.input(rules_.padding_input).shape().size();
  const int64_t batch = shape_[0];
  const int64_t keys = shape_[3];
  const std::span<T> terms = context.scratch<T>(rank == 1 ? batch * keys : std::ssize(marks));
  const auto is_real = [&](int64_t i) {
    if (rank > 1) return marks[i] > 0;
    const int64_t start = std::ssize(marks) > batch ? marks[batch + i / keys] : 0;
    return i % keys >= start && i % keys < marks[i / keys];
  };
  for (int64_t i = 0; i < std::ssize(terms); ++i) terms[i] = is_real(i) ? 0 : rules_.padding_score;
  padding_ = terms.data();
  pads_each_query_ = rank == 3;
}

template <class T>
void AttentionScores<T>::weigh(T* row, int64_t item, int64_t head, int64_t query) const {
  const int64_t queries = shape_[2];
  const int64_t keys = shape_[3];
  const auto report = [&](ScoreStage stage) {
    if (report_ && stage == rules_.reported)
      std::copy_n(row, keys, report_ + ((item * shape_[1] + head) * queries + query) * keys);
  };
  report(ScoreStage::Product);
  if (rules_.softcap > 0) cap_scores(row, keys, rules_.softcap);
  report(ScoreStage::Capped);

  const auto [begin, end] = visible_keys(item, query);
  int64_t first_seen = begin;
  if (!bias_strides_.empty() && begin < end) {
    const T* bias = bias_ + item * bias_strides_[0] + head * bias_strides_[1] + query * bias_strides_[2];
    const int64_t step = bias_strides_[3];
    add_to_scores(row + begin, end - begin, bias + begin * step, step);
    while (first_seen < end && bias[first_seen * step] == kHiddenScore<T>) ++first_seen;
  }
  if (padding_) {
    const T* padding = padding_ + (pads_each_query_ ? item * queries + query : item) * keys;
    add_to_scores(row + begin, end - begin, padding + begin, 1);
  }
  std::fill(row, row + begin, kHiddenScore<T>);
  std::fill(row + end, row + keys, kHiddenScore<T>);
  report(ScoreStage::Masked);
  if (first_seen == end && rules_.zeroes_hidden_rows) {
    std::fill_n(row, keys, T{0});
  } else {
    softmax_of_scores(row, keys);
  }
  report(ScoreStage::Weights);
}

template class AttentionScores<float>;
template class AttentionScores<double>;

}  // namespace tercel
