#include "ops/common/window.h"

#include <algorithm>

#include "base/text.h"

namespace tercel {
namespace {

/// The upper bound keeps every position that a window can reach far from overflow.
std::vector<int64_t> window_attribute(const NodeContext& node, std::string_view name, int64_t least) {
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  std::vector<int64_t> values = node.get_ints(name);
  if (std::any_of(values.begin(), values.end(),
                  [&](int64_t value) { return value < least || value > kLargest; })) {
    reject("'{}' is {}, but its values must be from {} to {}", name, list_text(values), least, kLargest);
  }
  return values;
}

}  // namespace

Window::Window(const NodeContext& node, bool ceil_mode)
    : auto_pad_(node.get_string("auto_pad", "").empty()
                    ? AutoPad::NotSet
                    : node.get_choice<AutoPad>("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"})),
      ceil_mode_(ceil_mode && auto_pad_ == AutoPad::NotSet),
      kernel_shape_(window_attribute(node, "kernel_shape", 1)),
      strides_(window_attribute(node, "strides", 1)),
      dilations_(window_attribute(node, "dilations", 1)),
      pads_(window_attribute(node, "pads", 0)) {
  if (auto_pad_ != AutoPad::NotSet) pads_.clear();
}

void Window::check(std::span<const Dim> kernel) const {
  const auto check_length = [&](std::string_view name, const std::vector<int64_t>& values, size_t length) {
    require(values.empty() || values.size() == length, "'{}' has {} values, but a {}-D window needs {}", name,
            values.size(), kernel.size(), length);
  };
  check_length("kernel_shape", kernel_shape_, kernel.size());
  check_length("strides", strides_, kernel.size());
  check_length("dilations", dilations_, kernel.size());
  check_length("pads", pads_, 2 * kernel.size());
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    require(!kernel[axis].is(0), "the kernel is empty along spatial axis {}", axis);
    if (!kernel_shape_.empty() && conflict(kernel[axis], kernel_shape_[axis])) {
      reject("'kernel_shape' is {}, but the weights have {}", list_text(kernel_shape_), list_text(kernel));
    }
  }
}

Dim Window::output_size(size_t axis, const Dim& input, const Dim& kernel) const {
  if (pads_to_same()) return ceil_div(input, Dim(stride(axis)));
  const Dim extent = (kernel - 1) * dilation(axis) + 1;
  const Dim padded = input + pad_begin(axis) + pad_end(axis);
  const Dim room = padded - extent;
  const Dim size = (ceil_mode_ ? ceil_div(room, Dim(stride(axis))) : floor_div(room, Dim(stride(axis)))) + 1;
  if (size.known() && size.value() <= 0) {
    reject("the window spans {} along spatial axis {}, but the padded input only {}", extent, axis, padded);
  }
  // A window that would start in the padding at the end is left out.
  return ceil_mode_ ? min_dim(size, ceil_div(input + pad_begin(axis), Dim(stride(axis)))) : size;
}

Dims Window::output_shape(std::span<const Dim> input, std::span<const Dim> kernel) const {
  require(input.size() == kernel.size(), "the input has {} spatial axes, but the kernel has {}", input.size(),
          kernel.size());
  check(kernel);
  Dims sizes;
  for (size_t axis = 0; axis < input.size(); ++axis)
    sizes.push_back(output_size(axis, input[axis], kernel[axis]));
  return sizes;
}

SmallVector<WindowAxis, 3> Window::resolve(IntSpan input, IntSpan kernel) const {
  SmallVector<WindowAxis, 3> axes;
  for (size_t i = 0; i < input.size(); ++i) {
    WindowAxis axis{input[i],    output_size(i, input[i], kernel[i]).value(),
                    kernel[i],   stride(i),
                    dilation(i), pad_begin(i),
                    pad_end(i)};
    if (pads_to_same()) {
      // Empty weights may have a kernel of any size.
      const Dim reach = Dim(axis.output - 1) * axis.stride + Dim(axis.kernel - 1) * axis.dilation + 1;
      const int64_t total = std::max<int64_t>(reach.value() - axis.input, 0);
      axis.pad_begin = auto_pad_ == AutoPad::SameUpper ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace tercel
