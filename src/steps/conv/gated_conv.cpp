// A gated convolution scales its weights if they are fewer than the pixels, and otherwise its input.

#include "kernels/binary.h"
#include "ops/common/packed_matrix.h"
#include "ops/common/share_runs.h"
#include "steps/conv/conv_specs.h"

namespace tercel {
namespace {

class GatedPointwiseConv final : public FusedOperator {
 public:
  GatedPointwiseConv(const GatedConvSpec& spec, const NodeContext& node)
      : FusedOperator(spec.epilogue, node),
        filters_(node.sizes(kFusedWeights)[0]),
        channels_(node.sizes(kFusedWeights)[1]) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    Dims gate(shape.size(), 1);
    gate.front() = shape.front();
    gate.back() = shape.back() = channels_;
    context.require_shape(0, shape, "the input");
    context.require_shape(kFusedGate, gate, "the gate");
    shape.back() = filters_;
    set_product_shape(context, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.shape(0)) * filters_;
  }

  SmallInts pack(const InputInfos& inputs) override {
    weights_ =
        pack_weights(matrix_in_rows(inputs.constant(kFusedWeights)->data(), channels_, filters_, true));
    return pack_channels(inputs, filters_);
  }

  Task prepare(const InferContext& context) const override {
    const Shape x = context.sizes(0);
    return Task("gated gemm",
                [this, images = x[0], pixels = element_count(x) / x[0] / channels_](RunContext& run) {
                  if (pixels > 2 * filters_ && weights_.format() == kernels::WeightFormat::Float32)
                    return scale_weights(run, images, pixels);
                  scale_input(run, images, pixels);
                });
  }

 private:
  void scale_weights(RunContext& context, int64_t images, int64_t pixels) const {
    const int64_t width = kernels::gemm_tile().columns;
    const int64_t floats = round_up(filters_, width) * channels_;
    float* scaled = context.scratch<float>(floats).data();
    const kernels::BroadcastBlock panel{.inputs = {{{.row_stride = width, .step = 1}, {.row_stride = 1}}},
                                        .rows = channels_,
                                        .columns = width};
    for (int64_t image = 0; image < images; ++image) {
      context.check_watches();
      const float* gate = context.floats(kFusedGate) + image * channels_;
      for (int64_t i = 0; i < floats; i += width * channels_) {
        kernels::combine(kernels::Binary::Mul, panel, weights_.data() + i, gate, scaled + i);
      }
      const int64_t offset = image * pixels * filters_;
      kernels::Gemm problem =
          weights_.product(context.floats(0) + image * pixels * channels_, pixels,
                           context.output_floats(0) + offset, epilogue(context, 0, offset));
      problem.packed_b = scaled;
      parallel_gemm(problem, context.pool());
    }
  }

  void scale_input(RunContext& context, int64_t images, int64_t pixels) const {
    float* scaled = context.scratch<float>(images * pixels * channels_).data();
    const float* x = context.floats(0);
    const float* gate = context.floats(kFusedGate);
    share_runs(
        context.pool(), images, pixels, 8 * channels_, [&](int64_t image, int64_t first, int64_t count) {
          const kernels::BroadcastBlock block{.inputs = {{{.row_stride = channels_, .step = 1}, {.step = 1}}},
                                              .rows = count,
                                              .columns = channels_};
          const int64_t offset = (image * pixels + first) * channels_;
          kernels::combine(kernels::Binary::Mul, block, x + offset, gate + image * channels_,
                           scaled + offset);
        });
    parallel_gemm(weights_.product(scaled, images * pixels, context.output_floats(0), epilogue(context)),
                  context.pool());
  }

  int64_t filters_;
  int64_t channels_;
  PackedMatrix weights_;
};

}  // namespace

std::unique_ptr<Operator> GatedConvSpec::make(const NodeContext& node) const {
  return std::make_unique<GatedPointwiseConv>(*this, node);
}

}  // namespace tercel
