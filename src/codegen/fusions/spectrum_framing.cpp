// An STFT or a DFT becomes a spectrum step, which reads its frames from the earliest signal that it can.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "codegen/fusions/element_trace.h"
#include "codegen/fusions/fusions.h"
#include "codegen/fusions/spectrum.h"
#include "ops/common/broadcast.h"
#include "optimize/match.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The values of all frames, as places in a signal, and the factor for each value of a frame.
struct Framing {
  std::string signal;
  Places places;
  std::vector<float> window;
};

/// Lets the same run of the frame before take in `run`, if it can.
bool extend_run(std::vector<SampleRun>& runs, const SampleRun& run) {
  for (SampleRun& earlier : std::views::reverse(runs)) {
    if (earlier.frame + earlier.frames != run.frame || earlier.value != run.value ||
        earlier.count != run.count || earlier.step != run.step)
      continue;
    if (earlier.frames == 1) earlier.hop = run.sample - earlier.sample;
    if (earlier.sample + earlier.frames * earlier.hop != run.sample) return false;
    ++earlier.frames;
    return true;
  }
  return false;
}

/// Nothing if there would be more than `most`.
std::optional<std::vector<SampleRun>> sample_runs(const Framing& framing, size_t most) {
  const int64_t values = std::ssize(framing.window);
  std::vector<SampleRun> runs;
  for (int64_t frame = 0; frame * values < std::ssize(framing.places); ++frame) {
    const std::span<const int32_t> places = std::span(framing.places).subspan(frame * values, values);
    for (int64_t first = 0, end = 1; first < values; first = end++) {
      if (places[first] < 0) continue;
      const int64_t step = end < values && places[end] >= 0 ? places[end] - places[first] : 1;
      while (end < values && places[end] >= 0 && places[end] - places[end - 1] == step) ++end;
      const SampleRun run{
          .frame = frame, .value = first, .count = end - first, .sample = places[first], .step = step};
      if (!extend_run(runs, run)) runs.push_back(run);
      if (runs.size() > most) return std::nullopt;
    }
  }
  return runs;
}

/// Takes in a Mul or a Div by a constant that treats all frames alike.
bool absorb_window(const Node& node, Framing& framing, const Rewriter& rewriter) {
  const bool divides = is_binary(node, "Div");
  if (!divides && !is_binary(node, "Mul")) return false;
  const size_t data = !divides && rewriter.constant(node.inputs[0]) ? 1 : 0;
  const Tensor* constant = rewriter.constant(node.inputs[1 - data]);
  if (!constant || !same_shape(node.inputs[data], node.outputs[0], rewriter)) return false;
  const Shape shape = *static_shape(rewriter.info(node.outputs[0]));
  const SmallInts strides = broadcast_strides(constant->shape(), shape);
  const std::vector<float> given = to_vector<float>(*constant);
  std::vector<std::optional<float>> factors(framing.window.size());
  for (size_t i = 0; i < framing.places.size(); ++i) {
    if (framing.places[i] < 0) continue;
    int64_t position = 0;
    for (int64_t axis = std::ssize(shape), rest = framing.places[i]; axis-- > 0; rest /= shape[axis])
      position += rest % shape[axis] * strides[axis];
    const float factor = divides ? 1 / given[position] : given[position];
    std::optional<float>& known = factors[i % factors.size()];
    if (!std::isfinite(factor) || known.value_or(factor) != factor) return false;
    known = factor;
  }
  for (size_t i = 0; i < factors.size(); ++i) framing.window[i] *= factors[i].value_or(1);
  framing.signal = node.inputs[data];
  return true;
}

/// Moves the framing back to the input of the node that makes its signal.
bool absorb_producer(Framing& framing, const Rewriter& rewriter) {
  const Node* node = rewriter.producer(framing.signal);
  if (!node || !traceable_size(framing.signal, rewriter)) return false;
  if (absorb_window(*node, framing, rewriter)) return true;
  const bool reads_samples = is_op(*node, "Cast") && rewriter.info(node->inputs[0]).type == DataType::Int16;
  if (!reads_samples && !(moves_elements(*node, rewriter) && trace_back(*node, rewriter, framing.places)))
    return false;
  framing.signal = node->inputs[0];
  return true;
}

/// Adds the step, which reads the earliest signal that a short table of runs can describe.
std::string add_spectrum(SpectrumSpec spec, Framing framing, Rewriter& rewriter) {
  constexpr size_t kMostRuns = 256;
  spec.runs = *sample_runs(framing, SIZE_MAX);
  spec.window = framing.window;
  std::string signal = framing.signal;
  while (absorb_producer(framing, rewriter) && !rewriter.constant(framing.signal)) {
    std::optional<std::vector<SampleRun>> runs = sample_runs(framing, std::max(kMostRuns, spec.runs.size()));
    if (!runs) continue;
    spec.runs = std::move(*runs);
    spec.window = framing.window;
    signal = framing.signal;
  }
  std::string rows = rewriter.fresh("spectrum");
  rewriter.add(make_step(std::move(spec), {signal}, rows));
  return rows;
}

