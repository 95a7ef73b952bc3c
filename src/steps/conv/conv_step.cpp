#include "steps/conv/conv_step.h"

#include "base/work.h"

namespace tercel {

std::unique_ptr<Operator> ConvSpec::make(const NodeContext& node) const {
  // The kernel for bytes cannot be stopped within a line, so larger filters are a GEMM for each channel.
  constexpr int64_t kMostByteTaps = 1024;
  const Shape weights = node.sizes(kFusedWeights);
  if (weights[1] != 1 || weights[0] != shape.groups() || weights[0] == 1)
    return make_direct_conv(*this, node);
  // Only compiled C keeps a depthwise layer's weights narrow, and its self-test runs the step here.
  const bool has_floats = node.type(kFusedWeights) == DataType::Float32;
  if (!epilogue.integers) return (has_floats ? make_depthwise_conv : make_direct_conv)(*this, node);
  return (element_count(weights) / weights[0] <= kMostByteTaps ? make_byte_depthwise_conv : make_direct_conv)(
      *this, node);
}

ConvStep::ConvStep(const ConvSpec& spec, const NodeContext& node)
    : FusedOperator(spec.epilogue, node),
      spec_{spec.shape, spec.reads_channels_first, spec.needs_direct_sums},
      weights_shape_(node.sizes(kFusedWeights)),
      taps_(element_count(kernel())) {}

void ConvStep::infer_types(InferContext& context) const {
  FusedOperator::infer_types(context);
  // `pack` relies on the shape rule's checks, even if the input's rank is unknown.
  if (!context.input(0).shape) infer_shapes(context);
}

void ConvStep::infer_shapes(InferContext& context) const {
  set_product_shape(context, product_shape(context));
}

Dim ConvStep::multiply_adds(const InferContext& context) const {
  return conv_multiply_adds(context, product_shape(context));
}

Dims ConvStep::product_shape(const InferContext& context) const {
  const Dims x = spec_.reads_channels_first ? context.shape(0) : channels_first_input(context);
  return channels_last(spec_.shape.output_shape(context, x));
}

ImageWindow ConvStep::window_of(const InferContext& context) const {
  const Shape x = context.sizes(0);
  return {x[0], spec_.shape.resolve(IntSpan(x).subspan(spec_.reads_channels_first ? 2 : 1, x.size() - 2),
                                    kernel())};
}

ImageLayout ConvStep::layout_of(const ImageWindow& window) const {
  return {window, group_inputs() * groups(), spec_.reads_channels_first};
}

BandTask ConvStep::band_geometry(const ImageWindow& window, int64_t pixel_cost) const {
  const ImageLayout layout = layout_of(window);
  return {.images = window.images,
          .vertical = window.vertical,
          .input_image = checked_mul(layout.image(), input_bytes()),
          .input_line = checked_mul(layout.line, input_bytes()),
          .output_line = checked_mul(window.horizontal.output * filters(), output_bytes()),
          .weights = bytes_for(weights_type(), element_count(weights_shape_)),
          .line_cost = work_of(window.horizontal.output, pixel_cost)};
}

}  // namespace tercel
