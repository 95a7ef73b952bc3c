// Compress and NonZero, which keep what is true.

#include <algorithm>
#include <complex>

#include "ops/move/indexing.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// The positions of the elements that are not 0, false or the empty string.
IntSpan true_positions(RunContext& context, size_t input) {
  const Tensor& tensor = context.input(input);
  const std::span<int64_t> positions = context.scratch<int64_t>(tensor.size());
  size_t count = 0;
  const auto collect = [&]<class T>(std::span<const T> values) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      positions[count] = i;
      count += values[i] != T{} ? 1 : 0;
    }
  };
  if (tensor.type() == DataType::String) {
    collect(tensor.values<std::string>());
  } else if (tensor.type() == DataType::Complex64) {
    collect(tensor.values<std::complex<float>>());
  } else if (tensor.type() == DataType::Complex128) {
    collect(tensor.values<std::complex<double>>());
  } else {
    collect(context.read<bool>(input));
  }
  return positions.first(count);
}

class Compress final : public Operator {
 public:
  explicit Compress(const NodeContext& node) : axis_(optional_axis(node)) {}

  void infer_types(InferContext& context) const override { context.require_type(1, {DataType::Bool}); }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(1, 1);
    const auto flags = context.constant_ints(1);
    const Dim count =
        flags ? Dim(std::ssize(*flags) - std::count(flags->begin(), flags->end(), 0)) : context.dim_from({1});
    context.set_shape(0, selection_shape(context, axis_, count));
  }

  void run(RunContext& context) const override {
    const Tensor& input = context.input(0);
    const AxisSplit split = selection_split(input, axis_);
    const IntSpan positions = true_positions(context, 1);
    require(positions.back() < split.length, "the condition selects position {}, but the input has only {}",
            positions.back(), split.length);
    gather_slices(input, split, positions, context.output(0), context.pool());
  }

 private:
  std::optional<int64_t> axis_;
};

class NonZero final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.set_type(0, DataType::Int64);
    if (context.input(0).shape) return;
    context.set_shape(0, {Dim::symbol("", context.input(0).rank_causes), context.data_dim()});
  }

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, {context.rank(0), context.data_dim()});
  }

  bool makes_outputs() const override { return true; }

  void run(RunContext& context) const override {
    const IntSpan shape = context.input(0).shape();
    const IntSpan positions = true_positions(context, 0);
    const std::span<int64_t> coordinates =
        context.allocate(0, DataType::Int64, {std::ssize(shape), std::ssize(positions)})
            .mutable_values<int64_t>();
    if (shape.empty()) return;
    // A row at a time, so that only its first position needs divisions.
    const int64_t count = std::ssize(positions);
    const int64_t last_axis = std::ssize(shape) - 1;
    for (int64_t i = 0; i < count;) {
      const int64_t first = i;
      int64_t row = positions[i] / shape.back();
      for (const int64_t start = row * shape.back(); i < count && positions[i] - start < shape.back(); ++i)
        coordinates[last_axis * count + i] = positions[i] - start;
      for (int64_t axis = last_axis; axis-- > 0; row /= shape[axis])
        std::fill_n(&coordinates[axis * count + first], i - first, row % shape[axis]);
    }
  }
};

}  // namespace

void register_compress(OpRegistry& registry) {
  registry.add<Compress>("Compress", {.since = 9, .inputs = {2}});
  registry.add<NonZero>("NonZero", {.since = 9});
}

}  // namespace tercel
