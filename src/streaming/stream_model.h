// Turns a model of whole windows into one that takes a few new samples a step, and computes only what is new.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// The axis of an input along which it is to take samples.
struct StreamedInput {
  std::string name;
  int64_t axis = 0;
  /// The model leaves its length open. It has been pinned to a large one, so that all sizes are numbers.
  bool is_open = false;
};

struct StreamedOutput {
  std::string name;
  /// How many frames a step gives, or 0 for one answer about the latest samples.
  int64_t frames = 0;
  /// Frame `i + delay` of the stream is frame `i` of the whole model. For one answer: how many samples of the
  /// stream come before the first that is right.
  int64_t delay = 0;
};

struct StreamedModel {
  ModelDef model;
  std::vector<StreamedOutput> outputs;
};

/// All sizes of `model`'s inputs must be fixed. Throws, naming each layer that cannot stream.
StreamedModel stream_model(const ModelDef& model, const std::vector<StreamedInput>& inputs, int64_t samples);

}  // namespace tercel
