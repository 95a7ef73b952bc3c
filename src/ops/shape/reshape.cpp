// Reshape and Flatten.

#include <algorithm>
#include <utility>

#include "ops/common/int_list.h"
#include "ops/registry.h"

namespace tercel {
namespace {

bool is_positive_size(const Dim& size) {
  return size.known() ? size.value() > 0 : (size - 1).never_negative();
}

/// True if a run can succeed in which the computed size at `axis` is 0, and so copies a size that is not.
bool may_copy_another_size(Dims target, size_t axis, const Dim& copied, const Dim& count) {
  const Dim size = std::exchange(target[axis], copied);
  if (is_positive_size(size) || exact_div(copied, size)) return false;
  // The input would then be empty, and the result would not.
  return !(exact_div(count, size) && std::all_of(target.begin(), target.end(), is_positive_size));
}

class Reshape final : public ViewOperator {
 public:
  explicit Reshape(const NodeContext& node)
      : target_(IntList(node, "shape", 1, 5).required()),
        allow_zero_(node.opset() >= 14 && node.get_flag("allowzero")) {}

  /// The target tells the rank even when the input's is unknown.
  void infer_types(InferContext& context) const override {
    if (context.input(0).shape) return;
    std::optional<Dims> shape = target_.elements(context);
    if (!shape) return;
    for (Dim& dim : *shape) {
      if (!is_positive_size(dim)) dim = unknown_shape(context, 1, dim).front();
    }
    context.set_shape(0, std::move(*shape));
  }

  void infer_shapes(InferContext& context) const override {
    const std::optional<Dims> target = target_.elements(context);
    if (!target) return;
    const Dims& input = context.shape(0);
    const Dim count = product(input);
    Dims shape;
    std::optional<size_t> open_axis;
    for (size_t axis = 0; axis < target->size(); ++axis) {
      const bool is_open = (*target)[axis].is(-1);
      if (is_open && open_axis) reject("the shape {} has -1 more than once", list_text(*target));
      if (is_open) open_axis = axis;
      shape.push_back(is_open ? 1 : size_at(*target, axis, input, count));
    }
    const Dim others = product(shape);
    if (open_axis && others.is(0)) {
      reject("the -1 in the shape {} could be any size, because the other sizes multiply to 0",
             list_text(*target));
    }
    if (open_axis) shape[*open_axis] = floor_div(count, others);
    if (conflict(product(shape), count)) {
      reject("the input has shape {} and so {} elements, which do not fit the shape {}", list_text(input),
             count, list_text(*target));
    }
    context.set_shape(0, std::move(shape));
  }

 private:
  Dim size_at(const Dims& target, size_t axis, const Dims& input, const Dim& count) const {
    const Dim& size = target[axis];
    const bool zero_copies = !allow_zero_ && axis < input.size();
    if (size.known()) {
      if (size.value() < 0) reject("the shape {} has a size below -1", list_text(target));
      if (!size.is(0) || allow_zero_) return size;
      if (!zero_copies) {
        reject("the 0 in the shape {} copies axis {}, but the input has shape {}", list_text(target), axis,
               list_text(input));
      }
      return input[axis];
    }
    // An expression may turn out to be -1 or 0, which stand for other sizes.
    const bool is_size = size.never_negative() || std::find(input.begin(), input.end(), size) != input.end();
    if (!is_size) return dim_caused_by(Dims{size, count});
    if (!zero_copies || !may_copy_another_size(target, axis, input[axis], count)) return size;
    return dim_caused_by(Dims{size, input[axis]}, size.to_string());
  }

  IntList target_;
  bool allow_zero_;
};

class Flatten final : public ViewOperator {
 public:
  explicit Flatten(const NodeContext& node) : axis_(node.get_int("axis", 1)) {}

  void infer_types(InferContext& context) const override {
    if (!context.input(0).shape) context.set_shape(0, unknown_shape(context, 2, 0));
  }

  void infer_shapes(InferContext& context) const override {
    const std::span<const Dim> input = context.shape(0);
    const int64_t axis = axis_ == context.rank(0) ? axis_ : resolve_axis(axis_, context.rank(0));
    context.set_shape(0, {product(input.first(axis)), product(input.subspan(axis))});
  }

 private:
  int64_t axis_;
};

}  // namespace

void register_reshape(OpRegistry& registry) {
  registry.add<Reshape>("Reshape", {.inputs = {1, 2}, .traits = kMovesData});
  registry.add<Flatten>("Flatten", {.traits = kMovesData});
}

}  // namespace tercel
