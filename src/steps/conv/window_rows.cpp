#include "steps/conv/window_rows.h"

#include <utility>

namespace tercel {

WindowRows::WindowRows(const ImageWindow& window, const ImageLayout& layout, int64_t group_channels,
                       bool whole_runs)
    : line_(checked_mul(window.padded_width(), layout.pixel * (window.is_padded() ? layout.planes : 1))),
      image_(window.is_padded() ? 0 : layout.image()) {
  const WindowAxis& across = window.horizontal;
  const WindowAxis& down = window.vertical;
  // No offset is larger than the padded image.
  checked_mul(down.pad_begin + down.input + down.pad_end, line_);
  const int64_t plane = window.is_padded() ? window.padded_width() : layout.plane;
  const int64_t pixel_depth = layout.planes > 1 ? 1 : group_channels;
  // Neighbouring taps of a row read one run of memory, which matters most when there are few channels.
  const int64_t taps_per_run = pixel_depth == layout.pixel && across.dilation == 1 ? across.kernel : 1;
  for (int64_t i = 0; i < layout.planes; ++i) {
    for (int64_t tap = 0; tap < window.taps(); tap += taps_per_run) {
      offsets_.push_back(i * plane + tap / across.kernel * down.dilation * line_ +
                         tap % across.kernel * across.dilation * layout.pixel);
    }
  }
  int64_t depth = taps_per_run * pixel_depth;
  // Looking up each element costs less than starting a short run.
  if (constexpr int64_t kShortRun = 16; !whole_runs && depth < kShortRun && offsets_.size() > 1) {
    for (const int64_t start : std::exchange(offsets_, {})) {
      for (int64_t i = 0; i < depth; ++i) offsets_.push_back(start + i);
    }
    depth = 1;
  }
  rows_ = {.depth = depth,
           .stride = checked_mul(across.stride, layout.pixel),
           .segments = std::ssize(offsets_),
           .rows_per_line = across.output,
           .line_stride = checked_mul(down.stride, line_)};
}

kernels::MatrixSource WindowRows::weights(const void* data, int64_t filters, int64_t channels, int64_t taps,
                                          bool channels_first) {
  if (channels_first) return {data, channels * taps, filters, 1, channels * taps};
  return {.data = data,
          .depth = channels,
          .columns = filters,
          .depth_stride = taps,
          .column_stride = channels * taps,
          .segments = taps,
          .segment_stride = 1};
}

kernels::GemmRows WindowRows::rows(const void* x, int64_t images, const WindowAxis& vertical) const {
  kernels::GemmRows rows = rows_;
  rows.data = x;
  rows.count = images * vertical.output * rows.rows_per_line;
  rows.segment_offsets = offsets_.data();
  rows.lines_per_image = vertical.output;
  rows.image_stride = image_ != 0 ? image_ : (vertical.pad_begin + vertical.input + vertical.pad_end) * line_;
  // Without a grid, the kernel finds its rows sooner.
  const bool is_even = rows.line_stride == rows.rows_per_line * rows.stride &&
                       (images == 1 || rows.image_stride == rows.lines_per_image * rows.line_stride);
  if (is_even || images * vertical.output == 1) rows.rows_per_line = 0;
  return rows;
}

}  // namespace tercel
