#pragma once

#include "profile/compare/operator_pairs.h"

namespace tercel {

/// Merges the pairs that share a node of the model, directly or through others, so that both sides of each do
/// the same work however they were fused. `model` may be null; it tells which nodes a capture's names are
/// made of.
void group_by_nodes(OperatorPairs& pairs, const TaskTable& before, const TaskTable& after,
                    const ModelDef* model);

}  // namespace tercel
