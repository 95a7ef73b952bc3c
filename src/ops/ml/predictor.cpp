#include "ops/ml/predictor.h"

#include <algorithm>
#include <numeric>
#include "base/work.h"

namespace tercel {

void Predictor::infer_types(InferContext& context) const {
  context.require_number(0);
  context.set_type(0, labels_.type());
  context.set_type(score_output(), DataType::Float32);
}

void Predictor::infer_shapes(InferContext& context) const {
  const Dim features = feature_count(context);
  if (conflict(features, sizes_.features)) {
    require(sizes_.allows_more_features && features.value() > sizes_.features,
            "the input has {} features, but the model needs {}{}", features,
            sizes_.allows_more_features ? "at least " : "", sizes_.features);
  }
  context.set_shape(0, {sample_count(context)});
  context.set_shape(score_output(), {sample_count(context), sizes_.scores});
}

void Predictor::run(RunContext& context) const {
  const int64_t samples = context.output(0).shape().front();
  const int64_t features = context.input(0).shape().back();
  const std::span<const double> x = context.read<double>(0);
  const std::span<double> y = context.write<double>(score_output());
  const std::span<int64_t> classes = context.scratch<int64_t>(samples);
  const std::span<double> work = context.scratch<double>(checked_mul(sizes_.work, context.pool().threads()));
  context.count_work(work_of(samples, sizes_.cost) / 8);
  context.pool().parallel_for(samples, sizes_.cost, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t i = begin; i < end; ++i) {
      const std::span<double> scores = y.subspan(i * sizes_.scores, sizes_.scores);
      classes[i] =
          predict(x.subspan(i * features, features), scores, work.subspan(thread * sizes_.work, sizes_.work));
      apply_post_transform(transform_, scores);
    }
  });
  if (class_count() > 0) gather_from_table(labels_, classes, {}, context.output(0));
}

int64_t best_class(std::span<const double> scores) {
  // Classes that tie in the float output must tie here too, whatever the order of their sums.
  const auto lower = [](double a, double b) { return static_cast<float>(a) < static_cast<float>(b); };
  return std::max_element(scores.begin(), scores.end(), lower) - scores.begin();
}

void spread_binary_score(std::span<double> scores, bool is_probability) {
  scores[1] = scores[0];
  scores[0] = is_probability ? 1 - scores[1] : -scores[1];
}

double dot_product(std::span<const double> a, const double* b) {
  return std::inner_product(a.begin(), a.end(), b, 0.0);
}

}  // namespace tercel
