#include "base/text.h"
#include "base/work.h"
#include "kernels/transpose.h"
#include "ops/common/block_mover.h"
#include "ops/move/indexing.h"
#include "ops/registry.h"
#include "ops/vision/interpolation.h"

namespace tercel {
namespace {

Interpolation grid_interpolation(const NodeContext& node) {
  // Opset 20 renamed the modes, and exporters did not all follow at once.
  const std::string name = node.get_string("mode", "linear");
  if (name == "linear" || name == "bilinear") return Interpolation::Linear;
  if (name == "bicubic") return Interpolation::Cubic;
  return node.get_choice<Interpolation>("mode", {"nearest", "linear", "cubic"});
}

class GridSample final : public Operator {
 public:
  explicit GridSample(const NodeContext& node)
      : sampling_{grid_interpolation(node),
                  node.get_choice<Beyond>("padding_mode", {"zeros", "border", "reflection"}),
                  node.get_flag("align_corners")} {}

  void infer_types(InferContext& context) const override {
    if (sampling_.mode != Interpolation::Nearest) context.require_number(0);
    context.require_float(1);
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& x = context.shape(0);
    const Dims& grid = context.shape(1);
    if (x.size() < 3 || x.size() != grid.size()) {
      reject("the input {} and the grid {} must have one rank, of at least 3", list_text(x), list_text(grid));
    }
    Dims expected = grid;
    expected.front() = x[0];
    expected.back() = std::ssize(x) - 2;
    context.require_shape(1, expected, "the grid");
    Dims y{x[0], x[1]};
    y.insert(y.end(), grid.begin() + 1, grid.end() - 1);
    context.set_shape(0, std::move(y));
  }

  void run(RunContext& context) const override {
    if (sampling_.mode == Interpolation::Nearest) return copy_nearest(context);
    const double* x = context.read<double>(0).data();
    double* y = context.write<double>(0).data();
    for_each_sample(context, [&](const Stencil& stencil, int64_t channel_start, int64_t target) {
      y[target] = stencil.sample(x + channel_start);
    });
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32 || context.type(1) != DataType::Float32 ||
        element_count(context.sizes(0)) == 0)
      return {};
    return [this](RunContext& run) { sample_floats(run); };
  }

 private:
  void sample_floats(RunContext& run) const {
    constexpr int64_t kBlock = 64;
    const IntSpan image = IntSpan(run.input(0).shape()).subspan(2);
    const AxisSplit split = split_at_axis(run.output(0).shape(), 1);
    const int64_t channels = split.length;
    const float* x = channels_last_copy(run);
    const int64_t room = Stencil::room_for(sampling_.mode, image);
    const std::span<Tap> taps = run.scratch<Tap>(checked_mul(room, run.pool().threads()));
    const int64_t block_floats = std::min(kBlock, split.inner) * channels;
    const std::span<float> blocks = run.scratch<float>(block_floats * run.pool().threads());
    const int64_t blocks_in_image = ceil_div(split.inner, kBlock);
    run.count_work(work_of(split.outer, split.inner, channels + 1, room));
    run.pool().parallel_for(
        split.outer * blocks_in_image, 4 * kBlock * (channels + 64) * room,
        [&](int64_t begin, int64_t end, int thread) {
          Stencil stencil(sampling_, taps.subspan(thread * room, room));
          float* block = &blocks[thread * block_floats];
          for (int64_t item = begin; item < end; ++item) {
            const int64_t batch = item / blocks_in_image;
            const int64_t first = item % blocks_in_image * kBlock;
            const int64_t count = std::min(kBlock, split.inner - first);
            const float* pixels = x + batch * element_count(image) * channels;
            const float* grid = run.floats(1) + (batch * split.inner + first) * std::ssize(image);
            for (int64_t i = 0; i < count; ++i) {
              const float* coordinate = grid + (i + 1) * std::ssize(image);
              stencil.start();
              for (const int64_t size : image)
                stencil.add_axis(pixel_position(*--coordinate, size, /*in_float=*/true), size);
              kernels::blend_pixels(pixels, channels, stencil.taps(), 1, block + i * channels, channels);
            }
            kernels::transpose(block, channels, run.output_floats(0) + batch * channels * split.inner + first,
                               split.inner, count, channels);
          }
        });
  }

  void copy_nearest(RunContext& context) const {
    const DataType type = context.input(0).type();
    const void* x = context.input(0).data();
    void* y = context.output(0).mutable_data();
    const void* blank = zero_element(type);
    for_each_sample(context, [&](const Stencil& stencil, int64_t channel_start, int64_t target) {
      const std::span<const Tap> taps = stencil.taps();
      const void* source = taps.empty() ? blank : skip_elements(type, x, channel_start + taps[0].offset);
      copy_elements(type, source, skip_elements(type, y, target), 1);
    });
  }

  /// From the grid's range of -1 to 1.
  double pixel_position(double coordinate, int64_t size, bool in_float) const {
    const auto length = static_cast<double>(size);
    const double position =
        sampling_.align_corners ? (coordinate + 1) * (length - 1) / 2 : ((coordinate + 1) * length - 1) / 2;
    // A float coordinate that was meant to lie midway between two pixels does so only as a float.
    const bool snaps = in_float && sampling_.mode == Interpolation::Nearest && std::abs(position) < 0x1p20;
    return snaps ? static_cast<float>(position) : position;
  }

  template <class Visit>
  void for_each_sample(RunContext& context, const Visit& visit) const {
    const Tensor& x = context.input(0);
    const IntSpan image = IntSpan(x.shape()).subspan(2);
    const int64_t pixels = element_count(image);
    const int64_t channels = x.shape()[1];
    const int64_t points = split_at_axis(context.output(0).shape(), 1).inner;
    const double* grid = context.read<double>(1).data();
    const bool in_float = context.input(1).type() != DataType::Float64;
    const int64_t room = Stencil::room_for(sampling_.mode, image);
    const std::span<Tap> taps = context.scratch<Tap>(checked_mul(room, context.pool().threads()));
    const auto sample = [&](int64_t begin, int64_t end, int thread) {
      Stencil stencil(sampling_, taps.subspan(thread * room, room));
      for (int64_t point = begin; point < end; ++point) {
        // The grid lists the innermost axis first.
        const double* coordinate = grid + (point + 1) * std::ssize(image);
        stencil.start();
        for (const int64_t size : image) {
          // The other axes of an empty image may be too long to compute with.
          stencil.add_axis(pixel_position(*--coordinate, size, in_float), pixels == 0 ? 0 : size);
        }
        const int64_t first = point / points * channels;
        const int64_t place = point % points;
        for (int64_t c = first; c < first + channels; ++c) visit(stencil, c * pixels, c * points + place);
      }
    };
    context.count_work(work_of(x.shape()[0], points, channels + 1, room));
    context.pool().parallel_for(x.shape()[0] * points, cost_of_moving(x.type(), (channels + 16) * room),
                                sample);
  }

  Sampling sampling_;
};

}  // namespace

void register_grid_sample(OpRegistry& registry) {
  registry.add<GridSample>("GridSample", {.since = 16, .inputs = {2}});
}

}  // namespace tercel
