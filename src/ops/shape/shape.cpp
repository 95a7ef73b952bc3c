// Shape and Size, where shape arithmetic starts.

#include <algorithm>

#include "ops/registry.h"

namespace tercel {
namespace {

/// The contents of the output follow from the input's shape, even when its rank is unknown.
void derive_from_shape(InferContext& context) {
  context.set_type(0, DataType::Int64);
  context.outputs().front().content_causes = shape_causes(context.input(0));
}

class ShapeOf final : public Operator {
 public:
  explicit ShapeOf(const NodeContext& node)
      : start_(node.get_int("start", 0)), end_(node.get_int("end", std::numeric_limits<int64_t>::max())) {}

  void infer_types(InferContext& context) const override {
    derive_from_shape(context);
    if (!context.input(0).shape) context.set_shape(0, {Dim::symbol("", context.input(0).rank_causes)});
  }

  void infer_shapes(InferContext& context) const override {
    const std::span<const Dim> dims = selected<Dim>(context.shape(0));
    context.set_shape(0, {std::ssize(dims)});
    context.set_elements(0, {dims.begin(), dims.end()});
  }

  void run(RunContext& context) const override {
    const IntSpan sizes = selected<int64_t>(context.input(0).shape());
    std::copy(sizes.begin(), sizes.end(), context.write<int64_t>(0).begin());
  }

  CacheUse cache_use(size_t /*input*/) const override { return {CacheUse::Kind::ReadsShape}; }

 private:
  template <class T>
  std::span<const T> selected(std::span<const T> shape) const {
    const int64_t rank = std::ssize(shape);
    const auto clamped = [rank](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return shape.subspan(clamped(start_), std::max<int64_t>(clamped(end_) - clamped(start_), 0));
  }

  int64_t start_;
  int64_t end_;
};

class SizeOf final : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    derive_from_shape(context);
    context.set_shape(0, {});
  }
  void infer_shapes(InferContext& context) const override {
    context.set_elements(0, {product(context.shape(0))});
  }
  void run(RunContext& context) const override { context.write<int64_t>(0)[0] = context.input(0).size(); }
};

}  // namespace

void register_shape(OpRegistry& registry) {
  registry.add<ShapeOf>("Shape", {.traits = kHidesRounding});
  registry.add<SizeOf>("Size", {.traits = kHidesRounding});
}

}  // namespace tercel
