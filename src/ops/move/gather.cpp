// Gather, GatherElements and GatherND.

#include "kernels/axis_loops.h"
#include "ops/common/block_mover.h"
#include "ops/move/indexing.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Gather final : public Operator {
 public:
  explicit Gather(const NodeContext& node) : axis_(node.get_int("axis", 0)) {}

  void infer_types(InferContext& context) const override { require_index_type(context, 1); }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    const auto at = shape.erase(shape.begin() + resolve_axis(axis_, context.rank(0)));
    shape.insert(at, context.shape(1).begin(), context.shape(1).end());
    context.set_shape(0, std::move(shape));
    follow(context);
  }

  void run(RunContext& context) const override {
    gather(context, split_at_axis(context.input(0).shape(), axis_));
  }

  Task prepare(const InferContext& context) const override {
    return Task("gather",
                [split = split_at_axis(context.sizes(0), axis_)](RunContext& run) { gather(run, split); });
  }

 private:
  static void gather(RunContext& context, AxisSplit split) {
    const IntSpan indices = context.read<int64_t>(1);
    const auto& loops = std::get<kernels::AxisLoops<int64_t>>(kernels::all_axis_loops());
    if (loops.least(indices.data(), std::ssize(indices)) >= 0 &&
        loops.greatest(indices.data(), std::ssize(indices)) < split.length)
      return gather_slices(context.input(0), split, indices, context.output(0), context.pool());
    const std::span<int64_t> positions = context.scratch<int64_t>(std::ssize(indices));
    for (size_t i = 0; i < indices.size(); ++i) positions[i] = resolve_index(indices[i], split.length);
    gather_slices(context.input(0), split, positions, context.output(0), context.pool());
  }

  /// A bad index is left for the run, which may never reach this node.
  void follow(InferContext& context) const {
    const std::optional<Dims> data = context.followed_elements(0);
    if (!data || data->empty() || !context.constant(1) || !context.followed_elements(1)) return;
    const AxisSplit split = split_at_axis(context.sizes(0), axis_);
    const std::vector<int64_t> indices = to_vector<int64_t>(*context.constant(1));
    Dims elements;
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (const int64_t index : indices) {
        if (index < -split.length || index >= split.length) return;
        const auto slice =
            data->begin() + (outer * split.length + resolve_index(index, split.length)) * split.inner;
        elements.insert(elements.end(), slice, slice + split.inner);
      }
    }
    context.set_elements(0, std::move(elements));
  }

  int64_t axis_;
};

class GatherElements final : public Operator {
 public:
  explicit GatherElements(const NodeContext& node) : axis_(node.get_int("axis", 0)) {}

  void infer_types(InferContext& context) const override { require_index_type(context, 1); }

  void infer_shapes(InferContext& context) const override {
    check_element_indices(context, axis_);
    context.set_shape(0, context.shape(1));
  }

  void run(RunContext& context) const override {
    const Tensor& data = context.input(0);
    gather_slices(data, {1, data.size(), 1}, element_offsets(context, axis_), context.output(0),
                  context.pool());
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) == DataType::String) return {};
    return Task("gather", [this](RunContext& run) {
      const Tensor& data = run.input(0);
      const auto* from = static_cast<const std::byte*>(data.data());
      auto* to = static_cast<std::byte*>(run.output(0).mutable_data());
      const int64_t size = bytes_for(data.type(), 1);
      with_block_mover(data.type(), 1, [&](auto move) {
        for_each_element_offset(
            run, axis_, [=](int64_t i, int64_t offset) { move(from + offset * size, to + i * size); });
      });
    });
  }

 private:
  int64_t axis_;
};

class GatherND final : public Operator {
 public:
  explicit GatherND(const NodeContext& node) : batch_axes_(node.get_int("batch_dims", 0)) {}

  void infer_types(InferContext& context) const override { require_index_type(context, 1); }

  void infer_shapes(InferContext& context) const override {
    if (auto shape = indexed_slices_shape(context, batch_axes_)) context.set_shape(0, std::move(*shape));
  }

  void run(RunContext& context) const override {
    const Tensor& data = context.input(0);
    const IndexedSlices slices = indexed_slices(context, batch_axes_);
    gather_slices(data, {1, data.size() / slices.size, slices.size}, slices.positions, context.output(0),
                  context.pool());
  }

 private:
  int64_t batch_axes_;
};

}  // namespace

void register_gather(OpRegistry& registry) {
  registry.add<Gather>("Gather", {.inputs = {2}, .traits = kMovesData});
  registry.add<GatherElements>("GatherElements", {.since = 11, .inputs = {2}, .traits = kMovesData});
  registry.add<GatherND>("GatherND", {.since = 11, .inputs = {2}, .traits = kMovesData});
}

}  // namespace tercel
