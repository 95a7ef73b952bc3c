// How a step's tensors may overlap, so that a plan can spare it a copy or a second buffer.
#pragma once

#include "ops/operator.h"

namespace tercel {

struct Sharing {
  enum class Kind {
    None,
    /// Each output is one run of input 0, so the step need not run at all.
    OutputsInInput,
    /// The output is the inputs, end to end. The task skips those that it finds in their place.
    InputsInOutput,
    /// The output may take the memory of an input of its own size.
    InPlace,
  };

  Kind kind = Kind::None;
  /// For `OutputsInInput`: the element at which each output starts.
  SmallInts starts;
};

/// A second base for the operators that have something to share.
class SharesMemory {
 public:
  virtual ~SharesMemory() = default;
  /// For the shapes in `context`, all of which are known. It speaks of the task that `prepare` gives.
  virtual Sharing sharing(const InferContext& context) const = 0;
};

/// For element-wise operators, whose float kernels read each element before they write it.
inline Sharing in_place_for_floats(const InferContext& context) {
  const bool floats = context.type(0) == DataType::Float32 && context.output(0).type == DataType::Float32;
  return {floats ? Sharing::Kind::InPlace : Sharing::Kind::None};
}

}  // namespace tercel
