// A Keras model as one line of layers.
#pragma once

#include <string>
#include <vector>

#include "formats/keras/layer.h"

namespace tercel {

struct ChainedLayer {
  const KerasLayer* layer = nullptr;
  /// Whether it, or a model around it, is called with `training=True`.
  bool training = false;
};

struct KerasChain {
  /// From the InputLayer on, with nested models opened. They point into the model.
  std::vector<ChainedLayer> links;
  /// Where the model branches. If it does, `links` has the layers of all branches.
  std::vector<std::string> problems;
};

KerasChain chain_of_layers(const KerasModel& model);

}  // namespace tercel
