// ONNX Runtime's CDist, which skl2onnx writes for nearest neighbours and Gaussian processes.

#include <cmath>

#include "base/work.h"
#include "ops/linear/typed_products.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class PairwiseDistance final : public Operator {
 public:
  explicit PairwiseDistance(const NodeContext& node) {
    const std::string metric = node.get_string("metric", "sqeuclidean");
    takes_root_ = metric == "euclidean";
    if (!takes_root_ && metric != "sqeuclidean")
      unsupported("the metric '{}' is not supported; use euclidean or sqeuclidean", metric);
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_same_type(0, 1);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 2);
    context.require_rank(1, 2);
    context.require_shape(1, {context.shape(1)[0], context.shape(0)[1]}, "the second matrix");
    context.set_shape(0, {context.shape(0)[0], context.shape(1)[0]});
  }

  // By differences, since a product of the two matrices would lose the digits of near points.
  void run(RunContext& context) const override {
    const int64_t features = context.input(0).shape()[1];
    const int64_t points = context.input(1).shape()[0];
    const double* const a = context.read<double>(0).data();
    const double* const b = context.read<double>(1).data();
    const std::span<double> y = context.write<double>(0);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      if (i % points == 0) context.count_work(work_of(points, features));
      const double* const row = a + i / points * features;
      const double* const point = b + i % points * features;
      double sum = 0;
      for (int64_t k = 0; k < features; ++k) sum += (row[k] - point[k]) * (row[k] - point[k]);
      y[i] = takes_root_ ? std::sqrt(sum) : sum;
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.sizes(0)[1] == 0) return {};
    if (context.type(0) == DataType::Float64)
      return Task("product", [this](RunContext& run) { measure<double>(run); });
    return Task("product", [this](RunContext& run) { measure<float>(run); });
  }

 private:
  template <class T>
  void measure(RunContext& run) const {
    const int64_t features = run.input(0).shape()[1];
    const Shape& shape = run.output(0).shape();
    const std::span<T> y = run.write<T>(0);
    const kernels::TypedProduct<T> product{{run.read<T>(0).data(), features, 1},
                                           {run.read<T>(1).data(), 1, features},
                                           {y.data(), shape[1], 1},
                                           shape[0],
                                           features,
                                           shape[1],
                                           kernels::Pairing::SquaredDifference};
    parallel_typed_products<T>(1, [&](int64_t) { return product; }, run.pool());
    if (!takes_root_) return;
    for (T& distance : y) distance = std::sqrt(distance);
  }

  bool takes_root_ = false;
};

}  // namespace

void register_pairwise_distance(OpRegistry& registry) {
  registry.add<PairwiseDistance>("CDist", {.inputs = {2}, .domain = kMicrosoftDomain});
}

}  // namespace tercel
