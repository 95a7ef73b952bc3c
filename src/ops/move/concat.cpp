// Concat and Split, which are each other's inverse.

#include <algorithm>
#include <utility>

#include "ops/common/int_list.h"
#include "ops/common/sharing.h"
#include "ops/common/strided_copy.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// Walks along one axis of a whole tensor, and gives the copy for each of its parts in turn.
class PartCursor {
 public:
  PartCursor(IntSpan whole, int64_t axis)
      : axis_(resolve_axis(axis, std::ssize(whole))), whole_(split_at_axis(whole, axis)) {}

  CopyLayout into_whole(IntSpan part) {
    const auto [offset, run] = advance(part);
    return CopyLayout(0, offset).add({whole_.outer, run, whole_.length * whole_.inner}).add({run});
  }
  CopyLayout out_of_whole(IntSpan part) {
    const auto [offset, run] = advance(part);
    return CopyLayout(offset, 0).add({whole_.outer, whole_.length * whole_.inner, run}).add({run});
  }

 private:
  std::pair<int64_t, int64_t> advance(IntSpan part) {
    const int64_t run = part[axis_] * whole_.inner;
    return {std::exchange(offset_, offset_ + run), run};
  }

  int64_t axis_;
  AxisSplit whole_;
  int64_t offset_ = 0;
};

class Concat final : public Operator, public SharesMemory {
 public:
  explicit Concat(const NodeContext& node)
      : axis_(node.opset() < 4 ? node.get_int("axis", 1) : node.get_int("axis")),
        may_extend_cache_(node.input_count() == 2 && node.type(0) == DataType::Float32 &&
                          node.input(0).shape && node.rank(0) == Cache::kRank &&
                          (axis_ == Cache::kLengthAxis || axis_ == -2)) {}

  void infer_types(InferContext& context) const override { context.require_one_type(); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    const auto joined = static_cast<size_t>(resolve_axis(axis_, context.rank(0)));
    for (size_t i = 1; i < context.input_count(); ++i) {
      const Dims& part = context.shape(i);
      bool fits = part.size() == shape.size();
      for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
        fits = axis == joined || !conflict(shape[axis], part[axis]);
        if (axis == joined) shape[axis] = shape[axis] + part[axis];
        if (axis != joined && part[axis].known()) shape[axis] = part[axis];
      }
      if (!fits) {
        reject("the inputs may differ only along axis {}, but input 0 has shape {} and input {} has {}",
               joined, list_text(context.shape(0)), i, list_text(part));
      }
    }
    context.set_shape(0, std::move(shape));
    follow(context);
  }

  void run(RunContext& context) const override {
    Tensor& output = context.output(0);
    PartCursor cursor(output.shape(), axis_);
    for (size_t i = 0; i < context.input_count(); ++i) {
      const StridedCopy copy(output.type(), cursor.into_whole(context.input(i).shape()));
      copy(context.input(i).data(), output.mutable_data(), context.pool());
    }
  }

  Task prepare(const InferContext& context) const override {
    PartCursor cursor(context.output_sizes(0), axis_);
    std::vector<StridedCopy> copies;
    for (size_t i = 0; i < context.input_count(); ++i) {
      copies.emplace_back(context.type(0), cursor.into_whole(context.sizes(i)));
    }
    return Task("copy", [copies = std::move(copies)](RunContext& run) {
      if (Cache* cache = run.cache(0)) return append_rows(run.input(1), *cache);
      void* target = run.output(0).mutable_data();
      for (size_t i = 0; i < copies.size(); ++i) copies[i](run.input(i).data(), target, run.pool());
    });
  }

  Sharing sharing(const InferContext& context) const override {
    const bool end_to_end = split_at_axis(context.output_sizes(0), axis_).outer == 1;
    return {end_to_end && !may_extend_cache_ ? Sharing::Kind::InputsInOutput : Sharing::Kind::None};
  }

  CacheUse cache_use(size_t input) const override {
    return {may_extend_cache_ && input == 0 ? CacheUse::Kind::Extends : CacheUse::Kind::None};
  }

 private:
  static void append_rows(const Tensor& rows, Cache& cache) {
    const auto [heads, count, width] = split_at_axis(rows.shape(), Cache::kLengthAxis);
    const int64_t past = cache.shape()[Cache::kLengthAxis];
    cache.extend(past + count);
    for (int64_t head = 0; head < heads; ++head) {
      std::copy_n(static_cast<const float*>(rows.data()) + head * count * width, count * width,
                  cache.row_to_write(head, past));
    }
  }

  void follow(InferContext& context) const {
    const std::optional<Shape> shape = static_shape(context.output(0));
    if (!shape || element_count(*shape) > InferContext::kMostElements) return;
    PartCursor cursor(*shape, axis_);
    Dims elements(element_count(*shape));
    for (size_t i = 0; i < context.input_count(); ++i) {
      const std::optional<Dims> part = context.followed_elements(i);
      if (!part) return;
      copy_followed(cursor.into_whole(context.sizes(i)), *part, elements);
    }
    context.set_elements(0, std::move(elements));
  }

  int64_t axis_;
  bool may_extend_cache_;
};

