// A Keras model as a tree of layers, with the differences between versions and file formats taken out.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/keras/config.h"
#include "tercel/tensor.h"

namespace tercel {

/// One result of one call of a layer, by position in the model that holds both.
struct KerasTensorRef {
  std::size_t layer = 0;
  std::size_t call = 0;
  std::size_t output = 0;
};

/// An argument that is a tensor, or a number as in `x * 2`.
struct KerasOperand {
  KerasTensorRef tensor;
  std::optional<double> number;
};

/// A function's arguments may be anything, so its call keeps them all in `options`: the positional ones as a
/// list under the first of these keys, and for each tensor an object with its place in `inputs` under the
/// second.
inline constexpr const char* kKerasPositionalKey = "*args";
inline constexpr const char* kKerasInputKey = "*input";
/// If the argument `mask` is a list with gaps, this option says which inputs its tensors belong to.
inline constexpr const char* kKerasMaskedInputsKey = "*masked_inputs";

/// One use of a layer. A shared layer has several, and an InputLayer has one without inputs.
struct KerasCall {
  /// The positional arguments, with lists flattened.
  std::vector<KerasOperand> inputs;
  /// Keyword arguments that hold tensors: `value`, `initial_state`, `mask`.
  std::map<std::string, std::vector<KerasOperand>> named_inputs;
  /// The other keyword arguments: `training`, `use_causal_mask`.
  KerasConfig options;
};

/// A model is a layer too, of the class "Functional". A Sequential one is given that form, with an InputLayer
/// first if its shape is known; its `inputs` are empty if it is nested and has none, and its first layer's
/// call then has no inputs.
struct KerasLayer {
  std::string class_name;
  std::string name;
  /// An InputLayer's shape is always `batch_shape`.
  KerasConfig config;
  /// The layer's own, in the order in which it makes them, whether or not it is frozen. For
  /// MultiHeadAttention they are the kernel and bias of the query, key, value and output.
  std::vector<Tensor> weights;
  std::vector<KerasCall> calls;

  /// A model's layers; or what a wrapper holds: Bidirectional forward and backward, any other one.
  std::vector<KerasLayer> layers;
  std::vector<KerasTensorRef> inputs;
  std::vector<KerasTensorRef> outputs;

  /// The class as the file names it ("Sequential", "RNN"), by which a .keras file stores the weights.
  std::string saved_class;
  /// It is a function that is applied outside any layer, as in `x + y`. Some share a layer's class name.
  bool is_function = false;
};

/// Keras 2 wraps a function of TensorFlow in a layer, which names it in the setting `function`.
inline bool is_tensorflow_function(const KerasLayer& layer) {
  return layer.class_name == "TFOpLambda" || layer.class_name == "SlicingOpLambda";
}

/// "layer 'conv' (Conv2D)"
inline std::string describe(const KerasLayer& layer) {
  return "layer '" + layer.name + "' (" + layer.class_name + ")";
}

struct KerasModel {
  KerasLayer root;
  /// Of the Keras that defined the layers. `hard_sigmoid` and some defaults changed with it.
  int major_version = 3;
  int minor_version = 0;
};

}  // namespace tercel
