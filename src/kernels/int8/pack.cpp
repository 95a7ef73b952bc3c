#include <cstring>

#include "kernels/int8/elementwise.h"
#include "kernels/int8/gemm.h"
#include "kernels/transpose.h"

namespace tercel::kernels {
namespace {

using std::int64_t;
using std::uint8_t;

/// One segment of `count` columns, whose first weight is at `from`.
void gather_quads(const MatrixSource& source, const uint8_t* from, int64_t count, int64_t width,
                  uint8_t* to) {
  const int64_t step = source.depth_stride;
  const int64_t stride = source.column_stride;
  const int64_t whole = source.depth / 4 * 4;
  if (step == 1 && stride % 4 == 0) {
    transpose(from, stride / 4, to, width, count, whole / 4);
  } else {
    for (int64_t k = 0; k < whole; k += 4) {
      const uint8_t* first = from + k * step;
      uint8_t* quad = to + k * width;
      for (int64_t i = 0; i < count; ++i, first += stride, quad += 4) {
        const std::array bytes{first[0], first[step], first[2 * step], first[3 * step]};
        std::memcpy(quad, bytes.data(), 4);
      }
    }
  }
  for (int64_t k = whole; k < source.depth; ++k) {
    for (int64_t i = 0; i < count; ++i) to[whole * width + 4 * i + k % 4] = from[k * step + i * stride];
  }
}

}  // namespace

void pack_quads(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  const int64_t segment_bytes = panel.rows(1, source.depth) * panel.width;
  const int64_t bytes = source.segments * segment_bytes;
  auto* to = static_cast<uint8_t*>(packed);
  for (int64_t column = 0; column < source.columns; column += panel.width) {
    const int64_t count = std::min(panel.width, source.columns - column);
    if (count < panel.width || source.depth % panel.depth_group != 0)
      std::memset(to, source.is_unsigned ? 0x80 : 0, bytes);
    for (int64_t segment = 0; segment < source.segments && source.depth > 0; ++segment) {
      const auto* from = static_cast<const uint8_t*>(source.data) + column * source.column_stride +
                         segment * source.segment_stride;
      gather_quads(source, from, count, panel.width, to + segment * segment_bytes);
    }
    if (source.is_unsigned) look_up(kSignFlip, to, to, bytes);
    to += panel.bytes(panel.rows(source.segments, source.depth));
  }
}

}  // namespace tercel::kernels
