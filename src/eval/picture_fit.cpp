#include <algorithm>
#include <cmath>

#include "eval/input_fit.h"
#include "eval/quantized_ends.h"
#include "formats/model/normalization.h"
#include "graph/metadata.h"
#include "graph/model_access.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

constexpr int64_t kLevels = 256;

bool counts_colours(int64_t size) { return size == 1 || size == 3; }

/// The graph cannot tell, as it may well treat each row or each channel of a picture alone.
bool picture_has_batch(const InputFit& fit) {
  const Shape sizes = fit.sizes();
  if (sizes.size() < 2 || sizes.size() > 3) return sizes.size() > 3;
  const bool leads_like_batch = sizes[0] == 1 || (sizes[0] == kOpenSize && sizes[1] != kOpenSize);
  if (sizes.size() == 2) return leads_like_batch || (fit.input.batch.axis == 0U && sizes[1] != kOpenSize);
  return leads_like_batch || (sizes[0] != 3 && !counts_colours(sizes[2]));
}

bool asked_layout(const InputFit& fit) {
  if (fit.how.channels_first) return *fit.how.channels_first;
  fail(
      ErrorCode::InvalidArgument,
      "{}, which does not show where its colours lie; pass --layout channels-first or --layout channels-last",
      fit.description());
}

/// Sets the size and the layout of `form`, and returns the channels.
int64_t find_picture_axes(const InputFit& fit, PictureForm& form) {
  Shape sample = sample_sizes(fit.input);
  while (sample.size() > 3 && sample.front() == 1) sample.erase(sample.begin());
  if (sample.size() == 1 && sample.front() > 0) {
    const int64_t channels = fit.how.is_bgr && sample.front() % 3 == 0 ? 3 : 1;
    form.pixels = sample.front() / channels;
    form.channels_first = channels == 3 && asked_layout(fit);
    return channels;
  }
  int64_t channels = 1;
  if (sample.size() == 3 && (counts_colours(sample.front()) || counts_colours(sample.back()))) {
    const bool could_be_either = counts_colours(sample.front()) && counts_colours(sample.back());
    form.channels_first = could_be_either ? asked_layout(fit) : counts_colours(sample.front());
    const auto axis = form.channels_first ? sample.begin() : sample.end() - 1;
    channels = *axis;
    sample.erase(axis);
  }
  if (sample.size() != 2 || std::ranges::count(sample, 0) > 0) {
    fail(ErrorCode::InvalidArgument, "{}, but a picture has a height, a width, and 1 or 3 channels{}",
         fit.description(),
         std::ranges::count(sample, kOpenSize) > 0 ? "; pin the channels with --shape" : "");
  }
  form.resizing = {std::max<int64_t>(sample[1], 0), std::max<int64_t>(sample[0], 0), fit.how.filter,
                   fit.how.crop};
  try {
    check_picture_size(form.resizing.width, form.resizing.height);
  } catch (const Error& error) {
    rethrow_in(fit.description(), error);
  }
  if (fit.how.crop > 0 && std::ranges::count(sample, kOpenSize) > 0)
    fail(ErrorCode::InvalidArgument, "{}, so --crop has no size to cut out; pin it with --shape",
         fit.description());
  return channels;
}

/// What --mean and --std have put in the graph, if that changes anything.
struct GraphNormalization {
  bool exists = false;
  /// Its numbers are too small to be meant for levels up to 255.
  bool is_for_fractions = true;
};

GraphNormalization normalization_in_graph(const ModelDef& model) {
  const StoredNormalization stored = stored_normalization(model.graph);
  GraphNormalization result;
  for (const auto& [numbers, neutral] : {std::pair(stored.mean, 0.0), {stored.deviation, 1.0}}) {
    if (numbers.size() == 0) continue;
    for (const double number : to_vector<double>(numbers)) {
      result.exists = result.exists || number != neutral;
      result.is_for_fractions = result.is_for_fractions && std::abs(number) <= 1;
    }
  }
  return result;
}

std::optional<PixelScaling> stated_pixel_scaling(const InputFit& fit, bool is_quantized) {
  if (fit.how.pixels) return fit.how.pixels;
  const ModelDef& model = ModelAccess::definition(fit.model);
  PixelScaling raw{{0}, {1}};
  if (const GraphNormalization stored = normalization_in_graph(model); stored.exists) {
    if (!stored.is_for_fractions) return raw;
    fail(ErrorCode::InvalidArgument,
         "--mean and --std apply to pixels from 0 to 255, but these seem meant for 0 to 1; add --pixels 0..1 "
         "if "
         "they are, or else --pixels 0..255");
  }
  PixelScaling expected{metadata_numbers(model, kExpectedMeanKey, fit.name()),
                        metadata_numbers(model, kExpectedDeviationKey, fit.name())};
  if (!expected.mean.empty() && !expected.deviation.empty()) return expected;
  if (std::optional<PixelScaling> nominal = nominal_pixel_scaling(model)) return nominal;
  const bool takes_bytes = fit.input.spec.element_type == DataType::UInt8 && !is_quantized;
  return takes_bytes ? std::optional(raw) : std::nullopt;
}

std::string quantized_span_text(const InputFit& fit, const EndQuantization& how) {
  const auto [lowest, highest] = integer_limits(fit.input.spec.element_type);
  return fmt::format("input '{}' is quantised for values from {:.3g} to {:.3g}", fit.name(),
                     (lowest - how.zero_point) * how.scale, (highest - how.zero_point) * how.scale);
}

