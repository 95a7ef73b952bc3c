#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "eval/input_fit.h"
#include "eval/quantized_ends.h"
#include "formats/dataset/row_length.h"
#include "graph/model_access.h"
#include "graph/state.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// An axis that is longer than this is no sound's channels.
constexpr int64_t kMostSoundChannels = 8;

bool has_open_size(const Shape& sizes) { return std::ranges::count(sizes, kOpenSize) > 0; }

Shape without_ones(Shape sizes) {
  std::erase(sizes, 1);
  return sizes;
}

int64_t product_of_fixed(Shape sizes) {
  std::erase(sizes, kOpenSize);
  return element_count(sizes);
}

bool has_state(const InputFit& fit) { return !declared_state(ModelAccess::definition(fit.model)).empty(); }

/// Whether a model with state needs no window.
bool takes_whole_recordings(const InputFit& fit, const DataOptions& options) {
  return options.maxlen == 0 && fit.how.reset == StateReset::EachRecording;
}

/// The axis along which a model with state takes steps of readings. An input that is flat shows none.
std::optional<size_t> stepped_axis(const InputFit& fit) {
  const size_t rank = fit.sizes().size();
  if (rank < 3 || !has_state(fit)) return std::nullopt;
  if (fit.how.channels_first.value_or(false)) return rank - 1;
  const std::optional<StepSize> step = step_size_of(ModelAccess::definition(fit.model), fit.input.spec);
  return step ? std::optional(static_cast<size_t>(step->axis)) : std::nullopt;
}

/// Where the graph shows no batch, an open first axis still is one, unless it has to be the time.
void choose_series_batch(InputFit& fit, bool is_time_first) {
  const Shape sizes = fit.sizes();
  if (is_time_first || sizes.size() == 1) {
    fit.set_batch_axis(std::nullopt);
  } else if (!fit.input.batch.axis && !sizes.empty() && sizes.front() == kOpenSize) {
    fit.set_batch_axis(0);
  }
}

/// Fits `readings` of `width` values to the input, and returns whether the channels come first. Nothing if
/// they do not fit. The count of readings may be open.
std::optional<bool> arrange_readings(InputFit& fit, int64_t readings, int64_t width) {
  Shape sample = sample_sizes(fit.input);
  std::vector<int64_t*> axes;
  for (int64_t& size : sample) {
    if (size != 1) axes.push_back(&size);
  }
  const auto takes = [](const int64_t* size, int64_t count) {
    return *size == kOpenSize || count == kOpenSize || *size == count;
  };
  const int64_t total = product_of_fixed(sample);
  bool channels_first = fit.how.channels_first.value_or(false);
  if (axes.size() == 2) {
    const bool may_be_last = takes(axes[0], readings) && takes(axes[1], width);
    const bool may_be_first = takes(axes[0], width) && takes(axes[1], readings);
    if (!may_be_last && !may_be_first) return std::nullopt;
    // A fixed axis of just the readings' width holds them.
    const bool is_settled = may_be_last != may_be_first || (*axes[0] == width) != (*axes[1] == width);
    if (!is_settled && !fit.how.channels_first) {
      fail(ErrorCode::InvalidArgument,
           "{}, so time may run along either axis; pass --layout channels-last if a reading's values lie "
           "side by "
           "side, or else --layout channels-first",
           fit.description());
    }
    if (is_settled) channels_first = may_be_first && (!may_be_last || *axes[0] == width);
    *axes[channels_first ? 0 : 1] = width;
    *axes[channels_first ? 1 : 0] = readings;
  } else if (axes.size() == 1 && *axes[0] == kOpenSize) {
    if (width > 1 && (sample.size() > 1 || readings == kOpenSize)) return std::nullopt;
    *axes[0] = readings * width;
  } else {
    const bool ends_in_readings =
        axes.size() < 2 || *axes[channels_first ? 0 : axes.size() - 1] == width || width == 1;
    const bool is_filled = readings == kOpenSize ? total % width == 0 : total == readings * width;
    if (has_open_size(sample) || !ends_in_readings || !is_filled) return std::nullopt;
  }
  fit.set_sample_sizes(sample);
  return channels_first;
}

