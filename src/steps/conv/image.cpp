#include "steps/conv/image.h"

#include <algorithm>

#include "ops/common/share_runs.h"

namespace tercel {
namespace {

/// Writes `count` padded lines of one image, from line `first` of the padded image on.
void pad_lines(const uint8_t* image, const ImageWindow& window, const ImageLayout& layout,
               const InputElements& elements, int64_t first, int64_t count, uint8_t* padded) {
  const int64_t size = elements.bytes;
  const int64_t plane_line = window.padded_width() * layout.pixel * size;
  const int64_t before = window.horizontal.pad_begin * layout.pixel * size;
  const int64_t top = first - window.vertical.pad_begin;
  uint8_t* const end = padded + count * layout.planes * plane_line;
  // The padding after one run and before the next is one fill.
  uint8_t* written = padded;
  for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + count, window.vertical.input); ++row) {
    for (int64_t plane = 0; plane < layout.planes; ++plane) {
      uint8_t* run = padded + ((row - top) * layout.planes + plane) * plane_line + before;
      std::fill(written, run, elements.zero);
      written =
          std::copy_n(image + (plane * layout.plane + row * layout.line) * size, layout.line * size, run);
    }
  }
  std::fill(written, end, elements.zero);
}

}  // namespace

bool is_long_padded_signal(const ImageWindow& window) {
  constexpr int64_t kShortestSignal = 512;
  const WindowAxis& axis = window.horizontal;
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  return window.is_padded() && window.padded_height() == 1 && window.vertical.input == 1 &&
         axis.input >= kShortestSignal && std::max(reach, axis.stride) < axis.input / 8 &&
         std::max(axis.pad_begin, axis.pad_end) < reach;
}

std::vector<SignalPart> split_signal(const ImageWindow& window) {
  const WindowAxis& axis = window.horizontal;
  const int64_t inner_end = floor_div(axis.input - 1 - axis.position(0, axis.kernel - 1), axis.stride) + 1;
  std::vector<SignalPart> parts;
  int64_t begin = 0;
  for (const int64_t end : {ceil_div(axis.pad_begin, axis.stride), inner_end, axis.output}) {
    if (end == begin) continue;
    parts.push_back({{1, {axis.part(begin, end)}}, axis.first_input(begin), begin});
    begin = end;
  }
  return parts;
}

Dims channels_first(Dims shape) {
  if (shape.size() > 1) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

Dims channels_last(Dims shape) {
  if (shape.size() > 1) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Dims channels_first_input(const InferContext& context) {
  const ValueInfo& input = context.input(0);
  if (input.shape) return channels_first(*input.shape);
  Dims shape(context.shape(1).size());
  for (Dim& size : shape) size = Dim::symbol("", input.rank_causes);
  return shape;
}

int64_t padded_line_elements(const ImageWindow& window, const ImageLayout& layout) {
  return checked_mul(window.padded_width(), layout.pixel * layout.planes);
}

const void* padded_image(RunContext& context, const ImageWindow& window, const ImageLayout& layout,
                         const InputElements& elements) {
  const uint8_t* x = context.bytes(0);
  if (!window.is_padded() && elements.overrun == 0) return x;
  const int64_t height = window.padded_height();
  const int64_t lines = checked_mul(window.images, height);
  const int64_t line_bytes = checked_mul(padded_line_elements(window, layout), elements.bytes);
  uint8_t* padded =
      context.scratch<uint8_t>(checked_add(checked_mul(lines, line_bytes), elements.overrun)).data();
  share_runs(context.pool(), window.images, height, line_bytes * 2,
             [&](int64_t image, int64_t first, int64_t count) {
               pad_lines(x + image * layout.image() * elements.bytes, window, layout, elements, first, count,
                         padded + (image * height + first) * line_bytes);
             });
  return padded;
}

const void* padded_band(const Band& band, const ImageWindow& window, const ImageLayout& layout,
                        const InputElements& elements) {
  if (!window.is_padded() && elements.overrun == 0) return band.x;
  ImageWindow part = window;
  part.vertical = band.vertical;
  pad_lines(static_cast<const uint8_t*>(band.x), part, layout, elements, 0, part.padded_height(),
            static_cast<uint8_t*>(band.scratch));
  return band.scratch;
}

}  // namespace tercel
