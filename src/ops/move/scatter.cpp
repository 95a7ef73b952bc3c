// Scatter, ScatterElements and ScatterND. Updates apply in order, so the last of several to one place wins.

#include <cmath>
#include <complex>
#include <utility>

#include "kernels/long_sum.h"
#include "ops/common/block_mover.h"
#include "ops/move/indexing.h"
#include "ops/registry.h"

namespace tercel {
namespace {

enum class ScatterReduction { None, Add, Mul, Max, Min, Mean };

ScatterReduction scatter_reduction_of(const NodeContext& node) {
  if (node.opset() < 16) return ScatterReduction::None;
  const auto reduction =
      node.get_choice<ScatterReduction>("reduction", {"none", "add", "mul", "max", "min", "mean"});
  require(reduction != ScatterReduction::Mean || node.opset() >= 29,
          "the reduction 'mean' needs opset 29 or later");
  return reduction;
}

/// Takes one of `count` terms into a mean. Each is divided first, so that no sum overflows. An integer's mean
/// is rounded down, and `remainder` keeps what is left over.
template <class T>
void add_to_mean(T term, T count, T& mean, T& remainder) {
  if constexpr (std::is_floating_point_v<T>) {
    mean += term / count;
  } else {
    T quotient = term / count;
    remainder += term % count;
    if (std::cmp_less(remainder, 0)) {
      remainder += count;
      --quotient;
    } else if (remainder >= count) {
      remainder -= count;
      ++quotient;
    }
    mean += quotient;
  }
}

template <class T>
T reduce_update(ScatterReduction reduction, T current, T update) {
  // Unsigned arithmetic wraps.
  using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if constexpr (std::is_arithmetic_v<T>) {
    if (reduction == ScatterReduction::Max) return update > current || std::isnan(update) ? update : current;
    if (reduction == ScatterReduction::Min) return update < current || std::isnan(update) ? update : current;
  }
  const auto a = static_cast<Wide>(current);
  const auto b = static_cast<Wide>(update);
  return static_cast<T>(reduction == ScatterReduction::Add ? a + b : a * b);
}

class ScatterOperator : public Operator {
 public:
  explicit ScatterOperator(const NodeContext& node) : reduction_(scatter_reduction_of(node)) {}

  void infer_types(InferContext& context) const override {
    require_index_type(context, 1);
    context.require_same_type(0, 2);
    if (reduction_ == ScatterReduction::Mean) context.require_number(0);
    const bool orders = reduction_ == ScatterReduction::Max || reduction_ == ScatterReduction::Min;
    const TypeClass elements = type_class(context.type(0));
    if ((elements == TypeClass::String && reduction_ != ScatterReduction::None) ||
        (elements == TypeClass::Complex && orders)) {
      unsupported("this 'reduction' has no meaning for {} elements", context.type(0));
    }
  }

 protected:
  void scatter(RunContext& context, IndexedSlices slices) const {
    const DataType type = context.input(0).type();
    if (reduction_ == ScatterReduction::None) return replace(context, slices);
    if (reduction_ == ScatterReduction::Mean) {
      if (type == DataType::UInt64) return average<uint64_t>(context, slices);
      return is_float(type) ? average<double>(context, slices) : average<int64_t>(context, slices);
    }
    const bool may_be_long_sum =
        reduction_ == ScatterReduction::Add && kernels::is_long_sum(std::ssize(slices.positions));
    if (type == DataType::Float32 && !may_be_long_sum) return reduce<float>(context, slices);
    if (type == DataType::UInt64) return reduce<uint64_t>(context, slices);
    if (type == DataType::Complex64) return reduce<std::complex<float>>(context, slices);
    if (type == DataType::Complex128) return reduce<std::complex<double>>(context, slices);
    is_float(type) ? reduce<double>(context, slices) : reduce<int64_t>(context, slices);
  }

 private:
  static void replace(RunContext& context, IndexedSlices slices) {
    context.copy_input(0, 0);
    const DataType type = context.input(0).type();
    const int64_t bytes = slices.size * static_cast<int64_t>(element_size(type));
    const auto* updates = static_cast<const std::byte*>(context.input(2).data());
    auto* target = static_cast<std::byte*>(context.output(0).mutable_data());
    with_block_mover(type, slices.size, [=](auto move) {
      for (int64_t i = 0; i < std::ssize(slices.positions); ++i) {
        move(updates + i * bytes, target + slices.positions[i] * bytes);
      }
    });
  }

  /// The output, which starts as a copy of the data.
  template <class T>
  static T* start_output(RunContext& context) {
    const Tensor& data = context.input(0);
    T* target = context.write<T>(0).data();
    convert_elements(data.type(), data.data(), data_type_of<T>, target, data.size());
    return target;
  }

  /// The data's own value is one of the terms.
  template <class T>
  static void average(RunContext& context, IndexedSlices slices) {
    T* means = start_output<T>(context);
    const std::span<T> remainders = context.scratch<T>(context.input(0).size());
    const std::span<T> counts = context.scratch<T>(std::ssize(remainders) / slices.size);
    std::ranges::fill(remainders, 0);
    std::ranges::fill(counts, 1);
    for (const int64_t position : slices.positions) ++counts[position];
    for (int64_t i = 0; i < std::ssize(remainders); ++i) {
      if (const T count = counts[i / slices.size]; count > 1)
        add_to_mean(std::exchange(means[i], 0), count, means[i], remainders[i]);
    }
    const T* update = context.read<T>(2).data();
    for (const int64_t position : slices.positions) {
      for (int64_t i = position * slices.size; i < (position + 1) * slices.size; ++i)
        add_to_mean(*update++, counts[position], means[i], remainders[i]);
    }
  }

  template <class T>
  void reduce(RunContext& context, IndexedSlices slices) const {
    T* target = start_output<T>(context);
    const T* update = context.read<T>(2).data();
    for (const int64_t position : slices.positions) {
      for (T& element : std::span(target + position * slices.size, slices.size)) {
        element = reduce_update(reduction_, element, *update++);
      }
    }
  }

  ScatterReduction reduction_;
};

class ScatterElements final : public ScatterOperator {
 public:
  explicit ScatterElements(const NodeContext& node) : ScatterOperator(node), axis_(node.get_int("axis", 0)) {}

  void infer_shapes(InferContext& context) const override {
    check_element_indices(context, axis_);
    context.require_shape(2, context.shape(1), "the updates");
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override { scatter(context, {element_offsets(context, axis_), 1}); }

 private:
  int64_t axis_;
};

class ScatterND final : public ScatterOperator {
 public:
  using ScatterOperator::ScatterOperator;

  void infer_shapes(InferContext& context) const override {
    if (const auto shape = indexed_slices_shape(context, 0)) context.require_shape(2, *shape, "the updates");
    context.set_shape(0, context.shape(0));
  }

  void run(RunContext& context) const override { scatter(context, indexed_slices(context, 0)); }
};

}  // namespace

void register_scatter(OpRegistry& registry) {
  registry.add<ScatterElements>("Scatter", {.since = 9, .inputs = {3}});
  registry.add<ScatterElements>("ScatterElements", {.since = 11, .inputs = {3}});
  registry.add<ScatterND>("ScatterND", {.since = 11, .inputs = {3}});
}

}  // namespace tercel
