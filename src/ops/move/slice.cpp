#include <algorithm>

#include "ops/common/int_list.h"
#include "ops/common/sharing.h"
#include "ops/common/strided_copy.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// No tensor that fits in memory has a longer axis, so a position beyond it means the end.
constexpr int64_t kBeyondAnyAxis = int64_t{1} << 56;

struct SliceRange {
  int64_t first = 0;
  int64_t length = 0;
};

SliceRange slice_range(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (size == 0) return {};
  const auto position = [size](int64_t given, int64_t low, int64_t high) {
    return std::clamp(given < 0 ? given + size : given, low, high);
  };
  const int64_t first = position(start, 0, step > 0 ? size : size - 1);
  const int64_t span = step > 0 ? position(end, 0, size) - first : first - position(end, -1, size - 1);
  return {first, span <= 0 ? 0 : std::abs((span - 1) / step) + 1};
}

/// Where a forward slice starts or ends, if an expression says it.
std::optional<Dim> slice_bound(const Dim& size, const Dim& given) {
  if (given == size || (given.known() && given.value() >= kBeyondAnyAxis)) return size;
  if (given.known() && given.value() <= -kBeyondAnyAxis) return 0;
  if (given.never_negative())
    return (size - given).never_negative() || given.is(0) ? given : min_dim(given, size);
  if (!given.known()) return std::nullopt;
  return (size + given).never_negative() ? size + given : max_dim(size + given, 0);
}

Dim slice_length(const Dim& size, const Dim& start, const Dim& end, const Dim& step) {
  require(!step.is(0), "a step must not be 0");
  const Dims all{size, start, end, step};
  if (known_sizes(all)) return slice_range(size.value(), start.value(), end.value(), step.value()).length;
  const int64_t stride = step.known() ? step.value() : 0;
  if (stride > 0 && stride < kBeyondAnyAxis) {
    const std::optional<Dim> first = slice_bound(size, start);
    const std::optional<Dim> last = slice_bound(size, end);
    if (first && last) {
      const Dim span = *last - *first;
      const bool in_order = first->is(0) || *last == size || span.never_negative();
      return ceil_div(in_order ? span : max_dim(span, 0), step);
    }
  }
  const bool reverses_all = stride == -1 && start.is(-1) && end.known() && end.value() <= -kBeyondAnyAxis;
  return reverses_all ? size : dim_caused_by(all);
}

/// Empty `axes` and `steps` stand for their defaults.
struct SliceArguments {
  IntSpan starts;
  IntSpan ends;
  IntSpan axes;
  IntSpan steps;
};

CopyLayout slice_layout(IntSpan input, const SliceArguments& slice) {
  SmallInts shape(input);
  SmallInts strides = strides_of(input);
  int64_t offset = 0;
  for (size_t i = 0; i < slice.starts.size(); ++i) {
    const int64_t axis =
        resolve_axis(slice.axes.empty() ? static_cast<int64_t>(i) : slice.axes[i], std::ssize(input));
    const int64_t step = slice.steps.empty() ? 1 : slice.steps[i];
    const SliceRange range = slice_range(input[axis], slice.starts[i], slice.ends[i], step);
    offset += range.first * strides[axis];
    shape[axis] = range.length;
    if (range.length > 1) strides[axis] *= step;
  }
  return CopyLayout::reading(shape, strides, offset);
}

class Slice final : public Operator, public SharesMemory {
 public:
  explicit Slice(const NodeContext& node)
      : starts_(IntList(node, "starts", 1, 10).required()),
        ends_(IntList(node, "ends", 2, 10).required()),
        axes_(node, "axes", 3, 10),
        steps_(node, "steps", 4) {}

  void infer_shapes(InferContext& context) const override {
    const std::optional<Dims> starts = starts_.elements(context);
    const std::optional<Dims> ends = ends_.elements(context);
    const std::optional<Dims> steps = steps_.elements(context);
    const std::optional<std::vector<int64_t>> axes = axes_.numbers(context);
    if (!starts || !ends || !steps || !axes) {
      return context.set_shape(0, unknown_shape(context, context.rank(0), context.dim_from({1, 2, 3, 4})));
    }
    const auto check_length = [&](std::string_view name, size_t length) {
      require(length == starts->size(), "'starts' has {} values, but '{}' has {}", starts->size(), name,
              length);
    };
    check_length("ends", ends->size());
    if (!axes->empty()) check_length("axes", axes->size());
    if (!steps->empty()) check_length("steps", steps->size());

    Dims shape = context.shape(0);
    const SmallInts sliced =
        distinct_axes(axes->empty() ? first_axes(std::ssize(*starts)) : SmallInts(*axes), context.rank(0));
    for (size_t i = 0; i < sliced.size(); ++i) {
      Dim& size = shape[sliced[i]];
      size = slice_length(size, (*starts)[i], (*ends)[i], steps->empty() ? 1 : (*steps)[i]);
    }
    context.set_shape(0, std::move(shape));
    if (!context.followed_elements(0)) return;
    if (const auto layout = constant_layout(context)) follow_copy(context, 0, [&] { return *layout; });
  }

  void run(RunContext& context) const override {
    run_copy(context, slice_layout(context.input(0).shape(), {starts_.read(context), ends_.read(context),
                                                              axes_.read(context), steps_.read(context)}));
  }

  Task prepare(const InferContext& context) const override {
    const std::optional<CopyLayout> layout = constant_layout(context);
    return layout ? copy_task(context.type(0), *layout) : Task();
  }

  Sharing sharing(const InferContext& context) const override {
    const std::optional<CopyLayout> layout = constant_layout(context);
    if (!layout || !layout->is_one_run()) return {};
    return {Sharing::Kind::OutputsInInput, {layout->source_offset()}};
  }

 private:
  std::optional<CopyLayout> constant_layout(const InferContext& context) const {
    const auto starts = starts_.numbers(context);
    const auto ends = ends_.numbers(context);
    const auto axes = axes_.numbers(context);
    const auto steps = steps_.numbers(context);
    if (!starts || !ends || !axes || !steps) return std::nullopt;
    return slice_layout(context.sizes(0), {*starts, *ends, *axes, *steps});
  }

  IntList starts_;
  IntList ends_;
  IntList axes_;
  IntList steps_;
};

}  // namespace

void register_slice(OpRegistry& registry) {
  registry.add<Slice>("Slice", {.inputs = {1, 5}, .traits = kMovesData});
}

}  // namespace tercel