/// Says how a model with state takes `series`.
void choose_steps(InputFit& fit, SeriesForm& series) {
  if (fit.how.reset == StateReset::Unknown) {
    fail(ErrorCode::InvalidArgument,
         "the model's LSTM has state, whether or not it was trained so; pass --reset window if it takes each "
         "window "
         "alone, as Keras's does by default, or --reset recording if it is stateful");
  }
  series.resets_each_window = fit.how.reset == StateReset::EachWindow;
  fit.run_singly();
  if (fit.input.batch.axis && fit.sizes()[*fit.input.batch.axis] != 1)
    fail(ErrorCode::Unsupported, "{}, so its state is for several recordings at once; export it for one",
         fit.description());
  const Shape sample = sample_sizes(fit.input);
  const int64_t hop = series.resets_each_window ? 0 : series.hop;
  series.step = std::max<int64_t>(
      has_open_size(sample) ? std::gcd(series.window, hop) : element_count(sample) / series.width, 1);
  if (series.window % series.step == 0 && hop % series.step == 0) return;
  fail(ErrorCode::InvalidArgument, "the model has state, and takes {} readings a step, so {}", series.step,
       series.window % series.step != 0 ? "--window must be a multiple of that"
                                        : "--hop must be a multiple of that, unless you pass --reset window");
}

SeriesForm windows_of_width(const DataOptions& options, int64_t width) {
  return {width, options.window, options.hop > 0 ? options.hop : options.window};
}

[[noreturn]] void fail_log_fit(const InputFit& fit, const DataSet& data, std::optional<DataMode> mode,
                               int64_t width) {
  const int64_t window = data.options().window;
  const int64_t expected = reading_width(fit, window);
  const Shape sample = sample_sizes(fit.input);
  const Shape axes = without_ones(sample);
  std::vector<std::string> advice;
  if (expected > 0 && expected < width)
    advice.push_back(advice_on_sensors(data.feature_header(mode), expected));
  const bool has_that_width = axes.size() < 2 || std::ranges::count(axes, width) > 0;
  if (!has_state(fit) && !has_open_size(sample) && has_that_width && element_count(sample) % width == 0)
    advice.push_back(fmt::format("--window {}", element_count(sample) / width));
  fail(ErrorCode::InvalidArgument, "{}: a window has {} of {}, but {}{}{}", data.path().string(),
       counted(window, "reading"), counted(width, "value"), fit.description(),
       advice.empty() ? "" : "; pass ", join(advice, ", or "));
}

}  // namespace

SoundForm fit_sound_samples(const InputFit& fit) {
  const DataType type = fit.input.spec.element_type;
  SoundForm form{fit.how.sample_rate};
  if (is_float(type)) return form;
  const auto how = quantization_of_end(ModelAccess::definition(fit.model), fit.analysis, fit.name());
  if (!how && type != DataType::Int16) {
    fail(ErrorCode::Unsupported, "input '{}' is a {}, but sound goes into floats, int16 or a quantised input",
         fit.name(), fit.input.spec.type);
  }
  const auto [lowest, highest] = integer_limits(type);
  if (how && how->zero_point == lowest) {
    fail(ErrorCode::InvalidArgument,
         "input '{}' holds no negative value, so it takes features and not sound; compute those first",
         fit.name());
  }
  form.integers = {how ? how->scale : -1 / lowest, how ? how->zero_point : 0.0, lowest, highest};
  return form;
}

