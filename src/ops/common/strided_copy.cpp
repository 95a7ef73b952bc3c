#include "ops/common/strided_copy.h"

#include <array>

#include "kernels/copy.h"
#include "kernels/int8/transpose.h"
#include "kernels/transpose.h"
#include "ops/common/block_mover.h"

namespace tercel {
namespace {

constexpr int64_t kFillBytes = 32;

/// Writes the element at `value` over `bytes` bytes, which are at least `kFillBytes`.
void repeat_element(const std::byte* value, int64_t element_bytes, std::byte* target, int64_t bytes) {
  uint64_t word = 0;
  const auto spread = [&](auto element) {
    std::memcpy(&element, value, sizeof(element));
    word = ~uint64_t{0} / std::numeric_limits<decltype(element)>::max() * element;
  };
  if (element_bytes == 1) spread(uint8_t{});
  if (element_bytes == 2) spread(uint16_t{});
  if (element_bytes == 4) spread(uint32_t{});
  if (element_bytes == 8) spread(uint64_t{});
  const std::array<uint64_t, kFillBytes / sizeof(word)> pattern{word, word, word, word};
  for (int64_t at = 0; at < bytes - kFillBytes; at += kFillBytes) {
    std::memcpy(target + at, pattern.data(), kFillBytes);
  }
  std::memcpy(target + bytes - kFillBytes, pattern.data(), kFillBytes);
}

CopyAxis take_innermost(CopyLayout::Axes& axes) {
  if (axes.empty()) return {};
  const CopyAxis axis = axes.back();
  axes.pop_back();
  return axis;
}

void copy_followed_axes(std::span<const CopyAxis> axes, const Dims& source, int64_t from, Dims& target,
                        int64_t to) {
  if (axes.empty()) {
    target.at(to) = source.at(from);
    return;
  }
  for (int64_t i = 0; i < axes[0].size; ++i) {
    copy_followed_axes(axes.subspan(1), source, from + i * axes[0].source_stride, target,
                       to + i * axes[0].target_stride);
  }
}

}  // namespace

CopyLayout CopyLayout::reading(IntSpan shape, IntSpan source_strides, int64_t source_offset) {
  CopyLayout layout(source_offset);
  for (size_t axis = 0; axis < shape.size(); ++axis) layout.add_dense(shape[axis], source_strides[axis]);
  return layout;
}

CopyLayout CopyLayout::permuting(IntSpan shape, IntSpan permutation) {
  const SmallInts strides = strides_of(shape);
  CopyLayout layout;
  for (const int64_t axis : permutation) layout.add_dense(shape[axis], strides[axis]);
  return layout;
}

CopyLayout& CopyLayout::add(CopyAxis axis) {
  if (axis.size == 1) return *this;
  if (!axes_.empty() && axes_.back().source_stride == axis.size * axis.source_stride &&
      axes_.back().target_stride == axis.size * axis.target_stride) {
    axis.size *= take_innermost(axes_).size;
  }
  axes_.push_back(axis);
  return *this;
}

CopyLayout& CopyLayout::add_dense(int64_t size, int64_t source_stride) {
  for (CopyAxis& outer : axes_) outer.target_stride *= size;
  return add({size, source_stride, 1});
}

StridedCopy::StridedCopy(DataType type, const CopyLayout& layout, Loops loops)
    : type_(type),
      element_bytes_(static_cast<int64_t>(element_size(type))),
      source_offset_(layout.source_offset()),
      target_offset_(layout.target_offset()),
      is_one_run_(layout.is_one_run()),
      outer_(layout.axes()),
      columns_(take_innermost(outer_)) {
  choose_plane(loops);
  choose_pieces();
}

void StridedCopy::choose_plane(Loops loops) {
  const bool dense_target = columns_.target_stride == 1;
  if (dense_target && columns_.source_stride == 1) {
    plane_ = Plane::Runs;
  } else if (dense_target && columns_.source_stride == 0) {
    if (type_ != DataType::String && element_bytes_ <= 8) plane_ = Plane::Repeats;
  } else if (dense_target) {
    // Beside the axis that is dense in the source, each cache line is used whole.
    CopyAxis* dense = std::find_if(outer_.begin(), outer_.end(),
                                   [](const CopyAxis& axis) { return axis.source_stride == 1; });
    if (dense != outer_.end()) {
      std::rotate(dense, dense + 1, outer_.end());
      if (loops == Loops::Simd && element_bytes_ <= 4) plane_ = Plane::Transposition;
    }
  }
  rows_ = take_innermost(outer_);
}

void StridedCopy::choose_pieces() {
  constexpr int64_t kPieceBytes = 32 * 1024;
  constexpr int64_t kWholeTiles = 32;
  if (rows_.size == 0 || columns_.size == 0) return;
  cuts_rows_ = plane_ == Plane::Runs || plane_ == Plane::Repeats ? rows_.size >= 4 * kWholeTiles
                                                                 : rows_.size > columns_.size;
  const CopyAxis& cut = cuts_rows_ ? rows_ : columns_;
  const int64_t breadth = cuts_rows_ ? columns_.size : rows_.size;
  piece_length_ = round_up(ceil_div(kPieceBytes / element_bytes_, breadth), kWholeTiles);
  // Runs that are cut too short lose more than threads gain.
  if (plane_ == Plane::Runs && !cuts_rows_) piece_length_ = kPieceBytes / element_bytes_;
  piece_length_ = std::min(piece_length_, cut.size);
  piece_count_ = ceil_div(cut.size, piece_length_);
  outer_.push_back({piece_count_, piece_length_ * cut.source_stride, piece_length_ * cut.target_stride});
  for (size_t axis = 0; axis + 1 < outer_.size(); ++axis) piece_count_ *= outer_[axis].size;
}

void StridedCopy::operator()(const void* source, void* target, WatchedPool& pool) const {
  if (piece_count_ == 0) return;
  const std::byte* from = static_cast<const std::byte*>(source) + source_offset_ * element_bytes_;
  std::byte* to = static_cast<std::byte*>(target) + target_offset_ * element_bytes_;
  if (is_one_run_ && from == to) return;
  if (piece_count_ == 1) return copy_plane(from, to, rows_.size, columns_.size);
  pool.parallel_for(piece_count_, cost_of_moving(type_, piece_length_ * (cuts_rows_ ? columns_ : rows_).size),
                    [&](int64_t begin, int64_t end, int /*thread*/) { copy_pieces(from, to, begin, end); });
}

void StridedCopy::copy_pieces(const std::byte* source, std::byte* target, int64_t begin, int64_t end) const {
  // The axes of a copy that is not empty have two elements or more, except that of the pieces.
  std::array<int64_t, 64> index;
  const std::span<const CopyAxis> axes = outer_;
  int64_t from = 0;
  int64_t to = 0;
  const auto advance = [&](size_t axis, int64_t steps) {
    index[axis] += steps;
    from += steps * axes[axis].source_stride;
    to += steps * axes[axis].target_stride;
  };
  int64_t rest = begin;
  for (size_t axis = axes.size(); axis-- > 0; rest /= axes[axis].size) {
    index[axis] = 0;
    advance(axis, rest % axes[axis].size);
  }
  const int64_t cut_size = (cuts_rows_ ? rows_ : columns_).size;
  for (int64_t piece = begin; piece < end; ++piece) {
    size_t axis = axes.size() - 1;
    const int64_t length = std::min(piece_length_, cut_size - index[axis] * piece_length_);
    copy_plane(source + from * element_bytes_, target + to * element_bytes_, cuts_rows_ ? length : rows_.size,
               cuts_rows_ ? columns_.size : length);
    for (; axis > 0 && index[axis] + 1 == axes[axis].size; --axis) advance(axis, -index[axis]);
    advance(axis, 1);
  }
}

void StridedCopy::copy_plane(const std::byte* source, std::byte* target, int64_t rows,
                             int64_t columns) const {
  if (plane_ == Plane::Transposition) {
    return (element_bytes_ == 1   ? kernels::transpose_bytes
            : element_bytes_ == 2 ? kernels::transpose_halves
                                  : kernels::transpose)(source, columns_.source_stride, target,
                                                        rows_.target_stride, columns, rows);
  }
  const int64_t source_row = rows_.source_stride * element_bytes_;
  const int64_t target_row = rows_.target_stride * element_bytes_;
  if (plane_ == Plane::Repeats && columns * element_bytes_ >= kFillBytes) {
    for (int64_t row = 0; row < rows; ++row) {
      repeat_element(source + row * source_row, element_bytes_, target + row * target_row,
                     columns * element_bytes_);
    }
    return;
  }
  if (plane_ == Plane::Runs && type_ != DataType::String &&
      columns * element_bytes_ >= kernels::kLongRunBytes) {
    for (int64_t row = 0; row < rows; ++row)
      kernels::copy_long_run(source + row * source_row, target + row * target_row, columns * element_bytes_);
    return;
  }
  const int64_t source_column = columns_.source_stride * element_bytes_;
  const int64_t target_column = columns_.target_stride * element_bytes_;
  const int64_t blocks = plane_ == Plane::Runs ? 1 : columns;
  with_block_mover(type_, plane_ == Plane::Runs ? columns : 1, [=](auto move) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t block = 0; block < blocks; ++block) {
        move(source + row * source_row + block * source_column,
             target + row * target_row + block * target_column);
      }
    }
  });
}

