#include "ops/move/indexing.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "ops/common/block_mover.h"

namespace tercel {

void reject_index(int64_t index, int64_t size) {
  require(size > 0, "index {} is out of range, because the axis is empty", index);
  reject("index {} is out of range for an axis of size {}; it must be from {} to {}", index, size, -size,
         size - 1);
}

void gather_slices(const Tensor& source, AxisSplit split, IntSpan positions, Tensor& target,
                   WatchedPool& pool) {
  if (target.size() == 0) return;
  const int64_t count = std::ssize(positions);
  const int64_t bytes = split.inner * static_cast<int64_t>(element_size(source.type()));
  const auto* from = static_cast<const std::byte*>(source.data());
  auto* to = static_cast<std::byte*>(target.mutable_data());
  const auto copy_slices = [&](int64_t begin, int64_t end, int /*thread*/) {
    with_block_mover(source.type(), split.inner, [=](auto move) {
      const std::byte* plane = from + begin / count * split.length * bytes;
      for (int64_t slice = begin, first = begin % count; slice < end;
           first = 0, plane += split.length * bytes) {
        const int64_t last = std::min(count, first + end - slice);
        for (int64_t i = first; i < last; ++i, ++slice)
          move(plane + positions[i] * bytes, to + slice * bytes);
      }
    });
  };
  pool.parallel_for(split.outer * count, cost_of_moving(source.type(), split.inner), copy_slices);
}

std::optional<int64_t> optional_axis(const NodeContext& node) {
  return node.has("axis") ? std::optional(node.get_int("axis")) : std::nullopt;
}

Dims selection_shape(const InferContext& context, std::optional<int64_t> axis, const Dim& count) {
  if (!axis) return {count};
  Dims shape = context.shape(0);
  shape[resolve_axis(*axis, context.rank(0))] = count;
  return shape;
}

AxisSplit selection_split(const Tensor& input, std::optional<int64_t> axis) {
  return axis ? split_at_axis(input.shape(), *axis) : AxisSplit{1, input.size(), 1};
}

void check_element_indices(const InferContext& context, int64_t axis) {
  context.require_rank(1, context.rank(0));
  const int64_t indexed = resolve_axis(axis, context.rank(0));
  for (int64_t other = 0; other < context.rank(0); ++other) {
    const Dim room = context.shape(0)[other] - context.shape(1)[other];
    if (other != indexed && room.known() && room.value() < 0) {
      reject("the indices have shape {}, which exceeds the data's {} along axis {}",
             list_text(context.shape(1)), list_text(context.shape(0)), other);
    }
  }
}

IntSpan element_offsets(RunContext& context, int64_t axis) {
  const std::span<int64_t> offsets = context.scratch<int64_t>(context.input(1).size());
  for_each_element_offset(context, axis, [offsets](int64_t i, int64_t offset) { offsets[i] = offset; });
  return offsets;
}

std::optional<Dims> indexed_slices_shape(const InferContext& context, int64_t batch_axes) {
  const Dims& data = context.shape(0);
  const Dims& indices = context.shape(1);
  require(!data.empty() && !indices.empty(), "neither the data nor the indices may be a scalar");
  require(batch_axes >= 0 && batch_axes < std::min(context.rank(0), context.rank(1)),
          "'batch_dims' is {}, but must be from 0 to below both ranks, {} and {}", batch_axes, data.size(),
          indices.size());
  if (!std::equal(data.begin(), data.begin() + batch_axes, indices.begin(), std::not_fn(conflict))) {
    reject("the data's shape {} and the indices' shape {} must agree in their first {}", list_text(data),
           list_text(indices), counted(batch_axes, "size"));
  }
  if (!indices.back().known()) return std::nullopt;
  const int64_t depth = indices.back().value();
  require(depth <= context.rank(0) - batch_axes,
          "each index has {} coordinates, but the data has only {} to index", depth,
          context.rank(0) - batch_axes);
  Dims shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + batch_axes + depth, data.end());
  return shape;
}

IndexedSlices indexed_slices(RunContext& context, int64_t batch_axes) {
  const IntSpan data = context.input(0).shape();
  const IntSpan shape = context.input(1).shape();
  const IntSpan indexed = data.subspan(batch_axes, shape.back());
  const IntSpan tuples = shape.first(shape.size() - 1);
  const int64_t per_batch = element_count(tuples.subspan(batch_axes));
  const int64_t* index = context.read<int64_t>(1).data();
  const std::span<int64_t> positions = context.scratch<int64_t>(element_count(tuples));
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    positions[i] = batch_axes == 0 ? 0 : i / per_batch;
    for (const int64_t size : indexed) positions[i] = positions[i] * size + resolve_index(*index++, size);
  }
  return {positions, element_count(data.subspan(batch_axes + indexed.size()))};
}

const void* zero_element(DataType type) {
  static const std::string empty_string;
  static constexpr std::array<double, 2> kZeroBytes{};
  return type == DataType::String ? static_cast<const void*>(&empty_string) : kZeroBytes.data();
}

}  // namespace tercel
