#include "ops/attention/plain_attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/attention/attention_problem.h"

namespace tercel {
namespace {

constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

struct QueryPosition {
  int64_t item;
  int64_t head;
  int64_t query;
};

double score_term(const ScoreTerms<double>& terms, QueryPosition at, int64_t key) {
  if (!terms.data) return 0;
  const SmallInts& strides = terms.strides;
  return terms.data[at.item * strides[0] + at.head * strides[1] + at.query * strides[2] + key * strides[3]];
}

void attention_weights(std::span<double> row) {
  const double greatest = *std::max_element(row.begin(), row.end());
  double sum = 0;
  for (double& score : row) sum += score = std::exp(score - greatest);
  for (double& score : row) score /= sum;
}

/// Turns one query's products with all keys into weights, in place.
void weigh_products(const AttentionProblem<double>& p, const AttentionOptions& options, QueryPosition at,
                    std::span<double> row) {
  const auto report = [&](kernels::ScoreStage stage) {
    const int64_t number = (at.item * p.queries.heads + at.head) * p.queries.length + at.query;
    if (p.report && stage == options.reported)
      std::copy(row.begin(), row.end(), p.report + number * p.keys.length);
  };
  report(kernels::ScoreStage::Product);
  if (const double cap = options.softcap; cap > 0) {
    for (double& score : row) score = cap * std::tanh(score / cap);
  }
  report(kernels::ScoreStage::Capped);

  const auto [begin, end] = p.windows[at.item].of(at.query);
  bool sees_a_key = false;
  for (int64_t key = begin; key < end; ++key) {
    const double bias = score_term(p.bias, at, key);
    row[key] = row[key] + bias + score_term(p.padding, at, key);
    sees_a_key = sees_a_key || bias != kHiddenScore;
  }
  std::fill(row.begin(), row.begin() + begin, kHiddenScore);
  std::fill(row.begin() + end, row.end(), kHiddenScore);
  report(kernels::ScoreStage::Masked);
  if (sees_a_key || !options.zeroes_hidden_rows) {
    attention_weights(row);
  } else {
    std::fill(row.begin(), row.end(), 0.0);
  }
  report(kernels::ScoreStage::Weights);
}

void attend_one_query(const AttentionProblem<double>& p, const AttentionOptions& options, QueryPosition at,
                      std::span<double> weights) {
  const int64_t key_head = at.head / p.group();
  const double* q = p.queries.row(at.item, at.head, at.query);
  for (int64_t key = 0; key < p.keys.length; ++key) {
    const double* k = p.keys.row(at.item, key_head, key);
    weights[key] = 0;
    for (int64_t i = 0; i < p.keys.size; ++i) weights[key] += p.scale * q[i] * k[i];
  }
  if (!weights.empty()) weigh_products(p, options, at, weights);
  double* y = p.results.row(at.item, at.head, at.query);
  std::fill_n(y, p.values.size, 0.0);
  for (int64_t key = 0; key < p.keys.length; ++key) {
    const double* v = p.values.row(at.item, key_head, key);
    for (int64_t i = 0; i < p.values.size; ++i) y[i] += weights[key] * v[i];
  }
}

}  // namespace

void run_plain_attention(RunContext& context, const AttentionOptions& options) {
  const AttentionProblem<double> p = attention_problem<double>(context, options);
  const int64_t keys = p.keys.length;
  if (p.queries.length == 0) return;
  const std::span<double> rows = context.scratch<double>(checked_mul(keys, context.pool().threads()));
  const auto attend_queries = [&](int64_t begin, int64_t end, int thread) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t head = i / p.queries.length;
      attend_one_query(p, options, {head / p.queries.heads, head % p.queries.heads, i % p.queries.length},
                       rows.subspan(thread * keys, keys));
    }
  };
  context.pool().parallel_for(p.queries.batch * p.queries.heads * p.queries.length,
                              16 * keys * (p.keys.size + p.values.size), attend_queries);
}

}  // namespace tercel
