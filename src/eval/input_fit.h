// The parts of `fit_data`, for a model with one input.
#pragma once

#include "eval/data_fit.h"
#include "formats/recording/preprocessing.h"

namespace tercel {

struct InputFit {
  const Model& model;
  const Analysis& analysis;
  Preprocessing how;
  /// It has a shape. The functions below settle its sizes and its batch axis.
  RowInput input;

  const std::string& name() const { return input.spec.name; }
  /// All sizes, with `kOpenSize` for those that are open.
  Shape sizes() const;
  /// "input 'x' is [?, 50, 3]"
  std::string description() const;

  /// Makes `axis` the batch. If it was not, samples run one at a time.
  void set_batch_axis(std::optional<std::size_t> axis);
  void run_singly();
  /// Those of a sample, where `kOpenSize` leaves one as it is.
  void set_sample_sizes(const Shape& sample);
};

PictureForm fit_pictures(InputFit& fit);

SoundForm fit_sound_samples(const InputFit& fit);
SeriesForm fit_sound(InputFit& fit, const DataOptions& options);

/// The values in a reading of a log, as far as the model shows it, and otherwise 0.
std::int64_t reading_width(const InputFit& fit, std::int64_t window);
/// It is not cut if there is no window, unless the model has state and a line is one reading.
SeriesForm fit_log(InputFit& fit, const DataSet& data);

}  // namespace tercel
