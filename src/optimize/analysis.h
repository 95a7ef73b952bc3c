#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/mapped_file.h"
#include "graph/model_limits.h"
#include "graph/value_info.h"

namespace tercel {

/// Hands out value names that no graph or subgraph of the model uses.
class NameSource {
 public:
  /// `hint` itself if it is free.
  std::string fresh(const std::string& hint);

 private:
  std::unordered_set<std::string> taken_;
  size_t serial_ = 0;
};

/// Something that the model needs and Tercel lacks.
struct Missing {
  std::string what;
  /// The first node that needs it, and how many do.
  std::string node;
  SourceLocation location;
  int64_t count = 1;
};

/// What a pass computes at load. Each stage folds more than the one before.
enum class Folding {
  /// In the analysis: small values become known, but their nodes stay.
  SmallValues,
  /// From `simplify` on: constants replace their nodes, unless that would widen weights.
  KeepNarrow,
  /// From `widen` on.
  All,
};

/// How a product of integers scales its exact sums. The two round differently in float32.
enum class SumScaling {
  /// sum * (left scale * right scale)
  ToReal,
  /// sum * (left scale * right scale / output scale), which the QuantizeLinear after it only rounds.
  ToOutputSteps,
};

/// A checked graph, and what is known of its values.
///
/// Its nodes are sorted, none is a function call or a decomposed operator, and each name is defined once
/// across all subgraphs. It has no initializers: a name that nothing defines is a constant, held by `facts`.
struct Analysis {
  Graph graph;
  std::unordered_map<std::string, ValueInfo> facts;
  /// The defaults of the last inputs, which are state. Unlike other defaults, they are no constants.
  std::vector<NamedTensor> starting_values;
  NameSource names;
  ModelAllowance allowance;
  Folding folding = Folding::SmallValues;
  /// The products in QDQ form that the model defines on integers, by their outputs. Their sums must be exact.
  std::unordered_map<std::string, SumScaling> integer_sums;
  /// The float32 values that are copies of half-precision ones, with that type.
  std::unordered_map<std::string, DataType> widened_from;
  std::vector<Missing> missing;
  std::vector<std::string> warnings;
};

/// Throws for an invalid graph. What is merely unsupported goes to `missing`, so that all can be listed at
/// once. But an opset newer than Tercel knows is refused first, unless the caller or the model allows it.
Analysis analyze(const ModelDef& model, bool allow_newer_opset = false);

/// Returns what `work` makes of the model's analysis, whose constants may lie in the model's mapped files.
template <class Work>
auto with_analysis(const ModelDef& model, const Work& work) {
  return read_in_place(model.source.files, [&] { return work(analyze(model)); });
}

/// Throws, listing all that is missing, unless nothing is.
void require_supported(std::span<const Missing> all_missing, const Source& source);
void require_supported(const Analysis& analysis, const Source& source);

/// Pointers to the facts about a node's inputs, null for those left out.
std::vector<const ValueInfo*> input_facts(const Node& node, const Analysis& analysis);

}  // namespace tercel
