// What a model takes, where a sample has to be made and cannot just be copied from a line.
#pragma once

#include <optional>

#include "formats/recording/resize.h"
#include "tercel/tensor.h"

namespace tercel {

struct PictureForm {
  Resizing resizing;
  /// [channels, 256]: the element of the input for each level. There is one channel, or three.
  Tensor elements;
  bool is_bgr = false;
  bool channels_first = false;
  /// What a flat input takes, which shows no width or height to resize to. Otherwise 0.
  std::int64_t pixels = 0;
};

struct SoundForm {
  /// With 0, all files must have one rate.
  std::int64_t rate = 0;
  /// For an input of integers, a sample becomes `round(sample / scale) + zero_point`, within the type's
  /// range.
  struct Integers {
    double scale = 1;
    double zero_point = 0;
    double lowest = 0;
    double highest = 0;
  };
  std::optional<Integers> integers;
};

/// For a log or a sound. A reading is a line of the one, or a sample from each channel of the other.
struct SeriesForm {
  /// The values in a reading. 0 for other data.
  std::int64_t width = 0;
  /// These three count readings. Without a window, a whole recording is one sample.
  std::int64_t window = 0;
  std::int64_t hop = 0;
  /// What a model with state takes at a time. Each row is then a step.
  std::int64_t step = 0;
  /// The state starts afresh for each window, and not only for each recording.
  bool resets_each_window = false;
  /// All of a row's first channel comes before its second.
  bool channels_first = false;

  bool is_cut() const { return window > 0 || step > 0; }
};

struct SampleForm {
  std::optional<PictureForm> picture;
  std::optional<SoundForm> sound;
  SeriesForm series;
  /// The input's shape, if it has sizes that each picture or sound settles for itself. Those are -1.
  Shape open_shape;
  /// For advice: the values in a reading, if the input's shape suggests that.
  std::int64_t likely_width = 0;
  /// Those that decode pictures.
  int threads = 1;

  bool is_needed() const { return picture || series.width > 0; }
};

}  // namespace tercel
