#include "kernels/element_loops.h"
#include "ops/common/int_list.h"
#include "ops/common/window.h"
#include "ops/conv/tap_runs.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// For one position in the block, the pixel that each block puts it on, or -1 in the padding.
void find_block_pixels(std::span<const WindowAxis> axes, IntSpan tap, std::span<int64_t> pixels) {
  SmallInts blocks;
  for (const WindowAxis& axis : axes) blocks.push_back(axis.output);
  SmallInts block(axes.size(), 0);
  for (int64_t& pixel : pixels) {
    pixel = 0;
    for (size_t a = 0; a < axes.size() && pixel >= 0; ++a) {
      const int64_t position = axes[a].position(block[a], tap[a]);
      pixel = position >= 0 && position < axes[a].input ? pixel * axes[a].input + position : -1;
    }
    next_index(block, blocks);
  }
}

class Col2Im final : public Operator {
 public:
  explicit Col2Im(const NodeContext& node)
      : window_(node), image_(node, "image_shape", 1), block_(node, "block_shape", 2) {}

  void infer_types(InferContext& context) const override {
    context.require_class(0, {TypeClass::Float, TypeClass::Signed, TypeClass::Unsigned, TypeClass::Bool});
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 3);
    const std::optional<Dims> image = image_.elements(context);
    const std::optional<Dims> block = block_.elements(context);
    if (!image || !block) return;
    for (const Dim& size : *block) {
      require(!size.known() || size.value() > 0, "'block_shape' has the size {}, but needs at least 1", size);
    }
    const Dims& x = context.shape(0);
    const Dim blocks = product(window_.output_shape(*image, *block));
    require(!conflict(x[2], blocks), "the input has {} blocks, but the image has room for {}", x[2], blocks);
    const Dim taps = product(*block);
    const Dim channels = taps.known() ? floor_div(x[1], taps) : dim_caused_by(Dims{x[1], taps});
    require(!conflict(channels * taps, x[1]), "the input's {} rows cannot be split into blocks of {}", x[1],
            taps);
    Dims y{x[0], channels};
    y.insert(y.end(), image->begin(), image->end());
    context.set_shape(0, std::move(y));
  }

  void run(RunContext& context) const override {
    if (is_float(context.input(0).type())) return add_blocks<double>(context);
    add_blocks<uint64_t>(context);
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32) return {};
    return [this,
            add = kernels::element_loop(kernels::ElementFunction::Add, DataType::Float32)](RunContext& run) {
      const IntSpan image = image_.read(run);
      const IntSpan block = block_.read(run);
      const WindowAxes axes = window_.resolve(image, block);
      const int64_t plane = element_count(image);
      const int64_t blocks = run.input(0).shape()[2];
      const int64_t taps = element_count(block);
      const int64_t stride = axes.back().stride;
      const std::span<float> y = run.write<float>(0);
      const int64_t channels = std::ssize(y) / plane;
      std::fill(y.begin(), y.end(), 0.0F);
      for_each_tap_run(axes, [&](const TapRun& line) {
        for (int64_t channel = 0; channel < channels && line.count > 0; ++channel) {
          const float* from = run.floats(0) + (channel * taps + line.tap) * blocks + line.output;
          float* to = &y[channel * plane + line.input];
          if (stride == 1) add(std::array<const void*, 2>{from, to}.data(), to, line.count);
          for (int64_t i = 0; stride > 1 && i < line.count; ++i) to[i * stride] += from[i];
        }
      });
    };
  }

 private:
  template <class T>
  void add_blocks(RunContext& context) const {
    const IntSpan image = image_.read(context);
    const IntSpan block = block_.read(context);
    const auto axes = window_.resolve(image, block);
    const int64_t taps = element_count(block);
    const int64_t plane = element_count(image);
    const std::span<const T> x = context.read<T>(0);
    const std::span<T> y = context.write<T>(0);
    std::fill(y.begin(), y.end(), T{0});
    const std::span<int64_t> pixels = context.scratch<int64_t>(context.input(0).shape()[2]);
    SmallInts tap(block.size(), 0);
    for (int64_t k = 0; k < taps; ++k, next_index(tap, block)) {
      find_block_pixels(axes, tap, pixels);
      for (int64_t channel = 0; channel < std::ssize(y) / plane; ++channel) {
        const T* row = &x[(channel * taps + k) * std::ssize(pixels)];
        for (size_t i = 0; i < pixels.size(); ++i) {
          if (pixels[i] >= 0) y[channel * plane + pixels[i]] += row[i];
        }
      }
    }
  }

  Window window_;
  IntList image_;
  IntList block_;
};

}  // namespace

void register_col2im(OpRegistry& registry) { registry.add<Col2Im>("Col2Im", {.since = 18, .inputs = {3}}); }

}  // namespace tercel
