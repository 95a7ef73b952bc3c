#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "kernels/element_loops.h"
#include "ops/common/conversion.h"
#include "ops/common/draw.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// With a seed, a session's first run always draws the same numbers, its second run others, and so on.
class RandomOperator : public Operator {
 public:
  RandomOperator(const NodeContext& node, DataType default_type)
      : type_(node.get_data_type("dtype", default_type)),
        next_seed_(node.has("seed") ? std::bit_cast<uint32_t>(node.get_float("seed"))
                                    : std::random_device()()) {}

  bool is_deterministic() const final { return false; }

 protected:
  DataType output_type() const { return type_; }

  /// Each run has a generator of its own, so that concurrent runs share only a counter.
  FractionSource new_generator() const {
    constexpr uint32_t kOddStep = 0x9E3779B9;
    return FractionSource(next_seed_.fetch_add(kOddStep, std::memory_order_relaxed));
  }

 private:
  DataType type_;
  mutable std::atomic<uint32_t> next_seed_;
};

enum class RandomLaw { Uniform, Normal };

/// The shape is that of the input in the Like forms, and otherwise an attribute.
class RandomFill final : public RandomOperator {
 public:
  RandomFill(const NodeContext& node, RandomLaw law)
      : RandomOperator(node, node.has_input(0) ? node.type(0) : DataType::Float32),
        law_(law),
        offset_(node.get_float(law == RandomLaw::Normal ? "mean" : "low", 0)),
        scale_(law == RandomLaw::Normal ? node.get_float("scale", 1) : node.get_float("high", 1) - offset_) {
    if (!node.has_input(0)) shape_ = node.get("shape", AttributeKind::Ints).ints;
  }

  void infer_types(InferContext& context) const override {
    require(is_float(output_type()), "the output must hold floats, but would be {}; set dtype",
            output_type());
    context.set_type(0, output_type());
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, context.has_input(0) ? context.shape(0) : to_dims(shape_));
  }

  void run(RunContext& context) const override {
    FractionSource generator = new_generator();
    for (double& y : context.write<double>(0)) {
      y = offset_ + scale_ * (law_ == RandomLaw::Normal ? draw_normal(generator) : generator.draw());
    }
  }

  /// The same draws, with the logarithms and cosines of a block taken together.
  Task prepare(const InferContext& /*context*/) const override {
    if (law_ != RandomLaw::Normal) return {};
    return [this](RunContext& run) {
      constexpr int64_t kBlock = 512;
      FractionSource generator = new_generator();
      const int64_t size = run.output(0).size();
      std::array<double, kBlock> radii;
      std::array<double, kBlock> angles;
      for (int64_t done = 0; done < size; done += kBlock) {
        const int64_t count = std::min(kBlock, size - done);
        const auto apply = [count](kernels::ElementFunction function, double* values) {
          kernels::element_loop(function, DataType::Float64)(std::array<const void*, 1>{values}.data(),
                                                             values, count);
        };
        for (int64_t i = 0; i < count; ++i) {
          radii[i] = 1 - generator.draw();
          angles[i] = 2 * std::numbers::pi * generator.draw();
        }
        apply(kernels::ElementFunction::Log, radii.data());
        apply(kernels::ElementFunction::Cos, angles.data());
        for (int64_t i = 0; i < count; ++i) radii[i] *= -2;
        apply(kernels::ElementFunction::Sqrt, radii.data());
        for (int64_t i = 0; i < count; ++i) radii[i] = offset_ + scale_ * (radii[i] * angles[i]);
        convert_with_kernels(DataType::Float64, radii.data(), output_type(),
                             skip_elements(output_type(), run.output(0).mutable_data(), done), count);
      }
    };
  }

 private:
  /// Box and Muller's method: the standard library's distributions differ between platforms.
  static double draw_normal(FractionSource& generator) {
    const double radius = std::sqrt(-2 * std::log(1 - generator.draw()));
    return radius * std::cos(2 * std::numbers::pi * generator.draw());
  }

  RandomLaw law_;
  double offset_;
  double scale_;
  Shape shape_;
};

class Bernoulli final : public RandomOperator {
 public:
  explicit Bernoulli(const NodeContext& node) : RandomOperator(node, node.type(0)) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    require(is_number(output_type()) || output_type() == DataType::Bool,
            "dtype must be a number or bool, but is {}", output_type());
    context.set_type(0, output_type());
  }

  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    FractionSource generator = new_generator();
    const std::span<const double> chances = context.read<double>(0);
    const std::span<bool> y = context.write<bool>(0);
    for (size_t i = 0; i < y.size(); ++i) {
      require(chances[i] >= 0 && chances[i] <= 1, "probabilities must be from 0 to 1, but one is {}",
              chances[i]);
      y[i] = generator.draw() < chances[i];
    }
  }
};

class Multinomial final : public RandomOperator {
 public:
  explicit Multinomial(const NodeContext& node)
      : RandomOperator(node, DataType::Int32), samples_(node.get_int("sample_size", 1)) {}

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    require(output_type() == DataType::Int32 || output_type() == DataType::Int64,
            "dtype must be int32 or int64, but is {}", output_type());
    context.set_type(0, output_type());
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 2);
    require(!context.shape(0)[1].is(0), "there must be at least one class");
    context.set_shape(0, {context.shape(0)[0], samples_});
  }

  void run(RunContext& context) const override {
    FractionSource generator = new_generator();
    const int64_t classes = context.input(0).shape()[1];
    const std::span<const double> logits = context.read<double>(0);
    const std::span<int64_t> y = context.write<int64_t>(0);
    const std::span<double> totals = context.scratch<double>(classes);
    for (int64_t row = 0; row < context.input(0).shape()[0]; ++row) {
      accumulate_weights(logits.subspan(row * classes, classes), totals);
      require(totals.back() >= 1, "row {} needs a finite log-probability, and no NaN or +inf", row);
      for (int64_t& sample : y.subspan(row * samples_, samples_)) {
        const double point = generator.draw() * totals.back();
        sample = std::upper_bound(totals.begin(), totals.end() - 1, point) - totals.begin();
      }
    }
  }

 private:
  static void accumulate_weights(std::span<const double> logits, std::span<double> totals) {
    const double largest = *std::max_element(logits.begin(), logits.end());
    double total = 0;
    for (size_t i = 0; i < logits.size(); ++i) totals[i] = total += std::exp(logits[i] - largest);
  }

  int64_t samples_;
};

}  // namespace

void register_random(OpRegistry& registry) {
  registry.add<RandomFill>("RandomUniform", {.inputs = {0}}, RandomLaw::Uniform);
  registry.add<RandomFill>("RandomNormal", {.inputs = {0}}, RandomLaw::Normal);
  registry.add<RandomFill>("RandomUniformLike", {}, RandomLaw::Uniform);
  registry.add<RandomFill>("RandomNormalLike", {}, RandomLaw::Normal);
  registry.add<Bernoulli>("Bernoulli", {.since = 15});
  registry.add<Multinomial>("Multinomial", {.since = 7});
}

}  // namespace tercel
