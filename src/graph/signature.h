// What a graph declares about its inputs and outputs, in the public API's terms.
#pragma once

#include <vector>

#include "graph/value_info.h"
#include "tercel/model.h"

namespace tercel {

ValueSpec spec_of(const ValueDecl& value);
/// The same, with a type or a shape that the declaration leaves out taken from inference.
ValueSpec spec_of(const ValueDecl& value, const ValueInfo& inferred);
/// Fills in the open axes whose size is known, and the nameless ones that equal a named axis of `inputs`.
void merge_inferred_shape(ValueSpec& spec, const ValueInfo& inferred, std::span<const ValueSpec> inputs);

/// The inputs that a run needs: those without an initializer.
std::vector<ValueSpec> input_specs(const Graph& graph);
std::vector<ValueSpec> output_specs(const Graph& graph);

}  // namespace tercel
