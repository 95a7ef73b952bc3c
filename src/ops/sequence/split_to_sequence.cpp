#include "base/memory_charge.h"
#include "base/text.h"
#include "ops/common/stacking.h"
#include "ops/common/value_facts.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// An empty tensor costs nothing however long one axis is, but each of its parts would.
constexpr int64_t kMostEmptyParts = int64_t{1} << 20;

class SplitToSequence final : public ValueOperator {
 public:
  explicit SplitToSequence(const NodeContext& node)
      : axis_(node.get_int("axis", 0)), drops_axis_(!node.get_flag("keepdims", true) && !node.has_input(1)) {}

  void infer_types(InferContext& context) const override {
    require_tensor(context, 0);
    require_tensor(context, 1);
    context.require_type(1, {DataType::Int32, DataType::Int64});
    ValueInfo part = without_contents(context.input(0));
    if (part.shape) {
      const auto size = part.shape->begin() + resolve_axis(axis_, context.rank(0));
      *size = context.has_input(1) ? context.dim_from({1}) : Dim(1);
      if (drops_axis_) part.shape->erase(size);
    }
    context.set_output(0, sequence_info(std::move(part)));
  }

  void run(RunContext& context) const override {
    const Tensor& whole = context.input(0);
    const int64_t axis = resolve_axis(axis_, whole.rank());
    std::vector<Value> parts;
    int64_t start = 0;
    for (const int64_t size : part_sizes(context, whole.shape()[axis])) {
      parts.emplace_back(drops_axis_ ? unstacked(whole, axis, start)
                                     : whole.slice(axis, start, start + size));
      start += size;
    }
    context.set_output(0, Value::sequence(std::move(parts)));
  }

 private:
  static std::vector<int64_t> part_sizes(RunContext& context, int64_t length) {
    if (context.has_input(1) && context.input(1).rank() > 0) return listed_sizes(context, length);
    const auto size = context.read_scalar<int64_t>(1, 1);
    require(size > 0, "split must be positive, but is {}", size);
    if (context.input(0).size() == 0 && length / size > kMostEmptyParts) {
      unsupported("an empty tensor would be split into {} parts; the limit is {}", length / size,
                  kMostEmptyParts);
    }
    // Each part takes a place in this list and in the sequence, which doubles as it grows.
    const MemoryCharge lists(checked_mul(length / size, sizeof(int64_t) + 3 * sizeof(Value)));
    std::vector<int64_t> sizes(length / size, size);
    if (length % size != 0) sizes.push_back(length % size);
    return sizes;
  }

  static std::vector<int64_t> listed_sizes(RunContext& context, int64_t length) {
    require(context.input(1).rank() == 1, "split must have rank 0 or 1, but has rank {}",
            context.input(1).rank());
    const IntSpan sizes = context.read<int64_t>(1);
    int64_t total = 0;
    for (const int64_t size : sizes) {
      require(size >= 0, "split must not be negative, but holds {}", size);
      total = checked_add(total, size);
    }
    if (total != length)
      reject("split is {}, which does not add up to the axis's size {}", list_text(sizes), length);
    return {sizes.begin(), sizes.end()};
  }

  int64_t axis_;
  bool drops_axis_;
};

class ConcatFromSequence final : public ValueOperator {
 public:
  explicit ConcatFromSequence(const NodeContext& node)
      : axis_(node.get_int("axis")), new_axis_(node.get_flag("new_axis")) {}

  void infer_types(InferContext& context) const override {
    ValueInfo whole = facts_of_one(sequence_items(context, 0));
    if (whole.kind != TypeKind::Tensor)
      reject("the sequence must hold tensors, but holds {}", describe(whole));
    if (whole.shape) {
      Dims& shape = *whole.shape;
      const int64_t axis = resolve_axis(axis_, std::ssize(shape) + (new_axis_ ? 1 : 0));
      if (new_axis_) shape.emplace(shape.begin() + axis);
      shape[axis] = context.data_dim();
    }
    context.set_output(0, std::move(whole));
  }

  void run(RunContext& context) const override {
    const std::span<const Value> parts = context.input_value(0).items();
    require(!parts.empty(), "the sequence must hold at least one tensor, but is empty");
    context.set_output(0, new_axis_ ? stacked(parts, axis_) : concatenated(parts, axis_));
  }

 private:
  int64_t axis_;
  bool new_axis_;
};

}  // namespace

void register_split_to_sequence(OpRegistry& registry) {
  registry.add<SplitToSequence>("SplitToSequence", {.since = 11, .inputs = {1, 2}, .any_kind = true});
  registry.add<ConcatFromSequence>("ConcatFromSequence", {.since = 11, .any_kind = true});
}

}  // namespace tercel
