// A spectrum step absorbs what shrinks its result, so that the complex spectrogram is never stored.

#include <algorithm>

#include "codegen/fusions/element_trace.h"
#include "codegen/fusions/fusions.h"
#include "codegen/fusions/spectrum.h"
#include "optimize/match.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Each element of a value is the one at its place in a spectrum step's result, or the square of that.
struct SpectrumSource {
  const Node* step;
  SpectrumSpec spec;
  Places places;
  bool is_squared;
};

bool raises_to(const Node& node, double exponent, const Rewriter& rewriter) {
  return is_binary(node, "Pow") && scalar_beside(node.inputs[1], node.inputs[0], rewriter) == exponent;
}

bool squares_input(const Node& node, const Rewriter& rewriter) {
  return (is_op(node, "Mul") && node.inputs[0] == node.inputs[1]) || raises_to(node, 2, rewriter);
}

std::optional<SpectrumSource> spectrum_source(const std::string& name, const Rewriter& rewriter) {
  constexpr size_t kMostMoves = 16;
  std::vector<const Node*> moves;
  bool is_squared = false;
  const Node* node = rewriter.producer(name);
  for (; node && !spec_of<SpectrumSpec>(node); node = rewriter.producer(node->inputs[0])) {
    if (!is_squared && squares_input(*node, rewriter)) {
      is_squared = true;
    } else if (moves.size() < kMostMoves && moves_elements(*node, rewriter)) {
      moves.push_back(node);
    } else {
      return std::nullopt;
    }
  }
  const std::optional<int64_t> size = node ? traceable_size(name, rewriter) : std::nullopt;
  if (!size || !spec_of<SpectrumSpec>(node)->bands.empty()) return std::nullopt;
  Places places = all_places(*size);
  for (const Node* move : moves) {
    if (!trace_back(*move, rewriter, places)) return std::nullopt;
  }
  return SpectrumSource{node, *spec_of<SpectrumSpec>(node), std::move(places), is_squared};
}

/// The F for which `places` take rows of `bins` as [items, bins, F]. It is 1 if they keep their order.
std::optional<int64_t> frames_after_bins(const Places& places, int64_t bins) {
  const int64_t frames = bins == 1 ? 1 : std::ranges::find(places, 1) - places.begin();
  if (frames == 0 || std::ssize(places) % (bins * frames) != 0) return std::nullopt;
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] != (i / frames / bins * frames + i % frames) * bins + i / frames % bins)
      return std::nullopt;
  }
  return frames;
}

/// Adds the changed step, arranged as the output of `node`. It leaves out the last frames if nothing reads
/// them.
std::string add_rearranged_spectrum(const Node& node, SpectrumSource source, int64_t frames,
                                    Rewriter& rewriter) {
  const int64_t width = source.spec.width();
  const int64_t count = source.spec.frames = std::ssize(source.places) / source.spec.bins;
  Node step = as_step(*source.step, std::move(source.spec));
  add_origins(step, node.origins);
  std::string rows = step.outputs[0] = rewriter.fresh("spectrum");
  rewriter.add(std::move(step));
  if (frames > 1) {
    rows = rewriter.add_value("Transpose", {add_reshaped(rows, {count / frames, frames, width}, rewriter)},
                              {ints_attribute("perm", {0, 2, 1})});
  }
  return add_reshaped(rows, *static_shape(rewriter.info(node.outputs[0])), rewriter);
}

/// Turns the places of one part of each number into those of its bin, if `others` has the other part.
bool pair_parts(SpectrumSource& source, const Places& others) {
  if (source.spec.result != SpectrumSpec::Result::Complex || others.size() != source.places.size())
    return false;
  for (size_t i = 0; i < others.size(); ++i) {
    if (others[i] < 0 || (source.places[i] ^ 1) != others[i]) return false;
    source.places[i] /= 2;
  }
  source.spec.result = SpectrumSpec::Result::Power;
  return true;
}

std::optional<SpectrumSource> power_from_sum(const Node& node, const Rewriter& rewriter) {
  if (!same_shape(node.inputs[0], node.inputs[1], rewriter)) return std::nullopt;
  std::optional<SpectrumSource> a = spectrum_source(node.inputs[0], rewriter);
  const std::optional<SpectrumSource> b = a ? spectrum_source(node.inputs[1], rewriter) : std::nullopt;
  return b && a->step == b->step && a->is_squared && b->is_squared && pair_parts(*a, b->places)
             ? a
             : std::nullopt;
}

