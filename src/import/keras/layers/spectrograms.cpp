// MelSpectrogram and STFTSpectrogram.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "import/keras/layers/table.h"
#include "import/keras/layers/window.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// No weight in the file vouches for the sizes of a MelSpectrogram.
constexpr int64_t kLongestMelTransform = 1 << 16;
constexpr int64_t kMostMelWeights = 1 << 23;

GraphValue working_constant(LayerCall& call, std::string_view role, const std::vector<double>& values,
                            const Shape& shape) {
  return call.graph.constant(role, vector_tensor(values).reshape(shape).cast(call.types.working));
}

/// TensorFlow's windows are periodic only if their length is even.
std::vector<double> cosine_window(const std::string& name, int64_t length) {
  if (name != "hann" && name != "hamming") unsupported("the window '{}' is not supported; use 'hann'", name);
  const double level = name == "hann" ? 0.5 : 0.54;
  const auto period = static_cast<double>(length - length % 2);
  std::vector<double> window(length, 1);
  for (int64_t i = 0; i < length && length > 1; ++i)
    window[i] = level - (1 - level) * std::cos(2 * std::numbers::pi * static_cast<double>(i) / period);
  return window;
}

/// In the middle of a frame of `fft_length`.
std::vector<double> mel_window(const LayerCall& call, int64_t fft_length) {
  if (!call.config.has("window")) return std::vector<double>(fft_length, 1);
  const int64_t length = call.sizes("sequence_length", 1, {fft_length}).front();
  require(length <= fft_length, "its sequence_length is greater than its fft_length");
  std::vector<double> window = call.config.json()["window"].is_string()
                                   ? cosine_window(call.config.get_string("window"), length)
                                   : call.config.get_doubles("window");
  require(std::ssize(window) == length, "its window should have {} elements", length);
  window.insert(window.begin(), (fft_length - length) / 2, 0);
  window.resize(fft_length);
  return window;
}

/// Triangles that are evenly spaced in mels: [bins, bands]. The bin of 0 Hz is in none.
GraphValue mel_filters(LayerCall& call, int64_t bins) {
  const int64_t bands = call.sizes("num_mel_bins", 1).front();
  require(bins * bands <= kMostMelWeights, "it has {} mel bins, which is too many", bands);
  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double nyquist = call.config.get_double("sampling_rate") / 2;
  const double lowest = mels(call.config.get_double("min_freq"));
  const double spacing = (mels(call.config.get_double("max_freq", std::trunc(nyquist))) - lowest) /
                         static_cast<double>(bands + 1);
  std::vector<double> weights(bins * bands);
  for (int64_t bin = 1; bin < bins; ++bin) {
    const double place =
        (mels(nyquist * static_cast<double>(bin) / static_cast<double>(bins - 1)) - lowest) / spacing;
    for (int64_t band = 0; band < bands; ++band)
      weights[bin * bands + band] = std::max(0.0, 1 - std::abs(place - static_cast<double>(band + 1)));
  }
  return working_constant(call, "mel_filters", weights, {bins, bands});
}

GraphValue in_decibels(LayerCall& call, const GraphValue& power) {
  GraphBuilder& graph = call.graph;
  const double least = call.config.get_double("min_power");
  const double reference = 10 * std::log10(std::max(std::abs(call.config.get_double("ref_power")), least));
  GraphValue y = graph.node("Log", {graph.node("Max", {power, graph.scalar("min_power", least)})});
  y = graph.node("Mul", {y, graph.scalar("decibels", 10 / std::numbers::ln10)});
  y = graph.node("Sub", {y, graph.scalar("reference", reference)});
  // Keras takes the peak of the whole batch.
  const GraphValue peak = graph.reduce("ReduceMax", y, axis_range(0, y.rank()), true);
  return graph.node("Max",
                    {y, graph.node("Sub", {peak, graph.scalar("top_db", call.config.get_double("top_db"))})});
}