[[noreturn]] void ask_about_pixels(const InputFit& fit, bool lacks_scaling, bool lacks_order,
                                   const std::optional<EndQuantization>& quantization) {
  constexpr std::string_view kScalings = R"(
  --pixels 0..1      most models that were trained from scratch
  --pixels -1..1     TensorFlow's MobileNet and Inception
  --pixels 0..255    a model that scales by itself, as with Keras's Rescaling
  --pixels imagenet  torchvision's and timm's models, in RGB
  --pixels caffe     Keras's ResNet50 and VGG, in BGR)";
  constexpr std::string_view kOrders = R"(
  --channels rgb     as Pillow, TensorFlow and PyTorch read pictures
  --channels bgr     as OpenCV does)";
  fail(
      ErrorCode::InvalidArgument,
      "the model does not say {}{}{}. {}Give what it was trained with, which 'tercel convert' can store:{}{}",
      lacks_scaling ? "how its pixels are scaled" : "", lacks_scaling && lacks_order ? ", or " : "",
      lacks_order ? "in what order it takes the colours" : "",
      lacks_scaling && quantization ? "Its " + quantized_span_text(fit, *quantization) + ". " : "",
      lacks_scaling ? kScalings : "", lacks_order ? kOrders : "");
}

/// [channels, 256]
Tensor real_levels(const PixelScaling& scaling, int64_t channels) {
  for (const std::vector<double>* numbers : {&scaling.mean, &scaling.deviation}) {
    if (numbers->size() == 1 || std::ssize(*numbers) == channels) continue;
    fail(ErrorCode::InvalidArgument,
         "the scaling of pixels is for {} channels, but the model takes {}; give another with --pixels",
         numbers->size(), channels);
  }
  if (std::ranges::count(scaling.deviation, 0.0) > 0)
    fail(ErrorCode::InvalidArgument,
         "the model's metadata divides pixels by 0; give their scaling with --pixels");
  Tensor levels = Tensor::zeros({channels, kLevels}, DataType::Float64);
  auto value = levels.mutable_values<double>().begin();
  for (int64_t c = 0; c < channels; ++c) {
    for (int level = 0; level < kLevels; ++level)
      *value++ =
          (level - scaling.mean[c % scaling.mean.size()]) / scaling.deviation[c % scaling.deviation.size()];
  }
  return levels;
}

void quantize_levels(const InputFit& fit, const EndQuantization& how, std::span<double> levels) {
  const auto [lowest, highest] = integer_limits(fit.input.spec.element_type);
  const auto [darkest, brightest] = std::ranges::minmax(levels);
  // A calibrated range is seldom just that of the pixels, but one that is far from it was made for others.
  const double range = highest - lowest;
  const double first = darkest / how.scale + how.zero_point;
  const double last = brightest / how.scale + how.zero_point;
  if (!(first > lowest - 0.75 * range && last < highest + 0.75 * range && last - first > range / 8)) {
    fail(ErrorCode::InvalidArgument,
         "{}, but its pixels would be from {:.3g} to {:.3g}; give a scaling that fits with --pixels",
         quantized_span_text(fit, how), darkest + 0.0, brightest);
  }
  bool takes_levels = true;
  for (int64_t i = 0; i < std::ssize(levels); ++i) {
    levels[i] = std::clamp(std::nearbyint(levels[i] / how.scale) + how.zero_point, lowest, highest);
    takes_levels = takes_levels && std::abs(levels[i] - lowest - static_cast<double>(i % kLevels)) <= 1;
  }
  // A mean of 127.5 beside a zero point of 128 only means that the model takes a picture's bytes as they are.
  for (int64_t i = 0; takes_levels && i < std::ssize(levels); ++i)
    levels[i] = lowest + static_cast<double>(i % kLevels);
}

}  // namespace

PictureForm fit_pictures(InputFit& fit) {
  const DataType type = fit.input.spec.element_type;
  if (!is_number(type) || bit_width(type) < 8)
    fail(ErrorCode::Unsupported, "input '{}' is a {}, which cannot hold a picture", fit.name(),
         fit.input.spec.type);
  fit.set_batch_axis(picture_has_batch(fit) ? std::optional<size_t>(0) : std::nullopt);
  PictureForm form{.is_bgr = fit.how.is_bgr.value_or(false)};
  const int64_t channels = find_picture_axes(fit, form);

  const auto quantization = quantization_of_end(ModelAccess::definition(fit.model), fit.analysis, fit.name());
  const std::optional<PixelScaling> scaling = stated_pixel_scaling(fit, quantization.has_value());
  const bool lacks_order = channels == 3 && !fit.how.is_bgr;
  if (!scaling || lacks_order) ask_about_pixels(fit, !scaling, lacks_order, quantization);
  Tensor levels = real_levels(*scaling, channels);
  if (quantization) quantize_levels(fit, *quantization, levels.mutable_values<double>());
  form.elements = levels.cast(type);
  if (is_integer(type) && to_vector<double>(form.elements) != to_vector<double>(levels)) {
    fail(ErrorCode::InvalidArgument,
         "input '{}' takes {}, which cannot hold pixels that are scaled so; give another --pixels",
         fit.name(), type);
  }
  return form;
}

}  // namespace tercel
