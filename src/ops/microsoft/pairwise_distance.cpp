// ONNX Runtime's CDist, which skl2onnx writes for nearest neighbours and Gaussian processes.

#include <cmath>

#include "base/work.h"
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

 private:
  bool takes_root_ = false;
};

}  // namespace

void register_pairwise_distance(OpRegistry& registry) {
  registry.add<PairwiseDistance>("CDist", {.inputs = {2}, .domain = kMicrosoftDomain});
}

}  // namespace tercel
