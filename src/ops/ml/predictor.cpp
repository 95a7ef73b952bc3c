#include "ops/ml/predictor.h"

#include <algorithm>
#include <numeric>

#include "base/work.h"
#include "ops/common/conversion.h"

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

void Predictor::run(RunContext& context) const { predict_all(context, /*in_floats=*/false); }

SmallInts Predictor::pack(const InputInfos& inputs) {
  if (inputs.type(0) != DataType::Float32 || anchors_.empty()) return {};
  // A few anchors make dot products. Many fill the lanes of a vector themselves.
  constexpr int64_t kFewAnchors = 8;
  float_anchors_.resize(anchors_.size());
  const bool are_few = sizes_.measures <= kFewAnchors;
  anchor_matrix_ = {float_anchors_.data(), are_few ? 1 : sizes_.measures, are_few ? sizes_.features : 1};
  for (int64_t i = 0; i < std::ssize(anchors_); ++i) {
    float_anchors_[i % sizes_.features * anchor_matrix_.row_stride +
                   i / sizes_.features * anchor_matrix_.column_stride] = static_cast<float>(anchors_[i]);
  }
  return {};
}

Task Predictor::prepare(const InferContext& context) const {
  if (context.type(0) != DataType::Float32 || !measures_floats()) return {};
  return [this](RunContext& run) { predict_all(run, /*in_floats=*/true); };
}

void Predictor::measure(std::span<const double> x, std::span<double> measures,
                        std::span<double> /*work*/) const {
  const auto squared_difference = [](double a, double b) { return (a - b) * (a - b); };
  for (size_t i = 0; i < measures.size(); ++i) {
    const double* anchor = anchors_.data() + i * x.size();
    measures[i] =
        pairing_ == kernels::Pairing::Product
            ? dot_product(x, anchor)
            : std::inner_product(x.begin(), x.end(), anchor, 0.0, std::plus<>(), squared_difference);
  }
}

void Predictor::measure_floats(const float* x, int64_t samples, int64_t features, double* measures,
                               float* room) const {
  const int64_t count = sizes_.measures;
  std::get<kernels::TypedProductKernel<float>>(kernels::typed_product_kernels())(
      {{x, features, 1}, anchor_matrix_, {room, count, 1}, samples, features, count, pairing_}, 0, samples, 0,
      count);
  convert_with_kernels(DataType::Float32, room, DataType::Float64, measures, samples * count);
}

void Predictor::predict_all(RunContext& context, bool in_floats) const {
  const int64_t samples = context.output(0).shape().front();
  const int64_t features = context.input(0).shape().back();
  const int64_t block = std::min<int64_t>(in_floats ? 128 : 1, samples);
  const std::span<const double> x = in_floats ? std::span<const double>() : context.read<double>(0);
  const std::span<double> y = context.write<double>(score_output());
  const std::span<int64_t> classes = context.scratch<int64_t>(samples);
  const int threads = context.pool().threads();
  const int64_t doubles = checked_add(sizes_.work, checked_mul(block, sizes_.measures));
  const int64_t floats = in_floats ? checked_mul(block, room()) : 0;
  const std::span<double> all_doubles = context.scratch<double>(checked_mul(doubles, threads));
  const std::span<float> all_floats = context.scratch<float>(checked_mul(floats, threads));
  context.count_work(work_of(samples, sizes_.cost) / 8);
  context.pool().parallel_for(
      ceil_div(samples, block), block * sizes_.cost, [&](int64_t begin, int64_t end, int thread) {
        const std::span<double> work = all_doubles.subspan(thread * doubles, sizes_.work);
        double* measures = work.data() + sizes_.work;
        for (int64_t first = begin * block; first < std::min(end * block, samples); first += block) {
          const int64_t count = std::min(block, samples - first);
          if (in_floats)
            measure_floats(context.floats(0) + first * features, count, features, measures,
                           all_floats.data() + thread * floats);
          else
            measure(x.subspan(first * features, features), std::span(measures, sizes_.measures), work);
          for (int64_t i = 0; i < count; ++i) {
            const std::span<double> scores = y.subspan((first + i) * sizes_.scores, sizes_.scores);
            classes[first + i] =
                predict(std::span(measures + i * sizes_.measures, sizes_.measures), scores, work);
            apply_post_transform(transform_, scores);
          }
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
  return std::transform_reduce(a.begin(), a.end(), b, 0.0);
}

}  // namespace tercel
