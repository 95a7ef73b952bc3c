#include "import/keras/layers/table.h"

#include <algorithm>
#include <map>

namespace tercel {
namespace {

using LayerTable = std::map<std::string, LayerKind, std::less<>>;

struct LayerClasses {
  LayerKind kind;
  /// A "#" stands for each of 1, 2 and 3.
  std::vector<std::string_view> names;
};

std::vector<std::string_view> augmentation_classes() {
  return {"AugMix",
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
          "RandomZoom"};
}

std::vector<LayerClasses> layer_classes() {
  using enum MaskRule;
  return {
      {{convert_nested_model, Own, TypeRule::Own}, {"Functional"}},
      {{convert_time_distributed, Own, TypeRule::Own}, {"TimeDistributed"}},
      {{convert_dense, Keeps, TypeRule::Policy}, {"Dense"}},
      {{convert_embedding, Own, TypeRule::Policy}, {"Embedding"}},
      {{convert_masking, Own}, {"Masking"}},
      {{convert_identity, Keeps},
       {"ActivityRegularization", "AlphaDropout", "Dropout", "GaussianDropout", "GaussianNoise", "Identity",
        "SpatialDropout#D"}},
      {{convert_augmentation, Loses, TypeRule::Own}, augmentation_classes()},
      {{convert_activation, Keeps}, {"Activation"}},
      {{convert_elu, Keeps}, {"ELU"}},
      {{convert_leaky_relu, Keeps}, {"LeakyReLU"}},
      {{convert_prelu, Keeps, TypeRule::Policy}, {"PReLU"}},
      {{convert_relu, Keeps}, {"ReLU"}},
      {{convert_softmax, Keeps}, {"Softmax"}},
      {{convert_thresholded_relu, Keeps}, {"ThresholdedReLU"}},
      {{convert_conv, Drops, TypeRule::Policy}, {"Conv#D"}},
      {{convert_conv_transpose, Drops, TypeRule::Policy}, {"Conv#DTranspose"}},
      {{convert_depthwise_conv, Drops, TypeRule::Policy}, {"DepthwiseConv1D", "DepthwiseConv2D"}},
      {{convert_separable_conv, Drops, TypeRule::Policy}, {"SeparableConv1D", "SeparableConv2D"}},
      {{convert_pooling, Drops}, {"AveragePooling#D", "MaxPooling#D"}},
      {{convert_global_pooling, Drops}, {"GlobalAveragePooling#D", "GlobalMaxPooling#D"}},
      {{convert_center_crop, Loses, TypeRule::Own}, {"CenterCrop"}},
      {{convert_cropping, Drops}, {"Cropping#D"}},
      {{convert_flatten, Drops}, {"Flatten"}},
      {{convert_permute, Drops}, {"Permute"}},
      {{convert_repeat_vector, Drops}, {"RepeatVector"}},
      {{convert_reshape, Drops}, {"Reshape"}},
      {{convert_resizing, Loses, TypeRule::Own}, {"Resizing"}},
      {{convert_up_sampling, Drops, TypeRule::Own}, {"UpSampling#D"}},
      {{convert_zero_padding, Drops}, {"ZeroPadding#D"}},
      {{convert_batch_normalization, Keeps, TypeRule::Policy},
       {"BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"}},
      {{convert_group_normalization, Keeps, TypeRule::Policy}, {"GroupNormalization"}},
      {{convert_layer_normalization, Keeps, TypeRule::Policy}, {"LayerNormalization"}},
      {{convert_normalization, Loses, TypeRule::Policy}, {"Normalization"}},
      {{convert_rescaling, Loses, TypeRule::Own}, {"Rescaling"}},
      {{convert_rms_normalization, Drops, TypeRule::Policy}, {"RMSNormalization"}},
      {{convert_unit_normalization, Keeps}, {"UnitNormalization"}},
      {{convert_merge, Own}, {"Add", "Average", "Maximum", "Minimum", "Multiply", "Subtract"}},
      {{convert_concatenate, Own}, {"Concatenate"}},
      {{convert_dot, Drops}, {"Dot"}},
      {{convert_recurrent, Own, TypeRule::Policy}, {"ConvLSTM#D", "GRU", "LSTM", "SimpleRNN"}},
      {{convert_bidirectional, Own, TypeRule::Own}, {"Bidirectional"}},
      {{convert_multi_head_attention, Own, TypeRule::Policy}, {"MultiHeadAttention"}},
      {{convert_dense_attention, Own, TypeRule::Policy}, {"AdditiveAttention", "Attention"}},
      {{convert_mel_spectrogram, Loses, TypeRule::Policy}, {"MelSpectrogram"}},
      {{convert_stft_spectrogram, Drops, TypeRule::Policy}, {"STFTSpectrogram"}},
      {{convert_pruning_wrapper, Drops, TypeRule::Own}, {"PruneLowMagnitude"}},
      {{convert_quantizing_wrapper, Drops, TypeRule::Own}, {"QuantizeWrapper", "QuantizeWrapperV2"}},
      {{convert_quantize_layer, Drops, TypeRule::Own}, {"QuantizeLayer"}},
  };
}

LayerTable make_layer_table() {
  LayerTable table;
  for (const auto& [kind, names] : layer_classes()) {
    for (const std::string_view pattern : names) {
      for (const char rank : {'1', '2', '3'}) {
        std::string name(pattern);
        std::replace(name.begin(), name.end(), '#', rank);
        table[name] = kind;
      }
    }
  }
  return table;
}

}  // namespace

const LayerKind& kind_of(const KerasLayer& layer) {
  if (const LayerKind* function = find_function(layer)) return *function;
  static const LayerTable table = make_layer_table();
  if (const auto found = table.find(layer.class_name); found != table.end()) return found->second;
  if (layer.is_function && !layer.config.has("dtype"))
    unsupported("this function of keras.ops is not supported; use a layer in its place");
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
