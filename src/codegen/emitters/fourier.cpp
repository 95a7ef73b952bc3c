// STFT and DFT, with the framing before them and the power and the mel filters after them.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "codegen/emitters/products.h"
#include "codegen/fusions/element_trace.h"
#include "codegen/fusions/spectrum.h"
#include "codegen/loops.h"

namespace tercel {
namespace {

/// The first half of a turn, clockwise.
std::vector<float> roots_of_unity(int64_t length) {
  std::vector<float> roots;
  for (int64_t i = 0; 2 * i <= length; ++i) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length);
    for (const double part : {std::cos(angle), std::sin(angle)})
      roots.push_back(std::abs(part) < 1e-15 ? 0 : static_cast<float>(part));
  }
  return roots;
}

/// `bands` and `band_weights`. The zeros at either end of a band are left out.
void add_band_fields(LayerBuilder& layer, const SpectrumSpec& spec, std::vector<CField>& fields) {
  std::vector<int64_t> extents;
  std::vector<float> weights;
  for (auto band = spec.bands.begin(); band != spec.bands.end(); band += spec.bins) {
    auto end = band + spec.bins;
    const auto first = std::find_if(band, end, [](float weight) { return weight != 0; });
    while (end != first && end[-1] == 0) --end;
    extents.insert(extents.end(), {first - band, end - first});
    weights.insert(weights.end(), first, end);
  }
  fields.emplace_back("bands", extents.empty() ? CPointer() : int32_table(layer, "bands", extents));
  fields.emplace_back("band_weights",
                      extents.empty() ? CPointer() : float_constant(layer, "weights", weights));
}

void emit_spectrum(LayerBuilder& layer, const SpectrumSpec& spec) {
  constexpr std::array kResults{"TERCEL_COMPLEX_BINS", "TERCEL_POWER_BINS", "TERCEL_MAGNITUDE_BINS"};
  const bool pairs_values = !spec.reads_complex && spec.length % 2 == 0 && spec.bins <= spec.length / 2 + 1;
  const int64_t points = pairs_values ? spec.length / 2 : spec.length;
  std::vector<int64_t> runs;
  for (const SampleRun& run : spec.runs)
    runs.insert(runs.end(), {run.frame, run.frames, run.value, run.count, run.sample, run.step, run.hop});
  std::vector<CField> fields{{"runs", int32_table(layer, "runs", runs)},
                             {"window", float_constant(layer, "window", spec.window)},
                             {"roots", float_constant(layer, "roots", roots_of_unity(spec.length))}};
  add_band_fields(layer, spec, fields);
  fields.insert(fields.end(), {{"run_count", std::ssize(spec.runs)},
                               {"frames", spec.frames},
                               {"length", spec.length},
                               {"points", points},
                               {"spacing", int64_t{spec.reads_complex || pairs_values ? 1 : 2}},
                               {"bins", spec.bins},
                               {"result", CName{kResults[static_cast<size_t>(spec.result)]}},
                               {"band_count", std::ssize(spec.bands) / spec.bins},
                               {"reads_int16", c_flag(layer.node().type(0) == DataType::Int16)}});
  if (spec.result != SpectrumSpec::Result::Complex)
    layer.note_fused(spec.result == SpectrumSpec::Result::Power ? "Power" : "Magnitude");
  if (!spec.bands.empty()) layer.note_fused("MatMul");
  layer.call("spectrum", {CStruct{"tercel_spectrum_layer", fields}, layer.input(0), layer.output(),
                          layer.scratch(4 * points)});
}

/// Says why the transform has not become a step.
void refuse_transform(LayerBuilder& layer) {
  const NodeContext& node = layer.node();
  require_float32_inputs(node);
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.has_input(i) && !node.constant(i))
      unsupported("to compile to C, all its inputs but the signal must be constant");
  }
  if (node.get_flag("inverse") && node.get_flag("onesided"))
    unsupported("the inverse of a one-sided transform does not compile to C");
  unsupported("to compile to C, its signal, its frames and its result must each have from 1 to {} elements",
              kMostPlaces);
}

}  // namespace

void add_fourier_emitters(EmitterTable& table) {
  table.add(emit_spectrum);
  table.add({"STFT", "DFT"}, refuse_transform);
}

}  // namespace tercel