void run_copy(RunContext& context, const CopyLayout& layout) {
  const Tensor& input = context.input(0);
  StridedCopy(input.type(), layout)(input.data(), context.output(0).mutable_data(), context.pool());
}

Task copy_task(DataType type, const CopyLayout& layout) {
  return Task("copy", [copy = StridedCopy(type, layout, StridedCopy::Loops::Simd)](RunContext& run) {
    copy(run.input(0).data(), run.output(0).mutable_data(), run.pool());
  });
}

void copy_followed(const CopyLayout& layout, const Dims& source, Dims& target) {
  if (source.empty() || target.empty()) return;
  copy_followed_axes(layout.axes(), source, layout.source_offset(), target, layout.target_offset());
}

void follow_copy(InferContext& context, size_t output, FunctionRef<CopyLayout()> layout) {
  const std::optional<Dims> source = context.followed_elements(0);
  if (!source) return;
  const std::optional<Shape> shape = static_shape(context.output(output));
  if (!shape || element_count(*shape) > InferContext::kMostElements) return;
  Dims target(element_count(*shape));
  if (!target.empty()) copy_followed(layout(), *source, target);
  context.set_elements(output, std::move(target));
}

void RearrangingOperator::run(RunContext& context) const {
  run_copy(context, layout(context.input(0).shape(), context.output(0).shape()));
}

Task RearrangingOperator::prepare(const InferContext& context) const {
  return copy_task(context.type(0), layout(context.sizes(0), context.output_sizes(0)));
}

void RearrangingOperator::set_result(InferContext& context, Dims shape) const {
  context.set_shape(0, std::move(shape));
  follow_copy(context, 0, [&] { return layout(context.sizes(0), context.output_sizes(0)); });
}

}  // namespace tercel