/// From [rows, frequencies, frames] of each, to the same.
GraphValue spectrum_in_mode(GraphBuilder& graph, const std::string& mode, const GraphValue& real,
                            const GraphValue& imaginary) {
  if (mode == "real") return real;
  if (mode == "imag") return imaginary;
  if (mode == "angle") return angle_of(graph, real, imaginary);
  if (mode == "stft") return graph.concat({real, imaginary}, 1);
  const GraphValue power =
      graph.node("Add", {graph.node("Mul", {real, real}), graph.node("Mul", {imaginary, imaginary})});
  if (mode == "psd") {
    std::vector<float> sides(power.size(1), 2);
    sides.front() = sides.back() = 1;
    const Tensor factors = vector_tensor(sides).reshape({power.size(1), 1}).cast(power.type);
    return graph.node("Mul", {power, graph.constant("sides", factors)});
  }
  require(mode == "magnitude" || mode == "log", "'{}' is not a mode", mode);
  const GraphValue magnitude =
      graph.node("Sqrt", {graph.node("Max", {power, graph.scalar("epsilon", kKerasEpsilon)})});
  return mode == "log" ? graph.node("Log", {magnitude}) : magnitude;
}

}  // namespace

GraphValues convert_mel_spectrogram(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  if (call.raw_input().rank() != 2)
    unsupported("it is supported only on [batch, samples]; reshape its input");
  const GraphValue x = graph.plain(call.input());
  const int64_t length = call.sizes("fft_length", 1).front();
  require(length <= kLongestMelTransform, "its fft_length is more than {}", kLongestMelTransform);
  const GraphValue padded = graph.node("Pad", {x, graph.ints("pads", {0, length / 2, 0, length / 2})},
                                       {string_attribute("mode", "reflect")});
  const GraphValue stride = graph.constant("stride", scalar_tensor(call.sizes("sequence_stride", 1).front()));
  const GraphValue spectrum =
      graph.node("STFT", {graph.unsqueeze(padded, {2}), stride,
                          working_constant(call, "window", mel_window(call, length), {length})});
  GraphValue power = graph.reduce("ReduceSumSquare", spectrum, {-1}, false);
  if (const double exponent = call.config.get_double("mag_exp"); exponent != 2)
    power = graph.node("Pow", {power, graph.scalar("exponent", exponent / 2)});
  const GraphValue y = graph.node("MatMul", {power, mel_filters(call, length / 2 + 1)});
  return {with_last_axes_swapped(call.config.get_bool("power_to_db") ? in_decibels(call, y) : y)};
}

GraphValues convert_stft_spectrogram(LayerCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.image(call.input(), 1);
  const int64_t length = call.sizes("frame_length", 1).front();
  const KerasWindow window{
      {length}, call.sizes("frame_step", 1, {length / 2}), {1}, call.config.get_string("padding", "valid")};
  require(window.padding == "valid" || window.padding == "same", "'{}' is not a kind of padding that it has",
          window.padding);
  const int64_t channels = x.size(1);
  const GraphValue rows = graph.reshape(x, {x.shape[0] * channels, 1, x.shape[2]});
  const std::string mode = call.config.get_string("mode", "log");
  const auto filtered = [&](std::string_view role, bool is_needed) {
    if (!is_needed) return GraphValue();
    return convolve(graph, {rows, kernel_constant(call, role, call.weight(role, {length, 1, -1}))}, window,
                    1);
  };
  const GraphValue real = filtered("real_kernel", mode != "imag");
  const GraphValue imaginary = filtered("imag_kernel", mode != "real");
  const GraphValue y = spectrum_in_mode(graph, mode, real, imaginary);
  if (!call.config.get_bool("expand_dims", false))
    return {call.from_image(graph.reshape(y, {x.shape[0], y.shape[1] * channels, y.shape[2]}, {x}))};
  const GraphValue planes = graph.reshape(y, {x.shape[0], channels, y.shape[1], y.shape[2]}, {x});
  return {call.from_image(with_last_axes_swapped(planes))};
}

}  // namespace tercel
