#include <numeric>

#include "base/text.h"
#include "base/work.h"
#include "kernels/transpose.h"
#include "ops/common/packed_matrix.h"
#include "ops/common/window.h"
#include "ops/conv/conv_shape.h"
#include "ops/registry.h"
#include "ops/vision/interpolation.h"

namespace tercel {
namespace {

constexpr size_t kDeformOffsets = 2;
constexpr size_t kDeformBias = 3;
constexpr size_t kDeformMask = 4;

/// Samples the input where the displaced kernel lies.
class DeformedPatches {
 public:
  DeformedPatches(RunContext& context, const Window& window, int64_t groups)
      : image_(IntSpan(context.input(0).shape()).subspan(2)),
        kernel_(IntSpan(context.input(1).shape()).subspan(2)),
        axes_(window.resolve(image_, kernel_)),
        groups_(groups),
        channels_(context.input(0).shape()[1] / groups),
        taps_(element_count(kernel_)),
        points_(split_at_axis(context.output(0).shape(), 1).inner),
        offsets_(context.read<double>(kDeformOffsets).data()),
        mask_(context.has_input(kDeformMask) ? context.read<double>(kDeformMask).data() : nullptr) {}

  int64_t points() const { return points_; }
  int64_t pixels() const { return element_count(image_); }
  int64_t taps() const { return taps_; }
  int64_t patch_size() const { return checked_mul(groups_ * channels_, taps_); }
  int64_t stencil_room() const { return Stencil::room_for(Interpolation::Linear, image_); }

  /// For one point of one image's output, calls `sample(first_channel, channels, tap, weight)` with the
  /// stencil in its place for each tap and group.
  template <class Sample>
  void visit(int64_t batch, int64_t point, Stencil& stencil, const Sample& sample) const {
    SmallInts place(axes_.size(), 0);
    int64_t rest = point;
    for (size_t a = axes_.size(); a-- > 0; rest /= axes_[a].output) place[a] = rest % axes_[a].output;
    SmallInts tap(axes_.size(), 0);
    for (int64_t g = 0; g < groups_; ++g) {
      const int64_t group = batch * groups_ + g;
      for (int64_t k = 0; k < taps_; ++k, next_index(tap, kernel_)) {
        const int64_t row = group * taps_ + k;
        stencil.start();
        for (int64_t a = 0; a < std::ssize(axes_); ++a) {
          const double offset = offsets_[(row * std::ssize(axes_) + a) * points_ + point];
          stencil.add_axis(static_cast<double>(axes_[a].position(place[a], tap[a])) + offset, image_[a]);
        }
        sample(g * channels_, channels_, k, mask_ ? mask_[row * points_ + point] : 1);
      }
    }
  }

 private:
  IntSpan image_;
  IntSpan kernel_;
  WindowAxes axes_;
  int64_t groups_;
  /// In one group.
  int64_t channels_;
  int64_t taps_;
  int64_t points_;
  const double* offsets_;
  const double* mask_;
};

class DeformConv final : public Operator {
 public:
  explicit DeformConv(const NodeContext& node)
      : window_(node), groups_(node.get_int("group", 1)), offset_groups_(node.get_int("offset_group", 1)) {
    require(groups_ > 0 && offset_groups_ > 0,
            "'group' is {} and 'offset_group' is {}, but both must be at least 1", groups_, offset_groups_);
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_one_type();
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& x = context.shape(0);
    const Dims& w = context.shape(1);
    if (x.size() < 3 || x.size() != w.size() || conflict(x[1], w[1] * groups_) ||
        (w[0].known() && w[0].value() % groups_ != 0)) {
      reject(
          "the input {} needs weights of shape [filters, channels / group, kernel...], but they are {} in {}",
          list_text(x), list_text(w), counted(groups_, "group"));
    }
    require(!x[1].known() || x[1].value() % offset_groups_ == 0,
            "{} channels cannot be split into {} offset groups", x[1], offset_groups_);
    const std::span<const Dim> kernel = std::span(w).subspan(2);
    Dims shape = window_.output_shape(std::span(x).subspan(2), kernel);
    shape.insert(shape.begin(), {x[0], product(kernel) * offset_groups_});
    context.require_shape(kDeformMask, shape, "the mask");
    shape[1] = shape[1] * std::ssize(kernel);
    context.require_shape(kDeformOffsets, shape, "the offsets");
    context.require_shape(kDeformBias, {w[0]}, "the bias");
    shape[1] = w[0];
    context.set_shape(0, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return conv_multiply_adds(context, context.output(0).shape.value_or(Dims()));
  }

  void run(RunContext& context) const override {
    const DeformedPatches patches(context, window_, offset_groups_);
    const double* x = context.read<double>(0).data();
    const int64_t channels = context.input(0).shape()[1];
    const int64_t pixels = patches.pixels();
    const std::span<const double> weights = context.read<double>(1);
    const double* bias = context.has_input(kDeformBias) ? context.read<double>(kDeformBias).data() : nullptr;
    const std::span<double> y = context.write<double>(0);
    const int64_t filters = context.input(1).shape()[0];
    const int64_t size = patches.patch_size();
    const int64_t depth = size / groups_;
    const int64_t room = patches.stencil_room();
    const std::span<double> buffers = context.scratch<double>(checked_mul(size, context.pool().threads()));
    const std::span<Tap> taps = context.scratch<Tap>(checked_mul(room, context.pool().threads()));
    const auto convolve = [&](int64_t begin, int64_t end, int thread) {
      Stencil stencil({}, taps.subspan(thread * room, room));
      double* patch = buffers.data() + thread * size;
      for (int64_t i = begin; i < end; ++i) {
        const int64_t batch = i / patches.points();
        const int64_t point = i % patches.points();
        patches.visit(batch, point, stencil, [&](int64_t first, int64_t count, int64_t tap, double weight) {
          for (int64_t c = first; c < first + count; ++c)
            patch[c * patches.taps() + tap] = weight * stencil.sample(x + (batch * channels + c) * pixels);
        });
        for (int64_t f = 0; f < filters; ++f) {
          const double* group = patch + f / (filters / groups_) * depth;
          y[(batch * filters + f) * patches.points() + point] =
              std::transform_reduce(group, group + depth, weights.data() + f * depth, bias ? bias[f] : 0.0);
        }
      }
    };
    const int64_t sampling = checked_mul(size, room);
    context.count_work(work_of(std::ssize(y) / filters, sampling));
    context.pool().parallel_for(std::ssize(y) / filters,
                                checked_add(8 * std::ssize(weights), checked_mul(32, sampling)), convolve);
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32 || groups_ != 1 || element_count(context.sizes(0)) == 0)
      return {};
    return Task("gemm", [this](RunContext& run) { convolve_floats(run); });
  }

