// Resize, and Upsample, which it replaced.

#include <bit>

#include "ops/common/int_list.h"
#include "ops/registry.h"
#include "ops/vision/resample.h"

namespace tercel {
namespace {

ResizeMethod resize_method(const NodeContext& node, bool legacy) {
  if (legacy) return {.mode = node.get_choice<Interpolation>("mode", {"nearest", "linear"})};
  return {.mode = node.get_choice<Interpolation>("mode", {"nearest", "linear", "cubic"}),
          .coordinates = node.get_choice<ResizeMethod::Coordinates>(
              "coordinate_transformation_mode",
              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
               "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
          .rounding = node.get_choice<ResizeMethod::Rounding>(
              "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
          .antialias = node.get_flag("antialias"),
          .exclude_outside = node.get_flag("exclude_outside"),
          .cubic_coefficient = node.get_float("cubic_coeff_a", static_cast<float>(kDefaultCubicCoefficient)),
          .extrapolation = node.get_float("extrapolation_value", 0.0F)};
}

int64_t resized_length(double size) {
  require(size < 0x1p62, "the output would have {} elements along one axis, which is too many", size);
  return static_cast<int64_t>(size);
}

Dim scaled_size(const Dim& size, float scale) {
  require(scale > 0 && std::isfinite(scale), "a scale is {}, but must be a number above 0", scale);
  if (scale == std::floor(scale)) return size * resized_length(scale);
  int exponent = 0;
  if (std::frexp(scale, &exponent) == 0.5F && exponent > -32) {
    return floor_div(size, Dim(int64_t{1} << (1 - exponent)));
  }
  if (!size.known()) return opaque_dim("scaled", size, std::bit_cast<int32_t>(scale));
  // Rounded to float, 10 * 0.7 is the 7 that was meant.
  const double exact = static_cast<double>(size.value()) * scale;
  return resized_length(exact < 0x1p23 ? static_cast<float>(exact) : exact);
}

class Resize final : public Operator {
 public:
  Resize(const NodeContext& node, bool upsample)
      : method_(resize_method(node, upsample || node.opset() < 11)),
        policy_(
            node.get_choice<Policy>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        axes_(node.get_ints("axes")),
        scales_input_(upsample || node.opset() < 11 ? 1 : 2) {
    if (node.opset() < 9) scales_ = node.get_floats("scales");
    require(node.opset() >= 11 || node.input_count() <= (node.opset() < 9 ? 1U : 2U),
            "{} inputs are too many at opset {}", node.input_count(), node.opset());
  }

  void infer_types(InferContext& context) const override {
    if (method_.mode != Interpolation::Nearest || crops()) context.require_number(0);
    if (crops()) context.require_float(kRoi);
    context.require_type(scales_input_, {DataType::Float32});
    context.require_type(kSizes, {DataType::Int64});
  }

  void infer_shapes(InferContext& context) const override {
    const Dims& x = context.shape(0);
    const SmallInts axes = resized_axes(std::ssize(x));
    if (crops()) {
      require(context.has_input(kRoi), "'tf_crop_and_resize' needs the input 'roi'");
      context.require_shape(kRoi, {2 * std::ssize(axes)}, "'roi'");
    }
    Dims from;
    for (const int64_t axis : axes) from.push_back(x[axis]);
    const Dims to = resized_sizes(context, from);
    Dims y = x;
    for (size_t i = 0; i < axes.size(); ++i) {
      require(!from[i].is(0) || !conflict(to[i], 0), "axis {} is empty, so it cannot be resized to {}",
              axes[i], to[i]);
      y[axes[i]] = to[i];
    }
    context.set_shape(0, std::move(y));
  }

  void run(RunContext& context) const override { resample(context, method_, resolve(context), false); }

  Task prepare(const InferContext& context) const override {
    const bool in_float = context.type(0) == DataType::Float32;
    if (!in_float && method_.mode != Interpolation::Nearest) return {};
    return [this, in_float](RunContext& run) { resample(run, method_, resolve(run), in_float); };
  }

 private:
  enum class Policy { Stretch, NotLarger, NotSmaller };
  static constexpr size_t kRoi = 1;
  static constexpr size_t kSizes = 3;

  bool crops() const { return method_.coordinates == ResizeMethod::Coordinates::Crop; }
  SmallInts resized_axes(int64_t rank) const {
    return axes_.empty() ? first_axes(rank) : distinct_axes(axes_, rank);
  }

  /// The one scale of all resized axes, when the aspect ratio is kept.
  ResizeScale common_scale(IntSpan from, IntSpan sizes) const {
    std::optional<ResizeScale> best;
    for (size_t i = 0; i < from.size(); ++i) {
      require(sizes[i] >= 0, "'sizes' has the negative value {}", sizes[i]);
      if (from[i] == 0) continue;
      const ResizeScale scale{static_cast<double>(sizes[i]), static_cast<double>(from[i])};
      if (!best || (scale.value() < best->value()) == (policy_ == Policy::NotLarger)) best = scale;
    }
    return best.value_or(ResizeScale());
  }

  Dims resized_sizes(const InferContext& context, const Dims& from) const {
    // An empty tensor stands for an omitted input.
    const auto length = [&](size_t i) { return context.has_input(i) ? product(context.shape(i)) : Dim(0); };
    const Dim scales = scales_.empty() ? length(scales_input_) : std::ssize(scales_);
    const Dim sizes = length(kSizes);
    require(!conflict(scales, 0) || !conflict(sizes, 0), "give either 'scales' or 'sizes', not both");
    require(!conflict(scales + sizes, std::ssize(from)),
            "'scales' or 'sizes' must have {} values, one for each resized axis, but has {}", from.size(),
            scales + sizes);
    std::optional<Dims> to;
    if (conflict(scales, 0)) to = sizes_from_scales(context, from);
    if (conflict(sizes, 0)) to = sizes_from_targets(context, from);
    if (to) return *to;
    Dims sources = from;
    sources.push_back(context.dim_from({scales_input_, kSizes}));
    Dims unknown(from.size());
    for (Dim& size : unknown) size = dim_caused_by(sources);
    return unknown;
  }

  std::optional<Dims> sizes_from_scales(const InferContext& context, Dims sizes) const {
    const Tensor* constant = context.constant(scales_input_);
    if (!constant && scales_.empty()) return std::nullopt;
    const std::vector<float> scales = constant ? to_vector<float>(*constant) : scales_;
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = scaled_size(sizes[i], scales[i]);
    return sizes;
  }

  std::optional<Dims> sizes_from_targets(const InferContext& context, const Dims& from) const {
    if (policy_ == Policy::Stretch) return context.elements(kSizes);
    const auto targets = context.constant_ints(kSizes);
    auto sizes = known_sizes(from);
    if (!targets || !sizes) return std::nullopt;
    const ResizeScale scale = common_scale(*sizes, *targets);
    for (int64_t& size : *sizes) {
      size = resized_length(static_cast<double>(size) * scale.numerator / scale.denominator + 0.5);
    }
    return to_dims(*sizes);
  }

  SmallVector<ResizeAxis> resolve(RunContext& context) const {
    const Shape& x = context.input(0).shape();
    const Shape& y = context.output(0).shape();
    SmallVector<ResizeAxis> all;
    for (size_t a = 0; a < x.size(); ++a) {
      all.push_back({x[a], y[a], {static_cast<double>(y[a]), static_cast<double>(x[a])}});
    }
    const SmallInts axes = resized_axes(std::ssize(x));
    const std::span<const float> scales =
        context.has_input(scales_input_) ? context.read<float>(scales_input_) : scales_;
    if (!scales.empty()) {
      for (size_t i = 0; i < axes.size(); ++i) all[axes[i]].scale = {scales[i], 1, true};
    } else if (policy_ != Policy::Stretch && !axes.empty()) {
      SmallInts from;
      for (const int64_t axis : axes) from.push_back(x[axis]);
      const ResizeScale scale = common_scale(from, context.read<int64_t>(kSizes));
      for (const int64_t axis : axes) all[axis].scale = scale;
    }
    if (!crops()) return all;
    const std::span<const double> roi = context.read<double>(kRoi);
    for (size_t i = 0; i < axes.size(); ++i) {
      all[axes[i]].start = roi[i];
      all[axes[i]].end = roi[axes.size() + i];
    }
    return all;
  }

  ResizeMethod method_;
  Policy policy_;
  std::vector<int64_t> axes_;
  size_t scales_input_;
  /// An attribute before opset 9.
  std::vector<float> scales_;
};

}  // namespace

void register_resize(OpRegistry& registry) {
  registry.add<Resize>("Resize", {.since = 10, .inputs = {1, 4}}, /*upsample=*/false);
  registry.add<Resize>("Upsample", {.since = 7, .inputs = {1, 2}}, /*upsample=*/true);
}

}  // namespace tercel