SeriesForm fit_sound(InputFit& fit, const DataOptions& options) {
  const Shape sizes = fit.sizes();
  const auto counts_channels = [](int64_t size) { return size > 0 && size <= kMostSoundChannels; };
  choose_series_batch(fit, sizes.size() == 2 && !counts_channels(sizes[0]) && counts_channels(sizes[1]));
  const Shape axes = without_ones(sample_sizes(fit.input));
  int64_t width = std::max<int64_t>(fit.how.sound_channels, 1);
  if (axes.size() > 1) {
    if (axes.size() > 2 || std::ranges::none_of(axes, counts_channels)) {
      fail(ErrorCode::InvalidArgument,
           "{}, which is no waveform; if it takes features such as a spectrogram, compute those first{}",
           fit.description(), has_open_size(axes) ? ", or else pin its channels with --shape" : "");
    }
    width = counts_channels(axes[1]) && !(counts_channels(axes[0]) && axes[0] < axes[1]) ? axes[1] : axes[0];
  }
  SeriesForm series = windows_of_width(options, width);
  if (has_state(fit) &&
      (options.window > 0 || (takes_whole_recordings(fit, options) && !has_open_size(axes))))
    choose_steps(fit, series);
  int64_t readings = series.step > 0 ? series.step : series.window > 0 ? series.window : kOpenSize;
  if (options.maxlen > 0 && has_open_size(axes)) readings = options.maxlen / width;
  const std::optional<bool> channels_first = arrange_readings(fit, readings, width);
  if (!channels_first) {
    fail(ErrorCode::InvalidArgument, "{}, which does not take {} of {}", fit.description(),
         readings == kOpenSize ? "sound" : counted(readings, "sample"), counted(width, "channel"));
  }
  series.channels_first = *channels_first;
  return series;
}

int64_t reading_width(const InputFit& fit, int64_t window) {
  const Shape sample = sample_sizes(fit.input);
  const Shape axes = without_ones(sample);
  const int64_t total = product_of_fixed(sample);
  if (has_open_size(sample)) return sample.size() > 1 ? total : 0;
  if (const std::optional<size_t> axis = stepped_axis(fit))
    return total / std::max<int64_t>(fit.sizes()[*axis], 1);
  if (axes.size() == 2)
    return axes[0] == window ? axes[1] : axes[1] == window ? axes[0] : std::min(axes[0], axes[1]);
  if (window > 0) return total % window == 0 ? total / window : 0;
  return sample.size() == 2 && axes.size() == 1 ? 1 : 0;
}

SeriesForm fit_log(InputFit& fit, const DataSet& data) {
  const DataOptions& options = data.options();
  if (options.window == 0 && (!takes_whole_recordings(fit, options) || data.kind() == DataSet::Kind::Arrays))
    return {};
  const int64_t expected = reading_width(fit, options.window);
  const Shape sizes = fit.sizes();
  const int64_t flat = sizes.size() < 3 ? InputLayout::fixed_length(fit.input) : 0;
  std::optional<DataMode> mode;
  if (ends_in_targets(data, expected > 0 ? expected : flat)) mode = DataMode::Regression;
  if (!mode && data.kind() == DataSet::Kind::Text && data.usual_size(mode).features == 0)
    mode = DataMode::Regression;
  const int64_t width = data.usual_size(mode).features;
  // For a model with state, a longer line is a whole recording.
  if (options.window == 0 && (width == 0 || (flat > 0 ? width != flat && width != 1 : width != expected)))
    return {};
  if (width == 0) {
    data.read({}, [](const Row&, double) {});
    fail(ErrorCode::InvalidArgument,
         "{}: the first lines have no good row, to show how many values a reading has", data.path().string());
  }

  SeriesForm series = windows_of_width(options, width);
  if (const std::optional<size_t> axis = stepped_axis(fit)) {
    if (width != expected) fail_log_fit(fit, data, mode, width);
    fit.how.channels_first = *axis > 1;
  }
  choose_series_batch(fit, !fit.input.batch.axis && sizes.size() == 2 && sizes[1] == width);
  if (has_state(fit)) choose_steps(fit, series);
  const std::optional<bool> channels_first =
      arrange_readings(fit, series.step > 0 ? series.step : series.window, width);
  if (!channels_first) fail_log_fit(fit, data, mode, width);
  series.channels_first = *channels_first;
  return series;
}

}  // namespace tercel
