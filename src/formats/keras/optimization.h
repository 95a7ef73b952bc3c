// The wrappers of tensorflow-model-optimization, for pruning and for quantisation-aware training.
#pragma once

#include <optional>

#include "formats/keras/layer.h"

namespace tercel {

bool is_pruning_wrapper(const KerasLayer& layer);
bool is_quantizing_wrapper(const KerasLayer& layer);
inline bool is_optimizing_wrapper(const KerasLayer& layer) {
  return is_pruning_wrapper(layer) || is_quantizing_wrapper(layer);
}

/// What a wrapper quantises, in the order in which it keeps a minimum and a maximum for each.
struct QuantizedParts {
  bool kernel = false;
  bool before_activation = false;
  bool after_activation = false;
  bool output = false;

  int count() const { return int{kernel} + int{before_activation} + int{after_activation} + int{output}; }
};

/// Nothing unless its QuantizeConfig is one of the default scheme, since any other is Python code.
std::optional<QuantizedParts> quantized_parts(const KerasLayer& wrapper);
bool quantizes_kernel(const KerasLayer& wrapper);

/// Makes a quantised activation a setting of the wrapper, and leaves the layer in it linear.
void lift_quantized_activation(KerasLayer& wrapper);

/// How many weights a wrapper adds to those of the layer in it.
int added_weight_count(const KerasLayer& wrapper);

/// Takes the weights of the wrappers in `layer` as a file has them. Applies the masks of pruning, gives each
/// wrapped layer its weights in the usual order, and leaves a wrapper only its ranges.
void settle_wrapped_weights(KerasLayer& layer);

}  // namespace tercel
