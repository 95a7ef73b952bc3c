// The windows of convolutions and pools.
#pragma once

#include "import/tflite/call.h"

namespace tercel {

/// One entry for each spatial axis.
struct TfliteWindow {
  Ints kernel;
  Ints strides;
  Ints dilations;
  bool is_same = false;

  /// With the strides, dilations and padding in `options`.
  static TfliteWindow of(const TfliteOptions& options, Ints kernel);

  /// For an ONNX operator on `image`, which is channels-first.
  GraphBuilder::Attributes attributes(const GraphValue& image) const;
  /// `image` with the padding written out, after which the window needs none.
  GraphValue padded(GraphBuilder& graph, const GraphValue& image, const GraphValue& value = {}) const;

 private:
  /// In ONNX's order. Nothing if they depend on an open size.
  std::optional<Ints> pads(const GraphValue& image) const;
  int64_t span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

/// The options of MediaPipe's windowed operators, which are a C struct of these ints. The first is the
/// padding.
TfliteOptions struct_options(const TfliteOperator& op, std::initializer_list<const char*> names);

}  // namespace tercel
