// The states that layers with `stateful=True` keep from one call of the model to the next.
#pragma once

#include <vector>

#include "import/keras/call.h"

namespace tercel {

class KerasStates {
 public:
  explicit KerasStates(GraphBuilder& graph) : graph_(graph) {}

  /// The `count` states of a layer as this call on `x` finds them. `shape` leaves out the batch.
  GraphValues read(const LayerCall& call, const GraphValue& x, size_t count, const Shape& shape);
  /// The states that the call leaves, and all that it returns.
  void write(const KerasLayer& layer, GraphValues states, GraphValues results);
  /// Tells the graph what each state has become.
  void finish();

 private:
  struct Entry {
    const KerasLayer* layer;
    GraphValues inputs;
    GraphValues current;
    GraphValues last_results;
  };

  Entry* find(const KerasLayer& layer);

  GraphBuilder& graph_;
  std::vector<Entry> entries_;
};

/// True if `layer` or any layer in it is stateful.
bool holds_keras_state(const KerasLayer& layer);

}  // namespace tercel
