#include "import/keras_lite/board_model.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "import/keras_lite/board_layer.h"
#include "import/keras_lite/chain.h"

namespace tercel {
namespace {

bool is_max_pool(const BoardLayer& layer) { return layer.class_name.ends_with("MaxPooling1D"); }
bool only_reshapes(const BoardLayer& layer) {
  return layer.class_name == "Reshape" || layer.class_name == "Flatten";
}

/// Whether each position on the last axis of `sample` has one scale and one shift.
bool maps_channels_of(const ChannelMap& map, const Shape& sample) {
  return sample.back() % std::ssize(map.scale) == 0;
}

/// Whether the map gives the same before a layer without weights as after it. A negative scale would turn a
/// maximum into a minimum.
bool map_commutes_with(const ChannelMap& map, const BoardLayer& layer) {
  if (only_reshapes(layer)) return true;
  const bool keeps_order = std::none_of(map.scale.begin(), map.scale.end(), [](double x) { return x < 0; });
  return maps_channels_of(map, layer.input) && (keeps_order || !is_max_pool(layer));
}

/// ReLU and sigmoid keep the order of values, so they commute with a maximum.
bool activation_commutes_with(const std::string& activation, const BoardLayer& layer) {
  if (activation == "softmax") return only_reshapes(layer) && layer.input.back() == layer.output.back();
  return only_reshapes(layer) || is_max_pool(layer);
}

void fold_map_after(const ChannelMap& map, BoardLayer& layer) {
  const std::size_t period = map.scale.size();
  for (std::size_t i = 0; i < layer.kernel.size(); ++i) layer.kernel[i] *= map.scale[i % period];
  for (std::size_t i = 0; i < layer.bias.size(); ++i) {
    layer.bias[i] = layer.bias[i] * map.scale[i % period] + map.shift[i % period];
  }
}

void fold_map_before(const ChannelMap& map, BoardLayer& layer) {
  const std::size_t columns = layer.bias.size();
  for (std::size_t i = 0; i < layer.kernel.size(); ++i) {
    const std::size_t channel = i / columns % map.scale.size();
    layer.bias[i % columns] += layer.kernel[i] * map.shift[channel];
    layer.kernel[i] *= map.scale[channel];
  }
}

/// Keras subtracts the mean first. After folding, the board subtracts two large sums, and float32 keeps too
/// little of their difference.
void require_modest_shift(const ChannelMap& map) {
  constexpr double kLargestShift = 1000;
  for (std::size_t i = 0; i < map.shift.size(); ++i) {
    if (std::abs(map.shift[i]) <= kLargestShift) continue;
    fail(ErrorCode::Unsupported,
         "folding it would lose precision, because the mean of channel {} is {:.3g} times its deviation; "
         "subtract the mean before the model, and leave out a reading that never changes",
         i, std::abs(map.shift[i]));
  }
}

bool fits_float32(const std::vector<double>& numbers) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [](double x) { return std::isfinite(static_cast<float>(x)); });
}

class BoardModelBuilder {
 public:
  explicit BoardModelBuilder(std::vector<std::string> problems)
      : problems_(std::move(problems)), shapes_lost_(!problems_.empty()) {}

  void add(const ChainedLayer& link) {
    const KerasLayer& layer = *link.layer;
    try {
      std::vector<std::string> reasons = reasons_against_board(layer);
      if (link.training && (acts_only_in_training(layer) || layer.class_name == "BatchNormalization")) {
        reasons.emplace_back("it is called with training=True");
      }
      if (!reasons.empty()) fail(ErrorCode::Unsupported, "{}", join(reasons, "; "));
      if (!shapes_lost_) add_sound_layer(layer);
    } catch (const Error& error) {
      refuse(layer, error.what());
      resume_after_refusal(layer);
    }
  }

  BoardModel finish() {
    refuse_waiting_maps("no Dense or Conv1D follows it");
    for (const BoardLayer& layer : model_.layers) {
      if (fits_float32(layer.kernel) && fits_float32(layer.bias)) continue;
      problems_.push_back(describe(layer) + ": folding a normalisation makes a weight NaN or infinite");
    }
    if (problems_.empty() && model_.layers.empty()) problems_.emplace_back("no layer computes anything");
    if (!problems_.empty()) {
      fail(ErrorCode::Unsupported,
           "keras-lite cannot express this model:\n  {}\nChange the model and train it again, or convert it "
           "to .onnx.",
           join(problems_, "\n  "));
    }
    return std::move(model_);
  }

 private:
  /// A normalisation that no earlier layer could take, and that the next Dense or Conv1D must.
  struct WaitingMap {
    const KerasLayer* source;
    ChannelMap map;
  };

  void refuse(const KerasLayer& layer, std::string_view reason) {
    problems_.push_back(fmt::format("{}: {}", describe(layer), reason));
  }

