#include "ops/conv/conv_shape.h"

#include "base/text.h"

namespace tercel {
namespace {

int64_t group_attribute(const NodeContext& node) {
  const int64_t groups = node.get_int("group", 1);
  require(groups > 0, "'group' is {}, but must be at least 1", groups);
  return groups;
}

/// Returns the weights' shape.
const Dims& check_conv_ranks(const InferContext& context, const Dims& x, int64_t groups) {
  const Dims& w = context.shape(1);
  if (x.size() < 3 || x.size() != w.size()) {
    reject("the input {} and the weights {} must have one rank, of at least 3", list_text(x), list_text(w));
  }
  require(!w[0].known() || w[0].value() % groups == 0, "{} filters cannot be split into {} groups", w[0],
          groups);
  return w;
}

void check_conv_channels(const Dims& x, const Dims& w, const Dim& expected, int64_t groups) {
  if (!conflict(x[1], expected)) return;
  reject("the input has {} channels, but weights of shape {} in {} need {}", x[1], list_text(w),
         counted(groups, "group"), expected);
}

}  // namespace

ConvShape::ConvShape(const NodeContext& node) : window_(node), groups_(group_attribute(node)) {}

Dims ConvShape::output_shape(const InferContext& context, const Dims& x) const {
  const Dims& w = check_conv_ranks(context, x, groups_);
  check_conv_channels(x, w, w[1] * groups_, groups_);
  context.require_shape(2, {w[0]}, "the bias");
  Dims shape = window_.output_shape(std::span(x).subspan(2), std::span(w).subspan(2));
  shape.insert(shape.begin(), {x[0], w[0]});
  return shape;
}

ConvTransposeShape::ConvTransposeShape(const NodeContext& node)
    : window_(node),
      groups_(group_attribute(node)),
      output_padding_(node.get_ints("output_padding")),
      output_shape_(node.get_ints("output_shape")) {}

Dim ConvTransposeShape::unpadded_size(size_t axis, const Dim& input, const Dim& kernel) const {
  const int64_t extra = output_padding_.empty() ? 0 : output_padding_[axis];
  require(extra >= 0, "'output_padding' has the negative value {}", extra);
  return (input - 1) * window_.stride(axis) + (kernel - 1) * window_.dilation(axis) + 1 + extra;
}

Dim ConvTransposeShape::output_size(size_t axis, size_t axes, const Dim& input, const Dim& kernel) const {
  // Some exporters put the batch and the channels in `output_shape` too.
  if (!output_shape_.empty()) return output_shape_[output_shape_.size() - axes + axis];
  if (window_.pads_to_same()) {
    return input * window_.stride(axis);
  }
  return unpadded_size(axis, input, kernel) - window_.pad_begin(axis) - window_.pad_end(axis);
}

Dims ConvTransposeShape::output_shape(const InferContext& context, const Dims& x) const {
  const Dims& w = check_conv_ranks(context, x, groups_);
  check_conv_channels(x, w, w[0], groups_);
  const size_t axes = x.size() - 2;
  window_.check(std::span(w).subspan(2));
  require(output_padding_.empty() || output_padding_.size() == axes,
          "'output_padding' has {} values, but needs {}", output_padding_.size(), axes);
  require(output_shape_.empty() || output_shape_.size() == axes || output_shape_.size() == x.size(),
          "'output_shape' has {} values, but needs {}", output_shape_.size(), axes);
  Dims shape{x[0], w[1] * groups_};
  context.require_shape(2, {shape[1]}, "the bias");
  for (size_t axis = 0; axis < axes; ++axis)
    shape.push_back(output_size(axis, axes, x[axis + 2], w[axis + 2]));
  return shape;
}

WindowAxes ConvTransposeShape::resolve(IntSpan input, IntSpan kernel) const {
  WindowAxes axes;
  for (size_t i = 0; i < input.size(); ++i) {
    const int64_t size = output_size(i, input.size(), input[i], kernel[i]).value();
    const int64_t total = unpadded_size(i, input[i], kernel[i]).value() - size;
    int64_t begin = window_.pad_begin(i);
    if (!output_shape_.empty() || total != begin + window_.pad_end(i)) {
      // An output larger than the taps reach grows at its end.
      const int64_t cropped = std::max<int64_t>(total, 0);
      begin = window_.auto_pad() == Window::AutoPad::SameUpper ? cropped / 2 : cropped - cropped / 2;
    }
    axes.push_back({size, input[i], kernel[i], window_.stride(i), window_.dilation(i), begin, total - begin});
  }
  return axes;
}

Dim conv_multiply_adds(const InferContext& context, const Dims& pixels) {
  return product(pixels) * product(std::span(context.shape(1)).subspan(1));
}

}  // namespace tercel
