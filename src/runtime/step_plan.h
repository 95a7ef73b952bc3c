#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/model_limits.h"
#include "ops/common/sharing.h"
#include "runtime/program.h"

namespace tercel {

/// What a plan knows of a tensor: its type and shape, and its contents if shapes decide them.
struct KnownTensor {
  /// `described` must have a static shape.
  explicit KnownTensor(ValueInfo described);

  /// Large contents and strings are not compared, and count as different.
  bool equals(const KnownTensor& other) const;
  /// Whether `value` is such a tensor.
  bool describes(const Value& value) const;

  ValueInfo info;
  Shape shape;
  int64_t size = 0;
  int64_t bytes = 0;
  size_t hash = 0;
  /// `info.constant` as a value, which a slot can copy without allocating.
  Value contents;
};

/// Null for an input or output that is left out, and for a constant of the program.
using KnownTensors = SmallVector<std::shared_ptr<const KnownTensor>, 4>;

/// All that one step makes of one set of inputs. It names no slot and no place in memory, so it also serves
/// other plans, and other steps of the same kind.
struct StepPlan {
  enum class Outcome {
    /// The outputs are known.
    Folded,
    /// Their shapes are known.
    Sized,
    /// Only the run will tell, and `outputs` is empty.
    DataDependent,
  };

  Outcome outcome = Outcome::DataDependent;
  KnownTensors inputs;
  KnownTensors outputs;
  /// The rest is for a sized step. One whose outputs lie in its input has no task.
  Task task;
  /// Set if it could run in a `BandChain`.
  std::unique_ptr<const BandTask> bands;
  Sharing sharing;
};

/// Infers, folds and prepares an `inferred` step. Throws if the inputs do not suit it.
std::shared_ptr<StepPlan> plan_step(const Program& program, const Step& step, KnownTensors inputs,
                                    ModelAllowance& allowance);

}  // namespace tercel
