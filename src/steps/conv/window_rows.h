#pragma once

#include <vector>

#include "kernels/gemm.h"
#include "steps/conv/image.h"

namespace tercel {

/// A convolution as a GEMM whose rows are the windows of its input, read in place.
class WindowRows {
 public:
  /// `layout` is that of the input, of whose channels one group reads `group_channels`. A kernel that reads
  /// several elements at once needs `whole_runs`.
  WindowRows(const ImageWindow& window, const ImageLayout& layout, int64_t group_channels, bool whole_runs);

  /// A group's weights, stored as in ONNX, in the order of its rows.
  static kernels::MatrixSource weights(const void* data, int64_t filters, int64_t channels, int64_t taps,
                                       bool channels_first);

  /// For the first group. `x` is the padded input of `images` images with these lines.
  kernels::GemmRows rows(const void* x, int64_t images, const WindowAxis& vertical) const;

 private:
  kernels::GemmRows rows_;
  std::vector<int64_t> offsets_;
  int64_t line_;
  /// The elements of an image that is read where it lies, or 0 for a padded copy.
  int64_t image_;
};

}  // namespace tercel
