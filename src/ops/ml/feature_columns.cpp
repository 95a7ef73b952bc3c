// ArrayFeatureExtractor and FeatureVectorizer, which pick and join columns.

#include <algorithm>

#include "base/work.h"
#include "ops/ml/ml_node.h"
#include "ops/move/indexing.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class ArrayFeatureExtractor final : public Operator {
 public:
  void infer_types(InferContext& context) const override { context.require_type(1, {DataType::Int64}); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    require(!shape.empty(), "input 0 must have an axis to pick from, but is a scalar");
    shape.back() = product(context.shape(1));
    if (shape.size() == 1) shape.insert(shape.begin(), 1);  // Converters rely on getting one row.
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    const int64_t features = x.shape().back();
    const IntSpan columns = context.read<int64_t>(1);
    for (const int64_t column : columns) {
      require(column >= 0 && column < features, "index {} is out of range for {} features", column, features);
    }
    gather_slices(x, {x.size() / features, features, 1}, columns, context.output(0), context.pool());
  }
};

/// Each input is cut, or padded with zeros, to the width that the attribute gives it.
class FeatureVectorizer final : public Operator {
 public:
  explicit FeatureVectorizer(const NodeContext& node) : widths_(node.get_ints("inputdimensions")) {
    require_list_length("inputdimensions", widths_.size(), node.input_count());
    for (const int64_t width : widths_) {
      require(width >= 0, "'inputdimensions' holds the negative size {}", width);
      total_ = checked_add(total_, width);
    }
  }

  void infer_types(InferContext& context) const override {
    for (size_t i = 0; i < context.input_count(); ++i) context.require_number(i);
    context.set_type(0, DataType::Float32);
  }

  void infer_shapes(InferContext& context) const override {
    const Dim samples = sample_count(context);
    for (size_t i = 1; i < context.input_count(); ++i) {
      require(!conflict(sample_count(context, i), samples), "input {} has {} samples, but input 0 has {}", i,
              sample_count(context, i), samples);
    }
    context.set_shape(0, {samples, total_});
  }

  void run(RunContext& context) const override {
    const std::span<float> y = context.write<float>(0);
    std::fill(y.begin(), y.end(), 0);
    int64_t column = 0;
    for (size_t i = 0; i < widths_.size(); column += widths_[i++]) {
      context.count_work(work_of(std::ssize(y) / total_));
      const float* x = context.read<float>(i).data();
      const int64_t features = context.input(i).shape().back();
      for (int64_t row = 0; row < std::ssize(y) / total_; ++row)
        std::copy_n(x + row * features, std::min(features, widths_[i]), y.data() + row * total_ + column);
    }
  }

 private:
  std::vector<int64_t> widths_;
  int64_t total_ = 0;
};

}  // namespace

void register_feature_columns(OpRegistry& registry) {
  registry.add<ArrayFeatureExtractor>("ArrayFeatureExtractor", {.inputs = {2}, .domain = kMlDomain});
  registry.add<FeatureVectorizer>("FeatureVectorizer", {.inputs = {1, Arity::kMany}, .domain = kMlDomain});
}

}  // namespace tercel
