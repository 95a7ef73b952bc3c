// Squeeze and Unsqueeze.

#include "ops/common/int_list.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Squeeze final : public ViewOperator {
 public:
  explicit Squeeze(const NodeContext& node) : axes_(node, "axes", 1, 13) {}

  void infer_shapes(InferContext& context) const override {
    const Dims& input = context.shape(0);
    if (!axes_.given()) {
      // An unknown size may be 1, and then the rank is unknown too.
      Dims shape = input;
      std::erase(shape, Dim(1));
      if (known_sizes(shape)) context.set_shape(0, std::move(shape));
      return;
    }
    const std::optional<Dims> axes = axes_.elements(context);
    if (!axes) return;
    require(axes->size() <= input.size(), "{} axes cannot be removed from a tensor of rank {}", axes->size(),
            input.size());
    if (const auto numbers = known_sizes(*axes)) return context.set_shape(0, without_axes(input, *numbers));
    // A scalar's shape is final, so there will be no second look at the sizes that it drops.
    const int64_t rank = context.rank(0) - std::ssize(*axes);
    context.set_shape(0, rank == 0 ? without_axes(input, first_axes(context.rank(0)))
                                   : unknown_shape(context, rank, context.dim_from({1})));
  }

 private:
  static Dims without_axes(const Dims& input, IntSpan axes) {
    std::vector<bool> removed(input.size());
    for (const int64_t axis : distinct_axes(axes, std::ssize(input))) removed[axis] = true;
    Dims shape;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      if (!removed[axis]) {
        shape.push_back(input[axis]);
      } else if (conflict(input[axis], 1)) {
        reject("axis {} of the shape {} cannot be removed, because its size is not 1", axis,
               list_text(input));
      }
    }
    return shape;
  }

  IntList axes_;
};

class Unsqueeze final : public ViewOperator {
 public:
  explicit Unsqueeze(const NodeContext& node) : axes_(IntList(node, "axes", 1, 13).required()) {}

  void infer_shapes(InferContext& context) const override {
    const std::optional<Dims> axes = axes_.elements(context);
    if (!axes) return;
    const int64_t rank = context.rank(0) + std::ssize(*axes);
    const std::optional<std::vector<int64_t>> numbers = known_sizes(*axes);
    if (!numbers) return context.set_shape(0, unknown_shape(context, rank, context.dim_from({1})));
    Dims shape(rank, 0);
    for (const int64_t axis : distinct_axes(*numbers, rank)) shape[axis] = 1;
    auto next = context.shape(0).begin();
    for (Dim& dim : shape) {
      if (dim.is(0)) dim = *next++;
    }
    context.set_shape(0, std::move(shape));
  }

 private:
  IntList axes_;
};

}  // namespace

void register_squeeze(OpRegistry& registry) {
  registry.add<Squeeze>("Squeeze", {.inputs = {1, 2}, .traits = kMovesData});
  registry.add<Unsqueeze>("Unsqueeze", {.inputs = {1, 2}, .traits = kMovesData});
}

}  // namespace tercel
