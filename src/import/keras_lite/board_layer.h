// One Keras layer in keras-lite's terms.
#pragma once

#include <string>
#include <vector>

#include "import/keras_lite/board_model.h"

namespace tercel {

/// x * scale + shift, where the numbers repeat along a sample in row-major order.
struct ChannelMap {
  std::vector<double> scale;
  std::vector<double> shift;
};

/// The settings of `layer` that keras-lite cannot express, or its class if that is the trouble.
std::vector<std::string> reasons_against_board(const KerasLayer& layer);

bool acts_only_in_training(const KerasLayer& layer);
bool is_activation_layer(const KerasLayer& layer);
/// BatchNormalization, Normalization or Rescaling.
bool is_channel_map(const KerasLayer& layer);

/// These take a layer against which there is no reason. They throw if it does not suit `input`.
BoardLayer to_board_layer(const KerasLayer& layer, const Shape& input);
std::string activation_of_layer(const KerasLayer& layer, const Shape& input);
ChannelMap map_of_layer(const KerasLayer& layer, const Shape& input);

}  // namespace tercel
