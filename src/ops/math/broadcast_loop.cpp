#include "ops/math/broadcast_loop.h"

#include "ops/common/broadcast.h"
#include "ops/math/elementwise.h"

namespace tercel {

BroadcastLoop::BroadcastLoop(IntSpan output, std::initializer_list<IntSpan> inputs)
    : count_(element_count(output)) {
  std::array<SmallInts, 3> strides;
  for (size_t i = 0; i < strides.size(); ++i) {
    strides[i] = broadcast_strides(i < inputs.size() ? inputs.begin()[i] : IntSpan(), output);
  }
  for (size_t axis = output.size(); axis-- > 0;) {
    if (output[axis] == 1) continue;
    const Axis next{output[axis], {strides[0][axis], strides[1][axis], strides[2][axis]}};
    bool continues = !axes_.empty();
    for (size_t i = 0; continues && i < strides.size(); ++i) {
      continues = next.strides[i] == axes_.back().strides[i] * axes_.back().size;
    }
    if (continues) {
      axes_.back().size *= next.size;
    } else {
      axes_.push_back(next);
    }
  }
  axes_.resize(std::max<size_t>(axes_.size(), 2));
  first_block_ = block_at(0, count_);
}

void BroadcastLoop::run(WatchedPool& pool, Body body) const {
  constexpr int64_t kBytesPerElement = 3 * sizeof(float);
  share_elements(pool, count_, kBytesPerElement,
                 [&](int64_t begin, int64_t end) { run_range(begin, end, body); });
}

void BroadcastLoop::run_range(int64_t begin, int64_t end, Body body) const {
  if (end - begin == count_ && axes_.size() == 2) return body(first_block_);
  while (begin < end) {
    const BroadcastBlock block = block_at(begin, end);
    body(block);
    begin += block.rows * block.columns;
  }
}

/// The largest block that starts at `position` and stops by `end`.
BroadcastBlock BroadcastLoop::block_at(int64_t position, int64_t end) const {
  const Axis& columns = axes_[0];
  const Axis& rows = axes_[1];
  BroadcastBlock block{.output_start = position,
                       .columns = std::min(columns.size - position % columns.size, end - position)};
  if (block.columns == columns.size) {
    block.rows = std::min(rows.size - position / columns.size % rows.size, (end - position) / columns.size);
  }
  for (size_t i = 0; i < block.inputs.size(); ++i) {
    block.inputs[i] = {.row_stride = rows.strides[i], .step = columns.strides[i]};
  }
  for (const Axis& axis : axes_) {
    for (size_t i = 0; i < block.inputs.size(); ++i)
      block.inputs[i].start += position % axis.size * axis.strides[i];
    position /= axis.size;
  }
  return block;
}

}  // namespace tercel
