// Every layer that can be converted. Each family has a file, and table.cpp lists the classes.
#pragma once

#include "import/keras/call.h"

namespace tercel {

/// What becomes of the mask on a layer's input.
enum class MaskRule {
  Keeps,
  /// As Keras does for a layer that does not support masks.
  Drops,
  /// Whatever needs the mask later is refused.
  Loses,
  /// The converter sets the masks of its results.
  Own,
};

struct LayerKind {
  KerasValues (*convert)(LayerCall& call);
  MaskRule mask;
  TypeRule type = TypeRule::Inputs;
};

/// Throws `Unsupported` if there is none.
const LayerKind& kind_of(const KerasLayer& layer, int major_version);

/// 2 for "Conv2DTranspose".
int64_t spatial_rank_of(const KerasLayer& layer);

// activations.cpp
/// Throws `Unsupported` unless the setting `key` is one of Keras's own functions.
std::string activation_name(const KerasConfig& config, std::string_view key,
                            std::string_view fallback = "linear");
KerasValue apply_activation(LayerCall& call, std::string_view name, const KerasValue& x);
/// Applies the layer's `activation`.
KerasValue activated(LayerCall& call, const KerasValue& x);
/// Throws if `activated` would refuse the setting.
void check_activation(const KerasConfig& config);
KerasValue softmax_over(KerasGraph& graph, const KerasValue& x, const Ints& axes);
KerasValues convert_activation(LayerCall& call);
KerasValues convert_elu(LayerCall& call);
KerasValues convert_leaky_relu(LayerCall& call);
KerasValues convert_prelu(LayerCall& call);
KerasValues convert_relu(LayerCall& call);
KerasValues convert_softmax(LayerCall& call);
KerasValues convert_thresholded_relu(LayerCall& call);

// attention.cpp
KerasValues convert_multi_head_attention(LayerCall& call);

// convolution.cpp
KerasValues convert_conv(LayerCall& call);
KerasValues convert_conv_transpose(LayerCall& call);
KerasValues convert_depthwise_conv(LayerCall& call);
KerasValues convert_separable_conv(LayerCall& call);
KerasValues convert_pooling(LayerCall& call);
KerasValues convert_global_pooling(LayerCall& call);

// core.cpp
/// `x @ kernel + bias` along the last axis. The bias may hold nothing.
KerasValue project(KerasGraph& graph, const KerasValue& x, const Tensor& kernel, const Tensor& bias,
                   std::string_view prefix = "");
KerasValues convert_dense(LayerCall& call);
KerasValues convert_embedding(LayerCall& call);
KerasValues convert_identity(LayerCall& call);
KerasValues convert_augmentation(LayerCall& call);
KerasValues convert_masking(LayerCall& call);
KerasValues convert_nested_model(LayerCall& call);
KerasValues convert_time_distributed(LayerCall& call);

// merging.cpp
void require_float_operand(const KerasValues& operands);
KerasValues convert_concatenate(LayerCall& call);
KerasValues convert_dot(LayerCall& call);
KerasValues convert_merge(LayerCall& call);

// normalization.cpp
/// A setting that is a number or an array of them, as float64.
Tensor array_setting(const LayerCall& call, const std::string& key, double fallback);
/// `x * scale + offset`, all of one type.
KerasValue scaled_and_shifted(KerasGraph& graph, KerasValue x, const Tensor& scale, const Tensor& offset);
/// `x` over its Euclidean length along `axes`, whose square counts as `least_square` if it is less.
KerasValue unit_length(KerasGraph& graph, const KerasValue& x, const Ints& axes, double least_square);
KerasValues convert_batch_normalization(LayerCall& call);
KerasValues convert_group_normalization(LayerCall& call);
KerasValues convert_layer_normalization(LayerCall& call);
KerasValues convert_normalization(LayerCall& call);
KerasValues convert_unit_normalization(LayerCall& call);

// operations.cpp
/// A function applied to tensors outside any layer, as in `x + y`. Null for anything else.
const LayerKind* find_operation(const KerasLayer& layer, int major_version);

// recurrent.cpp
/// The mask on the result of a layer that goes through the steps of its input.
std::shared_ptr<const KerasMask> mask_after_steps(const LayerCall& call);
KerasValues convert_bidirectional(LayerCall& call);
KerasValues convert_recurrent(LayerCall& call);

// rescaling.cpp
KerasValues convert_rescaling(LayerCall& call);

// reshaping.cpp
KerasValues convert_cropping(LayerCall& call);
KerasValues convert_flatten(LayerCall& call);
KerasValues convert_permute(LayerCall& call);
KerasValues convert_repeat_vector(LayerCall& call);
KerasValues convert_reshape(LayerCall& call);
KerasValues convert_zero_padding(LayerCall& call);

// resizing.cpp
KerasValues convert_resizing(LayerCall& call);
KerasValues convert_up_sampling(LayerCall& call);

}  // namespace tercel