/// Frames begin `hop` numbers apart, in each of the lines of `line` numbers. A frame is cut off at a line's
/// end.
Framing plain_framing(const Node& node, const SpectrumSpec& spec, int64_t lines, int64_t line, int64_t hop) {
  const int64_t parts = spec.reads_complex ? 2 : 1;
  const int64_t frames = spec.frames / lines;
  Framing framing{node.inputs[0], {}, std::vector<float>(spec.length * parts, 1)};
  for (int64_t frame = 0; frame < spec.frames; ++frame) {
    const int64_t first = (frame / frames * line + frame % frames * hop) * parts;
    for (int64_t i = 0; i < spec.length * parts; ++i)
      framing.places.push_back(i < line * parts ? static_cast<int32_t>(first + i) : -1);
  }
  return framing;
}

bool has_traceable_frames(const SpectrumSpec& spec) { return spec.length <= kMostPlaces / spec.frames; }

bool lower_stft(const Node& node, const Shape& x, const Shape& y, Rewriter& rewriter) {
  const Tensor* window = rewriter.constant(input_name(node, 2));
  const Tensor* length = rewriter.constant(input_name(node, 3));
  const SpectrumSpec spec{.op_type = node.op_type,
                          .frames = y[0] * y[1],
                          .length = window   ? window->size()
                                    : length ? to_vector<int64_t>(*length).front()
                                             : x[1],
                          .bins = y[2],
                          .reads_complex = x.size() == 3 && x[2] == 2};
  if (!has_traceable_frames(spec)) return false;
  Framing framing =
      plain_framing(node, spec, x[0], x[1], to_vector<int64_t>(*rewriter.constant(node.inputs[1])).front());
  if (window) {
    const std::vector<float> factors = to_vector<float>(*window);
    for (size_t i = 0; i < framing.window.size(); ++i)
      framing.window[i] = factors[spec.reads_complex ? i / 2 : i];
  }
  return rewriter.forward(add_reshaped(add_spectrum(spec, std::move(framing), rewriter), y, rewriter));
}

/// A DFT along another axis becomes one along the last, between two Transposes.
bool move_dft_axis(const Node& node, int64_t axis, int64_t rank, Rewriter& rewriter) {
  std::vector<int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[rank - 2]);
  Node last = node;
  last.inputs = {rewriter.add_value("Transpose", {node.inputs[0]}, {ints_attribute("perm", order)}),
                 input_name(node, 1)};
  if (node.opset < 20) set_attribute(last, int_attribute("axis", rank - 2));
  const std::string result = last.outputs[0] = rewriter.fresh(node.outputs[0]);
  rewriter.add(std::move(last));
  return rewriter.forward(rewriter.add_value("Transpose", {result}, {ints_attribute("perm", order)}));
}

bool lower_dft(const Node& node, const Shape& x, const Shape& y, Rewriter& rewriter) {
  const bool inverts = int_of(node, "inverse", 0) != 0;
  if (inverts && int_of(node, "onesided", 0) != 0) return false;
  const int64_t rank = std::ssize(x);
  const Tensor* given = rewriter.constant(input_name(node, 2));
  const int64_t axis = resolve_axis(
      given ? to_vector<int64_t>(*given).front() : int_of(node, "axis", node.opset < 20 ? 1 : -2), rank);
  if (axis != rank - 2) return move_dft_axis(node, axis, rank, rewriter);
  const Tensor* length = rewriter.constant(input_name(node, 1));
  const SpectrumSpec spec{.op_type = node.op_type,
                          .frames = element_count(IntSpan(x).first(axis)),
                          .length = length ? to_vector<int64_t>(*length).front() : x[axis],
                          .bins = y[axis],
                          .reads_complex = x.back() == 2};
  if (!has_traceable_frames(spec)) return false;
  Framing framing = plain_framing(node, spec, spec.frames, x[axis], 0);
  // The inverse is the forward transform between two conjugations.
  for (size_t i = 0; inverts && i < framing.window.size(); ++i)
    framing.window[i] = (spec.reads_complex && i % 2 == 1 ? -1.0F : 1.0F) / static_cast<float>(spec.length);
  const std::string result = add_reshaped(add_spectrum(spec, std::move(framing), rewriter), y, rewriter);
  if (!inverts) return rewriter.forward(result);
  return rewriter.forward(
      rewriter.add_value("Mul", {result, rewriter.add_constant(vector_tensor(std::vector{1.0F, -1.0F}))}));
}

}  // namespace

bool lower_fourier_transform(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "STFT") && !is_op(node, "DFT")) return false;
  const auto is_known = [&](const std::string& name) { return name.empty() || rewriter.constant(name); };
  if (!traceable_size(node.inputs[0], rewriter) || !traceable_size(node.outputs[0], rewriter) ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_known)) {
    return false;
  }
  const Shape x = *static_shape(rewriter.info(node.inputs[0]));
  const Shape y = *static_shape(rewriter.info(node.outputs[0]));
  return is_op(node, "STFT") ? lower_stft(node, x, y, rewriter) : lower_dft(node, x, y, rewriter);
}

}  // namespace tercel
