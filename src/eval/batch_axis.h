// Which axis of an input counts its samples.
#pragma once

#include <optional>
#include <string>

#include "optimize/analysis.h"
#include "tercel/model.h"

namespace tercel {

struct BatchAxis {
  /// Absent if the whole input is one sample.
  std::optional<std::size_t> axis;
  /// Describes a node through which the axis could not be followed. Samples must then run one at a time.
  std::string doubt;
  bool leads_first_output = true;
};

/// The first axis along which no node works, if that is open or the input's first. Of several such axes,
/// which the graph does not tell apart, one that is called a batch goes before the others.
BatchAxis find_batch_axis(const Analysis& analysis, const ValueSpec& input);

/// Whether the model's author calls the axis a batch.
bool is_called_batch(const Dimension& axis);

}  // namespace tercel
