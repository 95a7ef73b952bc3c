#pragma once

#include "codegen/fusions/sequence_layout.h"
#include "ops/step_spec.h"

namespace tercel {

/// An RNN, GRU or LSTM that writes its sequence as the nodes after it would have rearranged it. It has the
/// layer's inputs, and gives no states.
struct RecurrentSequenceSpec {
  Node layer;
  SequenceLayout sequence;
  Shape output_shape;
  /// The types of the nodes that it has absorbed.
  std::vector<std::string> readers;

  static std::string_view name() { return "RecurrentSequence"; }
  std::string_view familiar_type() const { return layer.op_type; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const RecurrentSequenceSpec& other) const {
    return layer.outputs == other.layer.outputs && readers == other.readers;
  }
};

}  // namespace tercel
