// Follows the calls of a model's layers from its outputs back to its inputs, and converts each.
#pragma once

#include <string>
#include <vector>

#include "import/keras/deleted_masks.h"
#include "import/keras/states.h"

namespace tercel {

/// Whether any layer is channels-first, and whether any is channels-last.
struct KerasDataFormats {
  bool has_first = false;
  bool has_last = false;
};

KerasDataFormats data_formats_in(const KerasLayer& layer);

/// No values stand for results that are unknown because a layer has been refused. The walk then goes on, so
/// that all refusals can be listed at once.
class KerasWalker {
 public:
  KerasWalker(const KerasModel& source, GraphBuilder& target)
      : model(source), graph(target), data_formats(data_formats_in(source.root)) {}

  /// Throws if any layer has been refused.
  GraphValues convert_root(GraphValues inputs);

  GraphValues apply(const KerasLayer& layer, KerasArguments arguments);
  /// The layers of a model, nested or not.
  GraphValues apply_layers(const KerasLayer& parent, const GraphValues& inputs);
  /// Counts work in the graph's current scope, and throws beyond what any real model needs.
  void count_calls(size_t count);
  /// The size of axis 0 of `x`. It comes from the model's input if it can, since a second reader of `x` would
  /// keep an optimiser from changing its layout.
  GraphValue batch_size_of(const GraphValue& x);

  const KerasModel& model;
  GraphBuilder& graph;
  const KerasDataFormats data_formats;
  KerasStates states{graph};
  FakeQuantizer quantizer{graph};

 private:
  class ModelWalk;

  /// Notes what is unsupported whatever the inputs are, here and in the layers within.
  bool check(const KerasLayer& layer, const KerasConfig& options);
  void check_within(const KerasLayer& layer);
  void refuse(const KerasLayer& layer, std::string_view reason);

  DeletedMasks deleted_masks_{graph};
  std::vector<std::string> refusals_;
  GraphValues root_inputs_;
  std::string prefix_;
  int depth_ = 0;
  size_t calls_ = 0;
};

}  // namespace tercel
