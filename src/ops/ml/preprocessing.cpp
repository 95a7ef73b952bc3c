// Scaler, Normalizer, Binarizer and Imputer.

#include <algorithm>
#include <cmath>

#include "ops/math/element_task.h"
#include "ops/ml/ml_node.h"
#include "ops/norm/normalization.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// A list holds one value for all features, or one for each position along the last axis.
void require_one_or_each_feature(const InferContext& context, std::string_view name, int64_t length) {
  const Dim features = context.rank(0) == 0 ? Dim(1) : context.shape(0).back();
  require(length == 1 || !conflict(features, length),
          "the input has {} features, but there are {} {}; expected one, or one for each", features, length,
          name);
}

class FeatureScaler final : public Operator {
 public:
  explicit FeatureScaler(const NodeContext& node)
      : offsets_(number_list(node, {"offset"})), scales_(number_list(node, {"scale"})) {
    if (offsets_.empty()) offsets_ = {0};
    if (scales_.empty()) scales_ = {1};
  }

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.set_type(0, DataType::Float32);
  }

  void infer_shapes(InferContext& context) const override {
    require_one_or_each_feature(context, "offsets", std::ssize(offsets_));
    require_one_or_each_feature(context, "scales", std::ssize(scales_));
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    const bool is_double = context.input(0).type() == DataType::Float64;
    const std::span<const double> x = context.read<double>(0);
    const std::span<float> y = context.write<float>(0);
    for (size_t i = 0; i < x.size(); ++i) {
      // A tree that follows can turn the last bit into another answer, so round as float arithmetic does.
      const double centred = x[i] - offsets_[i % offsets_.size()];
      y[i] = static_cast<float>((is_double ? centred : static_cast<float>(centred)) *
                                scales_[i % scales_.size()]);
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    const Shape shape = context.sizes(0);
    const auto loop_with = [&](const std::vector<double>& list) {
      return BroadcastLoop(shape, {shape, list.size() == 1 ? SmallInts() : SmallInts{std::ssize(list)}});
    };
    return [offsets = std::vector<float>(offsets_.begin(), offsets_.end()),
            scales = std::vector<float>(scales_.begin(), scales_.end()), subtract = loop_with(offsets_),
            multiply = loop_with(scales_)](RunContext& run) {
      float* y = run.output_floats(0);
      subtract.run(run.pool(), [&](const BroadcastBlock& block) {
        kernels::combine(kernels::Binary::Sub, block, run.floats(0), offsets.data(), y);
      });
      multiply.run(run.pool(), [&](const BroadcastBlock& block) {
        kernels::combine(kernels::Binary::Mul, block, y, scales.data(), y);
      });
    };
  }

 private:
  std::vector<double> offsets_;
  std::vector<double> scales_;
};

class SampleNormalizer final : public Operator {
 public:
  explicit SampleNormalizer(const NodeContext& node)
      : norm_(node.get_choice<Norm>("norm", {"MAX", "L1", "L2"})) {}

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    context.set_type(0, DataType::Float32);
  }

  void infer_shapes(InferContext& context) const override {
    feature_count(context);
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    const std::span<const double> x = context.read<double>(0);
    const std::span<float> y = context.write<float>(0);
    const size_t features = context.input(0).shape().back();
    for (size_t start = 0; start < x.size(); start += features) {
      const double norm = norm_of(x.subspan(start, features));
      for (size_t i = start; i < start + features; ++i)
        y[i] = static_cast<float>(norm == 0 ? x[i] : x[i] / norm);
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32 || norm_ == Norm::Max) return {};
    return unit_norm_task(split_at_axis(context.sizes(0), -1), norm_ == Norm::L1 ? 1 : 2);
  }

 private:
  enum class Norm { Max, L1, L2 };

  double norm_of(std::span<const double> sample) const {
    if (norm_ == Norm::Max) return *std::max_element(sample.begin(), sample.end());
    double sum = 0;
    for (const double value : sample) sum += norm_ == Norm::L1 ? std::abs(value) : value * value;
    return norm_ == Norm::L1 ? sum : std::sqrt(sum);
  }

  Norm norm_;
};

class Binarizer final : public Operator {
 public:
  explicit Binarizer(const NodeContext& node) : threshold_(node.get_float("threshold", 0)) {}

  void infer_types(InferContext& context) const override { context.require_number(0); }
  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    const std::span<const double> x = context.read<double>(0);
    std::transform(x.begin(), x.end(), context.write<float>(0).begin(),
                   [this](double value) { return value > threshold_ ? 1.0F : 0.0F; });
  }

 private:
  double threshold_;
};

class Imputer final : public Operator {
 public:
  explicit Imputer(const NodeContext& node)
      : values_(required_list(node, {"imputed_value_floats", "imputed_value_int64s"})),
        missing_float_(node.get_float("replaced_value_float", 0)),
        missing_integer_(node.get_int("replaced_value_int64", 0)) {
    node.require_number(0);
    require(is_float(node.type(0)) == is_float(values_.type()), "an input of type {} needs '{}'",
            node.type(0), is_float(node.type(0)) ? "imputed_value_floats" : "imputed_value_int64s");
    values_ = values_.cast(node.type(0));
  }

  void infer_shapes(InferContext& context) const override {
    require_one_or_each_feature(context, "imputed values", values_.size());
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override {
    context.copy_input(0, 0);
    if (is_float(values_.type())) {
      replace(context, missing_float_);
    } else {
      replace(context, missing_integer_);
    }
  }

  Task prepare(const InferContext& context) const override {
    const DataType type = context.type(0);
    if (type != DataType::Float32) return {};
    using enum kernels::ElementFunction;
    const BroadcastElementLoop::Operand x{type, context.sizes(0)};
    const BroadcastElementLoop::Operand flags{DataType::Bool, x.shape};
    const BroadcastElementLoop::Operand values{type, values_.size() == 1 ? Shape() : Shape{values_.size()}};
    const BroadcastElementLoop find(kernels::element_loop(std::isnan(missing_float_) ? IsNaN : Equal, type),
                                    flags, std::array{x, BroadcastElementLoop::Operand{type}});
    const BroadcastElementLoop choose(kernels::element_loop(Where, type), x, std::array{flags, values, x});
    return [this, find, choose](RunContext& run) {
      const auto missing = static_cast<float>(missing_float_);
      uint8_t* is_missing = run.scratch<uint8_t>(run.input(0).size()).data();
      find.run(run.pool(), {run.floats(0), &missing}, is_missing);
      choose.run(run.pool(), {is_missing, values_.data(), run.floats(0)}, run.output_floats(0));
    };
  }

 private:
  template <class T>
  void replace(RunContext& context, T missing) const {
    const DataType type = values_.type();
    const std::span<const T> x = context.read<T>(0);
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      if (std::isnan(missing) ? !std::isnan(x[i]) : x[i] != missing) continue;
      copy_elements(type, skip_elements(type, values_.data(), i % values_.size()),
                    skip_elements(type, context.output(0).mutable_data(), i), 1);
    }
  }

  Tensor values_;
  double missing_float_;
  int64_t missing_integer_;
};

}  // namespace

void register_preprocessing(OpRegistry& registry) {
  registry.add<FeatureScaler>("Scaler", {.domain = kMlDomain});
  registry.add<SampleNormalizer>("Normalizer", {.domain = kMlDomain});
  registry.add<Binarizer>("Binarizer", {.domain = kMlDomain});
  registry.add<Imputer>("Imputer", {.domain = kMlDomain});
}

}  // namespace tercel
