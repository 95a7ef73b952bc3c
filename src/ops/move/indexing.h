// Positions that come from data, and the copies that they steer.
#pragma once

#include <utility>

#include "ops/operator.h"

namespace tercel {

inline void require_index_type(const InputInfos& inputs, size_t i) {
  inputs.require_type(i, {DataType::Int64, DataType::Int32});
}

[[noreturn]] void reject_index(int64_t index, int64_t size);

/// `index` as a number from 0 to `size - 1`; a negative one counts from the end. Throws if it is out of
/// range.
inline int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) reject_index(index, size);
  return index < 0 ? index + size : index;
}

/// Fills `target`, seen as [outer, positions, inner], from `source`, seen as `split`. The positions are in
/// range.
void gather_slices(const Tensor& source, AxisSplit split, IntSpan positions, Tensor& target,
                   WatchedPool& pool);

/// The attribute `axis`, for operators that flatten their input without it.
std::optional<int64_t> optional_axis(const NodeContext& node);
/// The shape of input 0 with `count` positions along `axis`, or `count` elements in a row.
Dims selection_shape(const InferContext& context, std::optional<int64_t> axis, const Dim& count);
/// The input as it is seen by such an operator.
AxisSplit selection_split(const Tensor& input, std::optional<int64_t> axis);

/// For GatherElements and ScatterElements, whose input 1 gives positions along `axis` of input 0: the shape
/// rule, and each element's offset in input 0.
void check_element_indices(const InferContext& context, int64_t axis);
IntSpan element_offsets(RunContext& context, int64_t axis);

/// The same offsets one by one, as `use(i, offset)`.
template <class Use>
void for_each_element_offset(RunContext& context, int64_t axis, Use use) {
  const IntSpan data_shape = context.input(0).shape();
  const IntSpan shape = context.input(1).shape();
  const IntSpan indices = context.read<int64_t>(1);
  axis = resolve_axis(axis, std::ssize(shape));
  SmallInts strides = strides_of(data_shape);
  const int64_t index_stride = std::exchange(strides[axis], 0);
  const int64_t column_stride = strides.back();
  const int64_t size = data_shape[axis];
  const int64_t columns = shape.back();
  SmallInts row(shape.size() - 1, 0);
  for (int64_t i = 0; i < std::ssize(indices); next_index(row, shape)) {
    int64_t start = offset_at(row, strides);
    for (const int64_t end = i + columns; i < end; ++i, start += column_stride) {
      const int64_t index = indices[i];
      const bool is_plain = static_cast<uint64_t>(index) < static_cast<uint64_t>(size);
      use(i, start + (is_plain ? index : resolve_index(index, size)) * index_stride);
    }
  }
}

/// For GatherND and ScatterND, whose input 1 holds tuples that each name a slice of input 0: the shape of all
/// those slices if its rank is known, and their positions among slices of that size.
std::optional<Dims> indexed_slices_shape(const InferContext& context, int64_t batch_axes);
struct IndexedSlices {
  IntSpan positions;
  int64_t size;
};
IndexedSlices indexed_slices(RunContext& context, int64_t batch_axes);

/// The element that pads and blanks: 0, false or the empty string.
const void* zero_element(DataType type);

}  // namespace tercel