class Split final : public Operator, public SharesMemory {
 public:
  explicit Split(const NodeContext& node)
      : axis_(node.get_int("axis", 0)), lengths_(node, "split", 1, 13), may_be_uneven_(node.opset() >= 18) {
    for (size_t i = 0; i < node.output_count(); ++i) {
      require(node.has_output(i), "output {} is required, but is left out", i);
    }
    if (node.opset() < 18 || !node.has("num_outputs")) return;
    require(!lengths_.given(), "give either 'split' or 'num_outputs', but not both");
    require(std::cmp_equal(node.get_int("num_outputs"), node.output_count()),
            "'num_outputs' is {}, but the node has {}", node.get_int("num_outputs"), node.output_count());
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    Dim& length = shape[resolve_axis(axis_, context.rank(0))];
    const Dims lengths = part_lengths(context, length);
    for (size_t i = 0; i < lengths.size(); ++i) {
      length = lengths[i];
      context.set_shape(i, shape);
    }
    if (!context.followed_elements(0) || !known_sizes(lengths)) return;
    PartCursor cursor(context.sizes(0), axis_);
    for (size_t i = 0; i < lengths.size(); ++i) {
      CopyLayout layout = cursor.out_of_whole(context.output_sizes(i));
      follow_copy(context, i, [&] { return layout; });
    }
  }

  void run(RunContext& context) const override {
    const Tensor& input = context.input(0);
    PartCursor cursor(input.shape(), axis_);
    for (size_t i = 0; i < context.output_count(); ++i) {
      const StridedCopy copy(input.type(), cursor.out_of_whole(context.output(i).shape()));
      copy(input.data(), context.output(i).mutable_data(), context.pool());
    }
  }

  Task prepare(const InferContext& context) const override {
    PartCursor cursor(context.sizes(0), axis_);
    std::vector<StridedCopy> copies;
    for (size_t i = 0; i < context.output_count(); ++i) {
      copies.emplace_back(context.type(0), cursor.out_of_whole(context.output_sizes(i)));
    }
    return Task("copy", [copies = std::move(copies)](RunContext& run) {
      const void* source = run.input(0).data();
      for (size_t i = 0; i < copies.size(); ++i) copies[i](source, run.output(i).mutable_data(), run.pool());
    });
  }

  Sharing sharing(const InferContext& context) const override {
    if (split_at_axis(context.sizes(0), axis_).outer != 1) return {};
    SmallInts starts{0};
    for (size_t i = 0; i + 1 < context.output_count(); ++i) {
      starts.push_back(starts.back() + element_count(context.output_sizes(i)));
    }
    return {Sharing::Kind::OutputsInInput, starts};
  }

 private:
  Dims part_lengths(const InferContext& context, const Dim& whole) const {
    const auto count = static_cast<int64_t>(context.output_count());
    std::optional<Dims> lengths = lengths_.elements(context);
    if (!lengths) return unknown_shape(context, count, context.dim_from({1}));
    if (lengths->empty()) return equal_lengths(whole, count);
    require(std::ssize(*lengths) == count, "'split' has {} values, but the node has {} outputs",
            lengths->size(), count);
    Dim sum = 0;
    for (const Dim& length : *lengths) sum = sum + length;
    if (conflict(sum, whole)) {
      reject("'split' is {}, which adds up to {}, but the axis has size {}", list_text(*lengths), sum, whole);
    }
    return std::move(*lengths);
  }

  Dims equal_lengths(const Dim& whole, int64_t count) const {
    Dims lengths(count, may_be_uneven_ ? ceil_div(whole, Dim(count)) : floor_div(whole, Dim(count)));
    if (may_be_uneven_) lengths.back() = whole - lengths.front() * (count - 1);
    const Dim& last = lengths.back();
    if (may_be_uneven_ ? last.known() && last.value() < 0 : conflict(last * count, whole)) {
      reject("an axis of size {} cannot be split into {} equal parts; give the sizes in 'split'", whole,
             count);
    }
    return lengths;
  }

  int64_t axis_;
  IntList lengths_;
  bool may_be_uneven_;
};

}  // namespace

void register_concat(OpRegistry& registry) {
  registry.add<Concat>("Concat", {.inputs = {1, Arity::kMany}, .traits = kMovesData});
  registry.add<Split>("Split",
                      {.since = 2, .inputs = {1, 2}, .outputs = {1, Arity::kMany}, .traits = kMovesData});
}

}  // namespace tercel
