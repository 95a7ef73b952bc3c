// How a model wants pictures, sound and windows to be prepared. Options say it, and metadata keeps it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/recording/resize.h"
#include "graph/graph.h"

namespace tercel {

/// A level from 0 to 255 becomes (level - mean) / deviation. Each has one number, or one for each channel.
struct PixelScaling {
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// When a model with state starts afresh.
enum class StateReset { EachRecording, EachWindow, Unknown };

struct Preprocessing {
  std::optional<PixelScaling> pixels;
  std::optional<bool> is_bgr;
  std::optional<bool> channels_first;
  ResizeFilter filter = ResizeFilter::Bilinear;
  /// As in `Resizing`.
  double crop = 0;
  /// These two are 0 if nothing says.
  std::int64_t sample_rate = 0;
  std::int64_t sound_channels = 0;
  StateReset reset = StateReset::EachRecording;

  /// `name` is an option's, as Python spells it. Throws if `text` is not among its values.
  void set(std::string_view name, std::string_view text);
};

/// The values of those options by their names, as the user writes them.
using PreprocessingTexts = std::map<std::string, std::string>;

/// An empty text removes its entry.
void store_preprocessing(ModelDef& model, const PreprocessingTexts& texts);
PreprocessingTexts stored_preprocessing(const ModelDef& model);

/// What is stored, and for the rest what other programs have put in the metadata.
Preprocessing preprocessing_of(const ModelDef& model);
/// From ONNX's own entry, which a normalisation in the graph overrules.
std::optional<PixelScaling> nominal_pixel_scaling(const ModelDef& model);

}  // namespace tercel
