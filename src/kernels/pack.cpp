#include "kernels/pack.h"

#include <algorithm>
#include <cstring>

#include "kernels/transpose.h"

namespace tercel::kernels {
namespace {

using std::int64_t;

constexpr int64_t kFloatBytes = sizeof(float);

class PanelPacker {
 public:
  PanelPacker(const MatrixSource& source, int64_t panel_width, float* packed)
      : source_(source), packed_(packed), panel_width_(panel_width) {}

  void pack() const {
    if (const int64_t rest = source_.columns % panel_width_; rest > 0) {
      std::fill_n(to(0, 0, source_.columns - rest), source_.segments * source_.depth * panel_width_, 0.0F);
    }
    if (source_.column_stride == 1) {
      for (int64_t segment = 0; segment < source_.segments; ++segment) copy_rows(segment);
      return;
    }
    for (int64_t column = 0; column < source_.columns; column += panel_width_) transpose_panel(column);
  }

 private:
  const char* from(int64_t segment, int64_t k, int64_t column) const {
    const int64_t offset =
        segment * source_.segment_stride + k * source_.depth_stride + column * source_.column_stride;
    return static_cast<const char*>(source_.data) + offset * kFloatBytes;
  }

  /// `column` is the first of a panel.
  float* to(int64_t segment, int64_t k, int64_t column) const {
    return packed_ + column * source_.segments * source_.depth + (segment * source_.depth + k) * panel_width_;
  }

  int64_t width_at(int64_t column) const { return std::min(panel_width_, source_.columns - column); }

  /// A few rows at a time, so that the processor can fetch each of them ahead.
  void copy_rows(int64_t segment) const {
    constexpr int64_t kBandRows = 16;
    constexpr int64_t kQuad = 4;
    const int64_t stride = source_.depth_stride * kFloatBytes;
    for (int64_t band = 0; band < source_.depth; band += kBandRows) {
      const int64_t rows = std::min(kBandRows, source_.depth - band);
      for (int64_t column = 0; column < source_.columns; column += panel_width_) {
        const int64_t width = width_at(column);
        const char* row = from(segment, band, column);
        float* target = to(segment, band, column);
        for (int64_t k = 0; k < rows; ++k, row += stride, target += panel_width_) {
          int64_t i = 0;
          for (; i + kQuad <= width; i += kQuad)
            std::memcpy(target + i, row + i * kFloatBytes, kQuad * kFloatBytes);
          if (i < width) std::memcpy(target + i, row + i * kFloatBytes, (width - i) * kFloatBytes);
        }
      }
    }
  }

  void transpose_panel(int64_t column) const {
    const int64_t width = width_at(column);
    if (source_.depth_stride == 1) {
      for (int64_t segment = 0; segment < source_.segments; ++segment) {
        transpose(from(segment, 0, column), source_.column_stride, to(segment, 0, column), panel_width_,
                  width, source_.depth);
      }
      return;
    }
    // The segments of a convolution are its taps, which lie side by side.
    const int64_t run = source_.segment_stride == 1 ? source_.segments : 1;
    for (int64_t segment = 0; segment < source_.segments; segment += run) {
      for (int64_t k = 0; k < source_.depth; ++k) {
        transpose(from(segment, k, column), source_.column_stride, to(segment, k, column),
                  source_.depth * panel_width_, width, run);
      }
    }
  }

  MatrixSource source_;
  float* packed_;
  int64_t panel_width_;
};

}  // namespace

void pack_float_panels(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  PanelPacker(source, panel.width, static_cast<float*>(packed)).pack();
}

template <class Stored>
void pack_narrow_panels(const MatrixSource& source, const PanelLayout& panel, void* packed) {
  const Stored flip = source.is_unsigned ? 0x80 : 0;
  const int64_t stride = source.column_stride * int64_t{sizeof(Stored)};
  const int64_t width = panel.width;
  auto* to = static_cast<Stored*>(packed);
  for (int64_t column = 0; column < source.columns; column += width) {
    const int64_t count = std::min(width, source.columns - column);
    for (int64_t segment = 0; segment < source.segments; ++segment) {
      for (int64_t k = 0; k < source.depth; ++k, to += width) {
        const char* from = static_cast<const char*>(source.data) + column * stride +
                           (segment * source.segment_stride + k * source.depth_stride) * sizeof(Stored);
        if (source.column_stride == 1 && flip == 0) {
          std::memcpy(to, from, count * sizeof(Stored));
        } else {
          for (int64_t i = 0; i < count; ++i, from += stride) {
            Stored element = 0;
            std::memcpy(&element, from, sizeof(Stored));
            to[i] = element ^ flip;
          }
        }
        std::fill(to + count, to + width, 0);
      }
    }
  }
}

template void pack_narrow_panels<std::uint8_t>(const MatrixSource&, const PanelLayout&, void*);
template void pack_narrow_panels<std::uint16_t>(const MatrixSource&, const PanelLayout&, void*);

std::int64_t packed_floats(const MatrixSource& source) {
  return gemm_kernel(WeightFormat::Float32).packed_bytes(source) / kFloatBytes;
}

void pack_matrix(const MatrixSource& source, float* packed) {
  pack_float_panels(source, gemm_kernel(WeightFormat::Float32).panel, packed);
}

}  // namespace tercel::kernels
