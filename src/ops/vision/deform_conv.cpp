#include <numeric>

#include "base/text.h"
#include "base/work.h"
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
        pixels_(element_count(image_)),
        taps_(element_count(kernel_)),
        points_(split_at_axis(context.output(0).shape(), 1).inner),
        x_(context.read<double>(0).data()),
        offsets_(context.read<double>(kDeformOffsets).data()),
        mask_(context.has_input(kDeformMask) ? context.read<double>(kDeformMask).data() : nullptr) {}

  int64_t points() const { return points_; }
  int64_t patch_size() const { return checked_mul(groups_ * channels_, taps_); }
  int64_t stencil_room() const { return Stencil::room_for(Interpolation::Linear, image_); }

  /// Fills `patch`, which is [channels, kernel...], for one point of one image's output.
  void gather(int64_t batch, int64_t point, Stencil& stencil, double* patch) const {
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
        const double weight = mask_ ? mask_[row * points_ + point] : 1;
        for (int64_t c = 0; c < channels_; ++c) {
          patch[(g * channels_ + c) * taps_ + k] =
              weight * stencil.sample(x_ + (group * channels_ + c) * pixels_);
        }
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
  int64_t pixels_;
  int64_t taps_;
  int64_t points_;
  const double* x_;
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
        patches.gather(batch, point, stencil, patch);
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

 private:
  Window window_;
  int64_t groups_;
  int64_t offset_groups_;
};

}  // namespace

void register_deform_conv(OpRegistry& registry) {
  registry.add<DeformConv>("DeformConv", {.since = 19, .inputs = {3, 5}});
}

}  // namespace tercel
