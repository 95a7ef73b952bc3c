// Keras's masks, which travel with a sequence from layer to layer.
#pragma once

#include <memory>
#include <string>

#include "formats/keras/layer.h"
#include "import/builder/graph_value.h"

namespace tercel {

/// Which steps of a sequence count.
struct KerasMask {
  /// Booleans, shaped as the sequence without its last axis.
  GraphValue steps;
  /// If not empty, the mask could not be followed through this layer, and whatever needs it is refused.
  std::string lost_in;
};

/// Null stands for no mask.
using SharedMask = std::shared_ptr<const KerasMask>;

/// A mask of these booleans, or none if they have no name.
SharedMask mask_from(const GraphValue& steps);
/// A mask that cannot be followed through `layer`.
SharedMask lost_mask(const KerasLayer& layer);

SharedMask mask_on(const GraphValue& x);
bool has_mask(const GraphValue& x);
void set_mask(GraphValue& x, SharedMask mask);
/// `x` with the mask of these booleans.
GraphValue with_mask(GraphValue x, const GraphValue& steps);
/// The booleans of the mask on `x`, which have no name if there is none. Throws if the mask is lost.
GraphValue kept_steps(const GraphValue& x);

}  // namespace tercel