  void refuse_waiting_maps(std::string_view reason) {
    for (const WaitingMap& waiting : waiting_) {
      refuse(*waiting.source,
             fmt::format("it cannot be folded exactly, because it does not follow a Dense or "
                         "Conv1D without an activation, and {}",
                         reason));
    }
    waiting_.clear();
  }

  /// Shapes after a refused layer are unknown, so the rest is checked only layer by layer, unless it keeps
  /// them.
  void resume_after_refusal(const KerasLayer& layer) {
    waiting_.clear();
    shapes_lost_ = shapes_lost_ || !(is_activation_layer(layer) || is_channel_map(layer));
  }

  void add_sound_layer(const KerasLayer& layer) {
    if (layer.class_name == "InputLayer") return add_input(layer);
    if (acts_only_in_training(layer) || layer.class_name == "Identity") return;
    if (shape_.empty())
      fail(ErrorCode::InvalidModel, "the shape of its input is unknown; start with an Input");
    if (is_activation_layer(layer)) return fold_activation(activation_of_layer(layer, shape_));
    if (is_channel_map(layer)) return fold_map(layer, map_of_layer(layer, shape_));
    BoardLayer board = to_board_layer(layer, shape_);
    pass_waiting_maps(board);
    shape_ = board.output;
    model_.layers.push_back(std::move(board));
  }

  /// That of a nested model only repeats what is known.
  void add_input(const KerasLayer& layer) {
    const Shape batch = layer.config.get_ints("batch_shape");
    if (!shape_.empty() || batch.empty()) return;
    shape_.assign(batch.begin() + 1, batch.end());
    model_.input = shape_;
  }

  /// The last layer with weights, if all those after it pass `commutes`.
  template <class Test>
  BoardLayer* reach_back(const Test& commutes) {
    const auto stops = [&](const BoardLayer& layer) { return layer.has_weights() || !commutes(layer); };
    const auto found = std::find_if(model_.layers.rbegin(), model_.layers.rend(), stops);
    return found != model_.layers.rend() && found->has_weights() ? &*found : nullptr;
  }

  void fold_activation(const std::string& activation) {
    if (activation == "linear") return;
    if (!waiting_.empty()) return refuse_waiting_maps("an activation follows it");
    BoardLayer* target =
        reach_back([&](const auto& layer) { return activation_commutes_with(activation, layer); });
    // No activation but the linear one gives negative values.
    if (target != nullptr && target->activation != "linear" && activation == "relu") return;
    if (target == nullptr || target->activation != "linear") {
      fail(ErrorCode::Unsupported, "it must follow a Dense or Conv1D that has no activation of its own");
    }
    if (activation == "softmax" && target->class_name == "Conv1D") {
      fail(ErrorCode::Unsupported, "a convolution cannot have the activation 'softmax'");
    }
    target->activation = activation;
  }

  void fold_map(const KerasLayer& source, ChannelMap map) {
    BoardLayer* target = reach_back([&](const auto& layer) { return map_commutes_with(map, layer); });
    if (waiting_.empty() && target != nullptr && target->activation == "linear" &&
        maps_channels_of(map, target->output)) {
      fold_map_after(map, *target);
    } else {
      require_modest_shift(map);
      waiting_.push_back({&source, std::move(map)});
    }
  }

  /// Padding would add zeros that the map has not shifted.
  void pass_waiting_maps(BoardLayer& layer) {
    const bool pads = layer.padding != "valid" && layer.window > 1;
    for (std::size_t i = waiting_.size(); i-- > 0;) {
      const ChannelMap& map = waiting_[i].map;
      if (layer.has_weights() ? pads || !maps_channels_of(map, layer.input)
                              : !map_commutes_with(map, layer)) {
        const std::string_view cause = pads                                  ? "pads its input"
                                       : !maps_channels_of(map, layer.input) ? "has other channels"
                                                                             : "would meet a negative scale";
        return refuse_waiting_maps(fmt::format("{} {}", describe(layer), cause));
      }
      if (layer.has_weights()) fold_map_before(map, layer);
    }
    if (layer.has_weights()) waiting_.clear();
  }

  BoardModel model_;
  Shape shape_;
  std::vector<WaitingMap> waiting_;
  std::vector<std::string> problems_;
  bool shapes_lost_;
};

}  // namespace

BoardModel make_board_model(const KerasModel& model) {
  KerasChain chain = chain_of_layers(model);
  BoardModelBuilder builder(std::move(chain.problems));
  for (const ChainedLayer& link : chain.links) builder.add(link);
  return builder.finish();
}

std::string describe(const BoardLayer& layer) {
  return fmt::format("layer '{}' ({})", layer.name, layer.class_name);
}

}  // namespace tercel
