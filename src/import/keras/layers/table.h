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
  GraphValues (*convert)(LayerCall& call);
  MaskRule mask;
  TypeRule type = TypeRule::Inputs;
};

/// Throws `Unsupported` if there is none.
const LayerKind& kind_of(const KerasLayer& layer);
/// For a function that is applied outside any layer. Null for anything else. See functions/.
const LayerKind* find_function(const KerasLayer& layer);

// What functions/ shares with the layers.
/// atan2(y, x).
GraphValue angle_of(GraphBuilder& graph, const GraphValue& x, const GraphValue& y);
GraphValue with_last_axes_swapped(const GraphValue& x);

/// 2 for "Conv2DTranspose".
int64_t spatial_rank_of(const KerasLayer& layer);

// activations.cpp
/// Throws `Unsupported` unless the setting `key` is one of Keras's own functions.
std::string activation_name(const KerasConfig& config, std::string_view key,
                            std::string_view fallback = "linear");
GraphValue apply_activation(LayerCall& call, std::string_view name, const GraphValue& x);
/// Applies the layer's `activation`.
GraphValue activated(LayerCall& call, const GraphValue& x);
/// Throws if `activated` would refuse the setting.
void check_activation(const KerasConfig& config);
GraphValue softmax_over(GraphBuilder& graph, const GraphValue& x, const Ints& axes);
GraphValue squareplus_of(GraphBuilder& graph, const GraphValue& x, double b);
GraphValues convert_activation(LayerCall& call);
GraphValues convert_elu(LayerCall& call);
GraphValues convert_leaky_relu(LayerCall& call);
GraphValues convert_prelu(LayerCall& call);
GraphValues convert_relu(LayerCall& call);
GraphValues convert_softmax(LayerCall& call);
GraphValues convert_thresholded_relu(LayerCall& call);

// attention.cpp
/// What Keras puts in place of a masked score.
inline constexpr double kMaskedScore = -1e9;
/// [queries, keys], with 1 where the key is no later than the query, and otherwise 0.
GraphValue causal_mask(GraphBuilder& graph, const GraphValue& query, const GraphValue& value);
GraphValues convert_multi_head_attention(LayerCall& call);

// center_crop.cpp
GraphValues convert_center_crop(LayerCall& call);

// convolution.cpp
GraphValues convert_conv(LayerCall& call);
GraphValues convert_conv_transpose(LayerCall& call);
GraphValues convert_depthwise_conv(LayerCall& call);
GraphValues convert_separable_conv(LayerCall& call);
GraphValues convert_pooling(LayerCall& call);
GraphValues convert_global_pooling(LayerCall& call);

// core.cpp
/// `x @ kernel + bias` along the last axis. The bias may hold nothing.
GraphValue project(LayerCall& call, const GraphValue& x, const Tensor& kernel, const Tensor& bias,
                   std::string_view prefix = "");
/// [batch, steps, ...] as [batch * steps, ...].
GraphValue merge_steps_into_batch(GraphBuilder& graph, const GraphValue& x);
GraphValues convert_dense(LayerCall& call);
GraphValues convert_embedding(LayerCall& call);
GraphValues convert_identity(LayerCall& call);
GraphValues convert_augmentation(LayerCall& call);
GraphValues convert_masking(LayerCall& call);
GraphValues convert_nested_model(LayerCall& call);
GraphValues convert_time_distributed(LayerCall& call);

// dense_attention.cpp
GraphValues convert_dense_attention(LayerCall& call);

// merging.cpp
void require_float_operand(const GraphValues& operands);
GraphValues convert_concatenate(LayerCall& call);
GraphValues convert_dot(LayerCall& call);
GraphValues convert_merge(LayerCall& call);

// normalization.cpp
/// A setting that is a number or an array of them, as float64.
Tensor array_setting(const LayerCall& call, const std::string& key, double fallback);
/// `x * scale + offset`, all of one type.
GraphValue scaled_and_shifted(GraphBuilder& graph, GraphValue x, const Tensor& scale, const Tensor& offset);
/// `x` over its Euclidean length along `axes`, whose square counts as `least_square` if it is less.
GraphValue unit_length(GraphBuilder& graph, const GraphValue& x, const Ints& axes, double least_square);
GraphValues convert_batch_normalization(LayerCall& call);
GraphValues convert_group_normalization(LayerCall& call);
GraphValues convert_layer_normalization(LayerCall& call);
GraphValues convert_normalization(LayerCall& call);
GraphValues convert_rms_normalization(LayerCall& call);
GraphValues convert_unit_normalization(LayerCall& call);

// optimizing_wrappers.cpp
GraphValues convert_pruning_wrapper(LayerCall& call);
GraphValues convert_quantize_layer(LayerCall& call);
GraphValues convert_quantizing_wrapper(LayerCall& call);

// recurrent.cpp
/// The mask on the result of a layer that goes through the steps of its input.
SharedMask mask_after_steps(const LayerCall& call);
GraphValues convert_bidirectional(LayerCall& call);
GraphValues convert_recurrent(LayerCall& call);

// rescaling.cpp
GraphValues convert_rescaling(LayerCall& call);

// reshaping.cpp
GraphValues convert_cropping(LayerCall& call);
GraphValues convert_flatten(LayerCall& call);
GraphValues convert_permute(LayerCall& call);
GraphValues convert_repeat_vector(LayerCall& call);
GraphValues convert_reshape(LayerCall& call);
GraphValues convert_zero_padding(LayerCall& call);

// resizing.cpp
/// In float32, as Keras does it for every type. `sizes` has the new height and width.
GraphValue resized_bilinearly(LayerCall& call, const GraphValue& x, const GraphValue& sizes);
GraphValues convert_resizing(LayerCall& call);
GraphValues convert_up_sampling(LayerCall& call);

// spectrograms.cpp
GraphValues convert_mel_spectrogram(LayerCall& call);
GraphValues convert_stft_spectrogram(LayerCall& call);

}  // namespace tercel
