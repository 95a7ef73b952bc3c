// The steps that loading, planning and running share: infer one node, and run one node on its own.
#pragma once

#include "graph/model_limits.h"
#include "ops/operator.h"

namespace tercel {

/// Applies the type and shape rules, and completes the outputs' causes and constants.
void infer_outputs(const Operator& op, InferContext& context);

/// After `infer_outputs`. Fails if the operator has arithmetic to count, but an input's rank is unknown.
Dim count_multiply_adds(const Operator& op, const InferContext& context);

/// True if every output that the node has is a tensor whose shape is known.
bool has_static_outputs(const InferContext& context);

/// The task for the inferred shapes: the operator's fast one if `fast` and it has one, or else its plain one.
/// Nothing if there is no element to compute.
Task make_task(const Operator& op, const InferContext& context, bool fast);

/// Allocates the outputs that `inferred` describes, and runs the step that `context` has begun.
void allocate_and_run(const Operator& op, const InferContext& inferred, RunContext& context, bool fast);

/// Makes the outputs constant by running `op`, if all inputs are constant, the outputs take at most
/// `byte_limit` bytes more than the inputs, and `allowance` covers them and the work. A failure is left for
/// the run, which may never reach this node.
void fold_outputs(const Operator& op, InferContext& context, int64_t byte_limit, ModelAllowance& allowance);

/// Enough for shape arithmetic, and too little for folding to be noticed.
inline constexpr int64_t kShapeDataBytes = 8 * 1024;

/// True if no input holds more than `kShapeDataBytes`.
bool has_only_small_inputs(const InferContext& context);

}  // namespace tercel
