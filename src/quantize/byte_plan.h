// Which values are stored as bytes between the layers that multiply integers.
#pragma once

#include <map>
#include <set>

#include "quantize/float_model.h"
#include "quantize/recipe.h"

namespace tercel {

/// A value is rounded only on its way to such a layer, so the last layer's result keeps all its digits.
struct BytePlan {
  BytePlan(const FloatModel& model, std::span<const Precision> precisions);

  /// Each value that is rounded, and the one whose range it takes.
  std::map<std::string, std::string> range_owners;
  /// The nodes that read bytes: those layers, and the sums, pools, tables and moves between them.
  std::set<size_t> integer_nodes;
  /// What such a node makes, or could make.
  std::set<std::string> from_integers;
};

}  // namespace tercel
