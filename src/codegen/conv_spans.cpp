#include "codegen/conv_spans.h"

#include <numeric>

#include "ops/pool/pooling.h"

namespace tercel {
namespace {

/// Adds the span of one output, which the last span takes in if it can.
void add_conv_output(ConvSpans& axis, const ConvSpan& output) {
  if (!axis.spans.empty()) {
    ConvSpan& last = axis.spans.back();
    if (last.first_tap == output.first_tap && last.taps == output.taps &&
        last.first_output + last.outputs * axis.output_step == output.first_output) {
      ++last.outputs;
      return;
    }
  }
  axis.spans.push_back(output);
}

}  // namespace

ConvSpans conv_spans(const WindowAxis& axis, int64_t outputs) {
  ConvSpans result{.input_step = axis.stride, .tap_input_step = axis.dilation};
  for (int64_t output = 0; output < outputs; ++output) {
    const WindowTaps taps = taps_of(axis, output);
    const int64_t skipped = taps.count > 0 ? (taps.first - axis.position(output, 0)) / axis.dilation : 0;
    add_conv_output(result,
                    {.first_output = output, .input = taps.first, .first_tap = skipped, .taps = taps.count});
  }
  return result;
}

ConvSpans transposed_conv_spans(const WindowAxis& axis, int64_t outputs) {
  // Each tap is tried for each output.
  constexpr int64_t kMostPairs = int64_t{1} << 30;
  if (checked_mul(outputs, axis.kernel) > kMostPairs) {
    unsupported(
        "an axis has {} outputs and {} taps, but to compile to C their product may be {}; use smaller inputs",
        outputs, axis.kernel, kMostPairs);
  }
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  ConvSpans result{.output_step = axis.stride,
                   .tap_input_step = -axis.dilation / common,
                   .tap_step = axis.stride / common};
  for (int64_t phase = 0; phase < std::min(axis.stride, outputs); ++phase) {
    for (int64_t output = phase; output < outputs; output += axis.stride) {
      ConvSpan span{.first_output = output};
      for (int64_t tap = axis.kernel - 1; tap >= 0; --tap) {
        const int64_t spread = output - axis.position(0, tap);
        if (spread < 0 || spread % axis.stride != 0 || spread / axis.stride >= axis.output) continue;
        span.input = spread / axis.stride;
        span.first_tap = tap;
        ++span.taps;
      }
      add_conv_output(result, span);
    }
  }
  return result;
}

}  // namespace tercel
