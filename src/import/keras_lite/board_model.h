// A model in the few layers that keras-lite has.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "formats/keras/layer.h"

namespace tercel {

struct BoardLayer {
  std::string class_name;
  /// As in the Keras model, for messages.
  std::string name;
  /// Of one sample, with -1 for an open size.
  Shape input;
  Shape output;

  /// For a convolution or a pool.
  std::int64_t window = 1;
  std::int64_t stride = 1;
  std::string padding = "valid";

  /// For Dense and Conv1D. The kernel has a column for each number of the bias.
  std::string activation;
  std::vector<double> kernel;
  std::vector<double> bias;

  bool has_weights() const { return !bias.empty(); }
};

struct BoardModel {
  Shape input;
  std::vector<BoardLayer> layers;
  /// What it was read from.
  InputFiles files;
};

/// Drops the layers that only act in training, and folds normalisations and activations into their
/// neighbours. Throws, naming each layer that keras-lite cannot express.
BoardModel make_board_model(const KerasModel& model);

/// "layer 'dense_1' (Dense)"
std::string describe(const BoardLayer& layer);

}  // namespace tercel
