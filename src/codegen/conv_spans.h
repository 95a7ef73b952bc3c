// One axis of a convolution, cut into spans of outputs whose windows have the same taps on the input.
#pragma once

#include <vector>

#include "kernels/window.h"

namespace tercel {

struct ConvSpan {
  std::int64_t first_output = 0;
  std::int64_t outputs = 1;
  /// Of the first output's first tap that is on the input.
  std::int64_t input = 0;
  std::int64_t first_tap = 0;
  std::int64_t taps = 0;
};

struct ConvSpans {
  std::vector<ConvSpan> spans;
  /// From one output of a span to the next: in the output, and in the input.
  std::int64_t output_step = 1;
  std::int64_t input_step = 1;
  /// From one tap of a span to the next: in the input, and in the kernel.
  std::int64_t tap_input_step = 1;
  std::int64_t tap_step = 1;
};

/// For the first `outputs` outputs.
ConvSpans conv_spans(const kernels::WindowAxis& axis, std::int64_t outputs);
/// `axis` is the convolution being transposed. Outputs that are a stride apart share their taps.
ConvSpans transposed_conv_spans(const kernels::WindowAxis& axis, std::int64_t outputs);

}  // namespace tercel
