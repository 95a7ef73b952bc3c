// Expand and Tile, which repeat their input.

#include <algorithm>

#include "base/text.h"
#include "ops/common/broadcast.h"
#include "ops/common/int_list.h"
#include "ops/common/strided_copy.h"
#include "ops/registry.h"

namespace tercel {
namespace {

void require_no_negative(const Dims& counts, std::string_view name) {
  for (const Dim& count : counts) {
    if (count.known() && count.value() < 0)
      reject("'{}' is {}, but must not be negative", name, list_text(counts));
  }
}

class Expand final : public RearrangingOperator {
 public:
  explicit Expand(const NodeContext& node) : shape_(node, "shape", 1) {}

  void infer_shapes(InferContext& context) const override {
    const std::optional<Dims> shape = shape_.elements(context);
    if (!shape) return;
    require_no_negative(*shape, "shape");
    set_result(context, broadcast_shapes(context.shape(0), *shape));
  }

  /// The input alone may give every size, and then no shape rule has seen the contents of `shape`.
  void run(RunContext& context) const override {
    const IntSpan shape = shape_.read(context);
    const IntSpan output = context.output(0).shape();
    const auto fits = [](int64_t wanted, int64_t size) { return wanted == 1 || wanted == size; };
    if (!std::equal(shape.rbegin(), shape.rend(), output.rbegin(), fits)) {
      reject("shapes {} and {} cannot be broadcast together", list_text(context.input(0).shape()),
             list_text(shape));
    }
    RearrangingOperator::run(context);
  }

  Task prepare(const InferContext& context) const override {
    return context.constant(1) ? RearrangingOperator::prepare(context) : Task();
  }

 protected:
  CopyLayout layout(IntSpan input, IntSpan output) const override {
    return CopyLayout::reading(output, broadcast_strides(input, output));
  }

 private:
  IntList shape_;
};

class Tile final : public RearrangingOperator {
 public:
  explicit Tile(const NodeContext& node) : repeats_(node, "repeats", 1) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    const std::optional<Dims> repeats = repeats_.elements(context);
    if (!repeats) return context.set_shape(0, unknown_shape(context, context.rank(0), context.dim_from({1})));
    require(repeats->size() == shape.size(), "'repeats' has {} values, but the input has rank {}",
            repeats->size(), shape.size());
    require_no_negative(*repeats, "repeats");
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] * (*repeats)[axis];
    set_result(context, std::move(shape));
  }

 protected:
  CopyLayout layout(IntSpan input, IntSpan output) const override {
    const SmallInts strides = strides_of(input);
    CopyLayout layout;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      layout.add_dense(output[axis] / input[axis], 0).add_dense(input[axis], strides[axis]);
    }
    return layout;
  }

 private:
  IntList repeats_;
};

}  // namespace

void register_expand(OpRegistry& registry) {
  registry.add<Expand>("Expand", {.since = 8, .inputs = {2}, .traits = kMovesData});
  registry.add<Tile>("Tile", {.since = 6, .inputs = {2}, .traits = kMovesData});
}

}  // namespace tercel