 private:
  /// A block of patches, each [taps, channels], is the left-hand side of a GEMM.
  void convolve_floats(RunContext& run) const {
    constexpr int64_t kBlock = 32;
    const DeformedPatches patches(run, window_, offset_groups_);
    const int64_t images = run.input(0).shape()[0];
    const int64_t channels = run.input(0).shape()[1];
    const int64_t filters = run.input(1).shape()[0];
    const int64_t size = patches.patch_size();
    const kernels::MatrixSource source{run.floats(1), channels,       filters, patches.taps(),
                                       size,          patches.taps(), 1};
    float* packed = run.scratch<float>(kernels::packed_floats(source)).data();
    kernels::pack_matrix(source, packed);
    const float* x = channels_last_copy(run);
    const int64_t room = patches.stencil_room();
    const std::span<Tap> taps = run.scratch<Tap>(checked_mul(room, run.pool().threads()));
    const int64_t block_floats = checked_mul(kBlock, size + filters);
    const std::span<float> buffers = run.scratch<float>(block_floats * run.pool().threads());
    const int64_t blocks = ceil_div(patches.points(), kBlock);
    run.count_work(work_of(images, patches.points(), size, room));
    run.pool().parallel_for(
        images * blocks, checked_mul(kBlock * size, 2 * filters + 8 * room),
        [&](int64_t begin, int64_t end, int thread) {
          Stencil stencil({}, taps.subspan(thread * room, room));
          float* block = &buffers[thread * block_floats];
          float* sums = block + kBlock * size;
          for (int64_t item = begin; item < end; ++item) {
            const int64_t batch = item / blocks;
            const int64_t first = item % blocks * kBlock;
            const int64_t count = std::min(kBlock, patches.points() - first);
            const float* image = x + batch * patches.pixels() * channels;
            for (int64_t i = 0; i < count; ++i) {
              patches.visit(batch, first + i, stencil,
                            [&](int64_t channel, int64_t length, int64_t tap, double weight) {
                              kernels::blend_pixels(image + channel, channels, stencil.taps(),
                                                    static_cast<float>(weight),
                                                    block + i * size + tap * channels + channel, length);
                            });
            }
            kernels::gemm(
                {{block, count, size, size}, packed, filters, sums, filters, {run.floats(kDeformBias)}}, 0,
                count, 0, filters);
            kernels::transpose(sums, filters,
                               run.output_floats(0) + batch * filters * patches.points() + first,
                               patches.points(), count, filters);
          }
        });
  }

  Window window_;
  int64_t groups_;
  int64_t offset_groups_;
};

}  // namespace

void register_deform_conv(OpRegistry& registry) {
  registry.add<DeformConv>("DeformConv", {.since = 19, .inputs = {3, 5}});
}

}  // namespace tercel
