#include "formats/keras/layers/table.h"

#include <algorithm>
#include <map>

namespace tercel {
namespace {

using LayerTable = std::map<std::string, LayerKind, std::less<>>;

/// A "#" in a name stands for each of 1, 2 and 3.
LayerTable make_layer_table() {
  LayerTable table;
  const auto add = [&](LayerKind kind, std::initializer_list<std::string_view> names) {
    for (const std::string_view pattern : names) {
      for (const char rank : {'1', '2', '3'}) {
        std::string name(pattern);
        std::replace(name.begin(), name.end(), '#', rank);
        table[name] = kind;
      }
    }
  };
  using enum MaskRule;
  add({convert_nested_model, Own}, {"Functional"});
  add({convert_time_distributed, Own}, {"TimeDistributed"});
  add({convert_dense, Keeps}, {"Dense"});
  add({convert_embedding, Own}, {"Embedding"});
  add({convert_masking, Own}, {"Masking"});
  add({convert_identity, Keeps}, {"ActivityRegularization", "AlphaDropout", "Dropout", "GaussianDropout",
                                  "GaussianNoise", "Identity", "SpatialDropout#D"});
  add({convert_augmentation, Loses}, {"AugMix",
                                      "CutMix",
                                      "MixUp",
                                      "RandAugment",
                                      "RandomBrightness",
                                      "RandomColorDegeneration",
                                      "RandomColorJitter",
                                      "RandomContrast",
                                      "RandomElasticTransform",
                                      "RandomErasing",
                                      "RandomFlip",
                                      "RandomGaussianBlur",
                                      "RandomGrayscale",
                                      "RandomHeight",
                                      "RandomHue",
                                      "RandomInvert",
                                      "RandomPerspective",
                                      "RandomPosterization",
                                      "RandomRotation",
                                      "RandomSaturation",
                                      "RandomSharpness",
                                      "RandomShear",
                                      "RandomTranslation",
                                      "RandomWidth",
                                      "RandomZoom"});

  add({convert_activation, Keeps}, {"Activation"});
  add({convert_elu, Keeps}, {"ELU"});
  add({convert_leaky_relu, Keeps}, {"LeakyReLU"});
  add({convert_prelu, Keeps}, {"PReLU"});
  add({convert_relu, Keeps}, {"ReLU"});
  add({convert_softmax, Keeps}, {"Softmax"});
  add({convert_thresholded_relu, Keeps}, {"ThresholdedReLU"});

  add({convert_conv, Drops}, {"Conv#D"});
  add({convert_conv_transpose, Drops}, {"Conv#DTranspose"});
  add({convert_depthwise_conv, Drops}, {"DepthwiseConv1D", "DepthwiseConv2D"});
  add({convert_separable_conv, Drops}, {"SeparableConv1D", "SeparableConv2D"});
  add({convert_pooling, Drops}, {"AveragePooling#D", "MaxPooling#D"});
  add({convert_global_pooling, Drops}, {"GlobalAveragePooling#D", "GlobalMaxPooling#D"});

  add({convert_cropping, Drops}, {"Cropping#D"});
  add({convert_flatten, Drops}, {"Flatten"});
  add({convert_permute, Drops}, {"Permute"});
  add({convert_repeat_vector, Drops}, {"RepeatVector"});
  add({convert_reshape, Drops}, {"Reshape"});
  add({convert_resizing, Loses}, {"Resizing"});
  add({convert_up_sampling, Drops}, {"UpSampling#D"});
  add({convert_zero_padding, Drops}, {"ZeroPadding#D"});

  add({convert_batch_normalization, Keeps},
      {"BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"});
  add({convert_group_normalization, Keeps}, {"GroupNormalization"});
  add({convert_layer_normalization, Keeps}, {"LayerNormalization"});
  add({convert_normalization, Loses}, {"Normalization"});
  add({convert_rescaling, Loses}, {"Rescaling"});
  add({convert_unit_normalization, Keeps}, {"UnitNormalization"});

  add({convert_merge, Own}, {"Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract"});
  add({convert_concatenate, Own}, {"Concatenate"});
  add({convert_dot, Drops}, {"Dot"});

  add({convert_recurrent, Own}, {"GRU", "LSTM", "SimpleRNN"});
  add({convert_bidirectional, Own}, {"Bidirectional"});
  add({convert_multi_head_attention, Own}, {"MultiHeadAttention"});
  return table;
}

}  // namespace

const LayerKind& kind_of(const KerasLayer& layer, int major_version) {
  if (const LayerKind* operation = find_operation(layer, major_version)) return *operation;
  static const LayerTable table = make_layer_table();
  if (const auto found = table.find(layer.class_name); found != table.end()) return found->second;
  if (layer.class_name == "Lambda") {
    unsupported(
        "it holds Python code, which Tercel never runs; write it with built-in layers, or export the model "
        "to ONNX from Keras");
  }
  unsupported(
      "this class is not supported; replace it with built-in layers that are, or export the model to ONNX "
      "from Keras");
}

int64_t spatial_rank_of(const KerasLayer& layer) {
  return layer.class_name.at(layer.class_name.find_first_of("123")) - '0';
}

}  // namespace tercel
