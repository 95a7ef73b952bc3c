#pragma once

#include "codegen/private_state.h"
#include "optimize/analysis.h"
#include "tercel/model.h"

namespace tercel {

struct PortableGraph {
  Analysis analysis;
  std::vector<PrivateState> state;
};

/// The model's graph, simplified, and lowered by the rules that suit any processor. Its integer steps have
/// the arithmetic of compiled C. Throws if an input dimension is open. If something is `missing`, the graph
/// stops short of it.
PortableGraph portable_graph(const ModelDef& model);

/// Adds the fusions that only the C kernels have. The graph can then no longer be run here.
void fuse_for_c(Analysis& analysis);

/// A model that a `Session` runs with the arithmetic of compiled C. `values` become further outputs.
Model desk_model(const PortableGraph& graph, std::span<const std::string> values = {});

}  // namespace tercel
