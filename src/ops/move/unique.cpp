#include <algorithm>
#include <numeric>

#include "base/memory_charge.h"
#include "ops/move/indexing.h"
#include "ops/move/sort_keys.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// For each slice along the axis, the position of the first that equals it. `ascending` receives those firsts
/// in the order of their contents.
std::vector<int64_t> first_equal_slices(std::span<const uint64_t> keys, AxisSplit split,
                                        std::vector<int64_t>& ascending) {
  const auto is_less = [&](int64_t a, int64_t b) {
    for (size_t plane = 0; plane < keys.size(); plane += split.length * split.inner) {
      for (size_t i = plane; i < plane + split.inner; ++i) {
        const uint64_t left = keys[i + a * split.inner];
        const uint64_t right = keys[i + b * split.inner];
        if (left != right) return left < right;
      }
    }
    return false;
  };
  std::vector<int64_t> order(split.length);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), is_less);
  std::vector<int64_t> firsts(split.length);
  for (const int64_t slice : order) {
    if (ascending.empty() || is_less(ascending.back(), slice)) ascending.push_back(slice);
    firsts[slice] = ascending.back();
  }
  return firsts;
}

class Unique final : public Operator {
 public:
  explicit Unique(const NodeContext& node)
      : axis_(optional_axis(node)), sorted_(node.get_flag("sorted", true)) {}

  void infer_types(InferContext& context) const override {
    for (size_t i = 1; i < context.output_count(); ++i) context.set_type(i, DataType::Int64);
  }

  void infer_shapes(InferContext& context) const override {
    const Dim count = context.data_dim();
    const Dims& input = context.shape(0);
    context.set_shape(0, selection_shape(context, axis_, count));
    context.set_shape(1, {count});
    context.set_shape(2, {axis_ ? input[resolve_axis(*axis_, context.rank(0))] : product(input)});
    context.set_shape(3, {count});
  }

  bool makes_outputs() const override { return true; }

  void run(RunContext& context) const override {
    const Tensor& input = context.input(0);
    AxisSplit split = selection_split(input, axis_);
    if (type_class(input.type()) == TypeClass::Complex) split.inner *= 2;
    // The axis may be long even though the tensor is empty.
    constexpr int64_t kListsOfSlices = 4;
    const MemoryCharge lists(checked_mul(split.length, kListsOfSlices * sizeof(int64_t)));
    std::vector<int64_t> kept;
    std::vector<int64_t> inverse = first_equal_slices(sort_keys(context, 0), split, kept);
    if (!sorted_) std::sort(kept.begin(), kept.end());

    std::vector<int64_t> place(split.length);
    for (int64_t i = 0; i < std::ssize(kept); ++i) place[kept[i]] = i;
    std::vector<int64_t> counts(kept.size());
    for (int64_t& slice : inverse) {
      slice = place[slice];
      ++counts[slice];
    }
    Shape shape = axis_ ? input.shape() : Shape(1);
    shape[resolve_axis(axis_.value_or(0), std::ssize(shape))] = std::ssize(kept);
    gather_slices(input, selection_split(input, axis_), kept, context.allocate(0, input.type(), shape),
                  context.pool());
    context.set_output(1, vector_tensor(kept));
    context.set_output(2, vector_tensor(inverse));
    context.set_output(3, vector_tensor(counts));
  }

 private:
  std::optional<int64_t> axis_;
  bool sorted_;
};

}  // namespace

void register_unique(OpRegistry& registry) {
  registry.add<Unique>("Unique", {.since = 11, .outputs = {1, 4}, .traits = kMagnifiesRounding});
}

}  // namespace tercel
