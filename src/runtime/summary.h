// What can be said of a model without running it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/shape_state.h"
#include "runtime/causes.h"

namespace tercel {

/// A cost. Unless it is `complete`, some part of it cannot be told before a run, and is left out.
struct Cost {
  int64_t amount = 0;
  bool complete = false;

  Cost& operator+=(const Cost& more) {
    return *this = {checked_add(amount, more.amount), complete && more.complete};
  }
};

struct ValueSummary {
  std::string name;
  ValueInfo info;
};

/// One node of the file's main graph.
struct OperatorSummary {
  std::string name;
  /// With the domain in front, unless that is the standard one.
  std::string type;
  std::vector<ValueSummary> outputs;
  /// Static if the shapes of all inputs and outputs are. Unknown only at or after an unsupported operator.
  ShapeState state = ShapeState::Static;
  /// Positions in `ModelSummary::causes`.
  std::vector<size_t> causes;
  /// Twice the multiply-adds.
  Cost flops;
  /// The steps of the lowered program that do its work, as positions in `ModelSummary::steps`.
  std::vector<size_t> steps;
  /// Why it did not fuse, or has no fast kernel, if a rewrite nearly matched.
  std::string near_miss;
  /// Some of its work has no fast kernel for these types and attributes.
  bool takes_plain_path = false;
};

struct ModelSummary {
  std::vector<ValueSummary> inputs;
  std::vector<ValueSummary> outputs;
  std::vector<OperatorSummary> operators;
  std::vector<CauseSummary> causes;
  /// The type of each step of the lowered program. Nothing if the model does not load.
  std::optional<std::vector<std::string>> steps;
  std::vector<Missing> missing;
  std::vector<std::string> warnings;

  /// The elements of the stored tensors, apart from scalars and the types that hold shapes, masks and text.
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  /// True if the costs take open input dimensions as 1.
  bool open_dims_as_one = false;
  Cost flops;
  Cost arena_bytes;
  /// As a memory budget counts them: the most that loading takes, what a session keeps of that, and the most
  /// of loading and of a run. That leaves out the inputs and the kernels' scratch memory.
  Cost load_bytes;
  Cost session_bytes;
  Cost peak_bytes;
};

/// Throws for an invalid graph, but not for an unsupported one.
ModelSummary summarize(const ModelDef& model);

}  // namespace tercel
