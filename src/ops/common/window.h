// The sliding window of convolution and pooling.
#pragma once

#include <span>
#include <vector>

#include "kernels/window.h"
#include "ops/operator.h"

namespace tercel {

using kernels::WindowAxis;

/// The attributes `auto_pad`, `kernel_shape`, `strides`, `dilations` and `pads`.
class Window {
 public:
  enum class AutoPad { NotSet, SameUpper, SameLower, Valid };

  /// With `ceil_mode` and no `auto_pad`, a last window that overhangs the end counts too.
  explicit Window(const NodeContext& node, bool ceil_mode = false);

  /// Empty if the node leaves it to the weights.
  const std::vector<int64_t>& kernel_shape() const { return kernel_shape_; }
  AutoPad auto_pad() const { return auto_pad_; }
  bool pads_to_same() const { return auto_pad_ == AutoPad::SameUpper || auto_pad_ == AutoPad::SameLower; }

  /// Checks that the attributes suit a kernel of this shape.
  void check(std::span<const Dim> kernel) const;
  /// Checks the attributes, and gives the output's spatial sizes for the input's.
  Dims output_shape(std::span<const Dim> input, std::span<const Dim> kernel) const;
  SmallVector<WindowAxis, 3> resolve(IntSpan input, IntSpan kernel) const;

  int64_t stride(size_t axis) const { return strides_.empty() ? 1 : strides_[axis]; }
  int64_t dilation(size_t axis) const { return dilations_.empty() ? 1 : dilations_[axis]; }
  /// The explicit padding, which is 0 with `auto_pad`.
  int64_t pad_begin(size_t axis) const { return pads_.empty() ? 0 : pads_[axis]; }
  int64_t pad_end(size_t axis) const { return pads_.empty() ? 0 : pads_[pads_.size() / 2 + axis]; }

  bool operator==(const Window&) const = default;

 private:
  Dim output_size(size_t axis, const Dim& input, const Dim& kernel) const;

  AutoPad auto_pad_;
  bool ceil_mode_;
  std::vector<int64_t> kernel_shape_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> dilations_;
  std::vector<int64_t> pads_;
};

}  // namespace tercel
