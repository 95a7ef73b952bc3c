// The totals of a model's summary, and all of it as JSON.
#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "eval/quantized_ends.h"
#include "formats/json/json_writer.h"
#include "runtime/summary.h"
#include "tercel/model.h"

namespace tercel {

/// What a user must know to feed an input, or to read an output.
struct EndNotes {
  std::optional<EndQuantization> quantization;
  /// The model expects (x - mean) / std, and does not compute it.
  std::vector<double> expected_mean;
  std::vector<double> expected_deviation;
};

/// By name, for each input and output.
std::map<std::string, EndNotes> notes_on_ends(const Model& model);

inline constexpr std::array kShapeStates{ShapeState::Static, ShapeState::Dynamic, ShapeState::Unknown};

struct TypeTotal {
  std::string type;
  int64_t count = 0;
  int64_t dynamic = 0;
  Cost flops{0, true};
};

/// The commonest first.
std::vector<TypeTotal> totals_by_type(const ModelSummary& summary);
int64_t count_in_state(const ModelSummary& summary, ShapeState state);
std::map<std::string, int64_t> opsets_by_domain(const Model& model);
/// The stored "mean", "std" and "scale".
std::array<std::pair<std::string, Tensor>, 3> normalization_by_option(const Model& model);

void write_summary(const Model& model, const ModelSummary& summary, bool each_operator, const TextSink& sink);

}  // namespace tercel
