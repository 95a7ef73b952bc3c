// Resizing as Pillow does it, since that is what most models were trained with.
#pragma once

#include "formats/recording/picture.h"

namespace tercel {

enum class ResizeFilter { Nearest, Bilinear, Bicubic, Lanczos };

struct Resizing {
  /// A 0 keeps that size.
  std::int64_t width = 0;
  std::int64_t height = 0;
  ResizeFilter filter = ResizeFilter::Bilinear;
  /// With 0, the picture is stretched. Otherwise it keeps its proportions, and its middle is cut out, which
  /// is this share of the largest that would fit.
  double crop = 0;
};

Picture resized(Picture picture, const Resizing& how);

}  // namespace tercel
