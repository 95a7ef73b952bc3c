#include "formats/recording/preprocessing.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "base/ascii.h"
#include "base/error.h"
#include "base/excerpt.h"
#include "graph/metadata.h"

namespace tercel {
namespace {

constexpr std::string_view kPreprocessingNames[] = {"pixels", "channels",    "layout", "resize",
                                                    "crop",   "sample_rate", "reset"};

[[noreturn]] void fail_choice(std::string_view expected, std::string_view text) {
  fail(ErrorCode::InvalidArgument, "expected {}, but got {}", expected, quoted_excerpt(text));
}

std::optional<double> number_between(std::string_view text, double least, double most) {
  double number = 0;
  const auto [stop, problem] = fast_float::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole_text = problem == std::errc() && stop == text.data() + text.size();
  return is_whole_text && number >= least && number <= most ? std::optional(number) : std::nullopt;
}

std::int64_t count_up_to(std::string_view text, double most, std::string_view expected) {
  const std::optional<double> number = number_between(text, 1, most);
  if (!number || *number != std::floor(*number)) fail_choice(expected, text);
  return static_cast<std::int64_t>(*number);
}

PixelScaling scaling_onto(double black, double white) {
  const double deviation = 255 / (white - black);
  return {{-black * deviation}, {deviation}};
}

PixelScaling pixel_scaling_named(std::string_view text) {
  constexpr double kLargest = 1e9;
  if (text == "imagenet") return {{123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}};
  if (text == "caffe") return {{103.939, 116.779, 123.68}, {1}};
  if (const std::size_t dots = text.find(".."); dots != std::string_view::npos) {
    const std::optional<double> black = number_between(text.substr(0, dots), -kLargest, kLargest);
    const std::optional<double> white = number_between(text.substr(dots + 2), -kLargest, kLargest);
    if (black && white && std::abs(*white - *black) > 1 / kLargest) return scaling_onto(*black, *white);
  }
  fail_choice("imagenet, caffe, or the values of black and white, as in 0..1, -1..1 or 0..255", text);
}

/// ONNX's keys and values for images may be in any case.
std::string image_metadata(const ModelDef& model, std::string_view key) {
  for (const auto& [name, value] : model.annotations.metadata) {
    if (in_lower_case(name) == key) return in_lower_case(value);
  }
  return "";
}

}  // namespace

void Preprocessing::set(std::string_view name, std::string_view text) {
  const std::string word = in_lower_case(text);
  if (name == "pixels") {
    pixels = pixel_scaling_named(word);
    if (word == "imagenet" || word == "caffe") is_bgr = word == "caffe";
  } else if (name == "channels" && (word == "rgb" || word == "bgr")) {
    is_bgr = word == "bgr";
  } else if (name == "channels") {
    sound_channels = count_up_to(text, 64, "rgb, bgr, or up to 64 channels of sound");
  } else if (name == "layout") {
    if (word != "channels-first" && word != "channels-last")
      fail_choice("channels-first or channels-last", text);
    channels_first = word == "channels-first";
  } else if (name == "resize") {
    constexpr std::string_view kFilters[] = {"nearest", "bilinear", "bicubic", "lanczos"};
    const auto* found = std::ranges::find(kFilters, word);
    if (found == std::end(kFilters)) fail_choice("nearest, bilinear, bicubic or lanczos", text);
    filter = static_cast<ResizeFilter>(found - std::begin(kFilters));
  } else if (name == "reset") {
    if (word != "recording" && word != "window" && word != "unknown")
      fail_choice("recording or window", text);
    reset = word == "recording" ? StateReset::EachRecording
            : word == "window"  ? StateReset::EachWindow
                                : StateReset::Unknown;
  } else if (name == "crop") {
    const std::optional<double> share = word == "none" ? 0 : number_between(text, 0.1, 1);
    if (!share) fail_choice("a share from 0.1 to 1, or none", text);
    crop = *share;
  } else {
    sample_rate = count_up_to(text, 1e8, "a whole number of samples in a second, as in 16000");
  }
}

void store_preprocessing(ModelDef& model, const PreprocessingTexts& texts) {
  Metadata& entries = model.annotations.metadata;
  const auto key_of = [](std::string_view name) { return fmt::format("{}{}", kPreprocessingKey, name); };
  const auto remove = [&](std::string_view name) {
    std::erase_if(entries, [&](const auto& entry) { return entry.first == key_of(name); });
  };
  for (const auto& [name, text] : texts) {
    remove(name);
    if (text.empty()) continue;
    Preprocessing implied;
    try {
      implied.set(name, text);
    } catch (const Error& error) {
      rethrow_in(name, error);
    }
    // A name such as "caffe" brings its own order of colours, which a stored one would overrule.
    if (implied.is_bgr && !texts.contains("channels")) remove("channels");
    entries.emplace_back(key_of(name), text);
  }
}

PreprocessingTexts stored_preprocessing(const ModelDef& model) {
  PreprocessingTexts texts;
  for (const std::string_view name : kPreprocessingNames) {
    if (const std::string* text = find_metadata(model, kPreprocessingKey, name)) texts.emplace(name, *text);
  }
  return texts;
}

Preprocessing preprocessing_of(const ModelDef& model) {
  Preprocessing result;
  if (const std::string order = image_metadata(model, "image.bitmappixelformat");
      order == "rgb8" || order == "bgr8")
    result.is_bgr = order == "bgr8";
  const auto take = [&](std::string_view prefix, std::string_view name) {
    try {
      if (const std::string* text = find_metadata(model, prefix, name)) result.set(name, *text);
    } catch (const Error& error) {
      rethrow_in(fmt::format("the model's metadata '{}{}'", prefix, name), error);
    }
  };
  if (!find_metadata(model, kPreprocessingKey, "sample_rate")) take("", "sample_rate");
  // In this order, so that the channels overrule those that go with a name for the pixels.
  for (const std::string_view name : kPreprocessingNames) take(kPreprocessingKey, name);
  return result;
}

std::optional<PixelScaling> nominal_pixel_scaling(const ModelDef& model) {
  const std::string range = image_metadata(model, "image.nominalpixelrange");
  if (range == "nominalrange_0_255") return scaling_onto(0, 255);
  if (range == "nominalrange_16_235") return scaling_onto(16, 235);
  if (range == "normalized_0_1") return scaling_onto(0, 1);
  if (range == "normalized_1_1") return scaling_onto(-1, 1);
  return std::nullopt;
}

}  // namespace tercel