std::optional<SpectrumSource> power_from_reduction(const Node& node, const Rewriter& rewriter) {
  std::optional<SpectrumSource> source = spectrum_source(node.inputs[0], rewriter);
  const auto axes = source ? reduced_axes(node, rewriter) : std::nullopt;
  if (!axes || axes->size() != 1 || source->is_squared != is_op(node, "ReduceSum")) return std::nullopt;
  const AxisSplit split = split_at_axis(*static_shape(rewriter.info(node.inputs[0])), axes->front());
  if (split.length != 2) return std::nullopt;
  std::array<Places, 2> parts;
  for (int64_t i = 0; i < std::ssize(source->places); ++i)
    parts[i / split.inner % 2].push_back(source->places[i]);
  source->places = std::move(parts[0]);
  if (!pair_parts(*source, parts[1])) return std::nullopt;
  if (is_op(node, "ReduceL2")) source->spec.result = SpectrumSpec::Result::Magnitude;
  return source;
}

std::optional<SpectrumSource> with_other_result(const Node& node, SpectrumSpec::Result from,
                                                SpectrumSpec::Result to, const Rewriter& rewriter) {
  std::optional<SpectrumSource> source = spectrum_source(node.inputs[0], rewriter);
  if (!source || source->is_squared || source->spec.result != from) return std::nullopt;
  source->spec.result = to;
  return source;
}

/// The step that gives the node's result itself.
std::optional<SpectrumSource> spectrum_with(const Node& node, const Rewriter& rewriter) {
  using enum SpectrumSpec::Result;
  if (is_binary(node, "Add")) return power_from_sum(node, rewriter);
  if (is_op(node, "ReduceSum") || is_op(node, "ReduceSumSquare") || is_op(node, "ReduceL2"))
    return power_from_reduction(node, rewriter);
  if (is_op(node, "Sqrt") || raises_to(node, 0.5, rewriter))
    return with_other_result(node, Power, Magnitude, rewriter);
  return squares_input(node, rewriter) ? with_other_result(node, Magnitude, Power, rewriter) : std::nullopt;
}

bool is_plain_product(const Node& node) {
  return is_op(node, "MatMul") || (is_op(node, "Gemm") && int_of(node, "transA", 0) == 0 &&
                                   float_of(node, "alpha", 1) == 1 && float_of(node, "beta", 1) == 1);
}

}  // namespace

bool fuse_spectrum_power(const Node& node, Rewriter& rewriter) {
  std::optional<SpectrumSource> source = spectrum_with(node, rewriter);
  const auto frames = source ? frames_after_bins(source->places, source->spec.bins) : std::nullopt;
  if (!frames || !traceable_size(node.outputs[0], rewriter)) return false;
  return rewriter.forward(add_rearranged_spectrum(node, std::move(*source), *frames, rewriter));
}

bool fuse_spectrum_bands(const Node& node, Rewriter& rewriter) {
  if (!is_plain_product(node)) return false;
  const bool filters_come_first = is_op(node, "MatMul") && rewriter.constant(node.inputs[0]);
  const Tensor* filters = rewriter.constant(node.inputs[filters_come_first ? 0 : 1]);
  const std::string& data = node.inputs[filters_come_first ? 1 : 0];
  if (!filters || filters->rank() != 2 || rewriter.rank(data) < 2 ||
      !traceable_size(node.outputs[0], rewriter))
    return false;
  std::optional<SpectrumSource> source = spectrum_source(data, rewriter);
  if (!source || source->is_squared || source->spec.result == SpectrumSpec::Result::Complex) return false;
  const int64_t bins = source->spec.bins;
  const int64_t frames = filters_come_first ? static_shape(rewriter.info(data))->back() : 1;
  const bool is_by_band = filters_come_first || int_of(node, "transB", 0) != 0;
  if (filters->shape()[is_by_band ? 1 : 0] != bins || frames_after_bins(source->places, bins) != frames)
    return false;

  const std::vector<float> weights = to_vector<float>(*filters);
  const int64_t bands = filters->size() / bins;
  for (int64_t i = 0; i < filters->size(); ++i)
    source->spec.bands.push_back(weights[is_by_band ? i : i % bins * bands + i / bins]);
  const std::string product = add_rearranged_spectrum(node, std::move(*source), frames, rewriter);
  return rewriter.forward(input_name(node, 2).empty() ? product
                                                      : rewriter.add_value("Add", {product, node.inputs[2]}));
}

}  // namespace tercel
