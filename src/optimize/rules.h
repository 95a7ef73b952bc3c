// Every rewrite. Each has a file in simplify/, integer/ or lower/, and near-miss tests in tests/optimize/.
#pragma once

#include <array>

#include "optimize/rewriter.h"

namespace tercel {

/// A product of integers and its scaling become a float operator between DequantizeLinear and QuantizeLinear.
bool write_as_qdq(const Node& node, Rewriter& rewriter);
/// A Cast, Reshape, Expand, Mul by one and so on that leaves its input as it is.
bool drop_no_op(const Node& node, Rewriter& rewriter);
/// A Reshape whose computed target only repeats the input's sizes gets a constant target.
bool fix_reshape_target(const Node& node, Rewriter& rewriter);
bool merge_transposes(const Node& node, Rewriter& rewriter);
/// BatchNormalization with constant statistics becomes a Mul and an Add.
bool split_batch_norm(const Node& node, Rewriter& rewriter);
/// A Mul or Add by one constant per channel moves into the weights of the Conv or Gemm before it.
bool fold_channel_affine(const Node& node, Rewriter& rewriter);
/// Zero padding moves into the Conv after it.
bool fold_pad_into_conv(const Node& node, Rewriter& rewriter);
/// Operators that exporters write as several simpler ones.
bool recognise_gated_activation(const Node& node, Rewriter& rewriter);
bool recognise_gelu(const Node& node, Rewriter& rewriter);
bool recognise_layer_norm(const Node& node, Rewriter& rewriter);
bool recognise_softmax(const Node& node, Rewriter& rewriter);

/// The rules of `simplify`. `widen` applies them again, as some need weights that are constant floats.
inline constexpr std::array kSimplifyRules{
    drop_no_op,           fix_reshape_target, merge_transposes,           split_batch_norm,
    fold_channel_affine,  fold_pad_into_conv, recognise_gated_activation, recognise_gelu,
    recognise_layer_norm, recognise_softmax};

/// Notes a product of bytes whose result is quantised, and brings it and an average of bytes into one form.
bool note_quantized_result(const Node& node, Rewriter& rewriter);
/// Notes any other product of bytes.
bool note_real_result(const Node& node, Rewriter& rewriter);
/// Quantised tensors become unsigned, and stay 8-bit through operators that only move or pick elements.
bool use_unsigned_bytes(const Node& node, Rewriter& rewriter);
/// A flip of signs that is left joins the QuantizeLinear before it, or the DequantizeLinear after it.
bool absorb_sign_flip(const Node& node, Rewriter& rewriter);
/// Element-wise operators that lead from one 8-bit tensor to another become a table.
bool tabulate_bytes(const Node& node, Rewriter& rewriter);
/// A product, an Add, Sub or Mul, or a pool of bytes becomes a step.
bool lower_integers(const Node& node, Rewriter& rewriter);
/// A table, a residual, a factor or a QuantizeLinear joins the product of integers before it.
bool fuse_byte_epilogue(const Node& node, Rewriter& rewriter);
/// A product of floats by many 8-bit or 16-bit weights becomes a step that keeps them so.
bool keep_weights_narrow(const Node& node, Rewriter& rewriter);
/// A noted product goes back to a product of integers, whose sums are exact.
bool restore_integer_sums(const Node& node, Rewriter& rewriter);
/// ConvInteger becomes up to three float32 convolutions whose sums are exact.
bool convolve_integers_as_floats(const Node& node, Rewriter& rewriter);

/// An attention operator, or the pattern of one with the Transposes around it, becomes one step.
bool fuse_attention(const Node& node, Rewriter& rewriter);
/// A Shape of keys whose heads are repeated reads them before that, so that nothing has to repeat them.
bool measure_before_repeating(const Node& node, Rewriter& rewriter);
/// A rotary embedding as PyTorch spells it, with its `rotate_half`, becomes one step.
bool fuse_rotation(const Node& node, Rewriter& rewriter);
/// A convolution with very few filters for each input stays as it is, since its kernel runs along the pixels.
bool keep_channels_first(const Node& node, Rewriter& rewriter);
/// Convolution and pooling go channels-last, between two Transposes.
bool use_channels_last(const Node& node, Rewriter& rewriter);
/// A Transpose back to channels-first moves past the next operator, until it meets its inverse.
bool sink_transpose(const Node& node, Rewriter& rewriter);
/// A channel shuffle (Reshape, Transpose, Reshape) of channels-last data becomes an Interleave.
bool lower_channel_shuffle(const Node& node, Rewriter& rewriter);
/// An Interleave absorbs the Concat before it, and the Slice or Split after it.
bool fuse_channel_shuffle(const Node& node, Rewriter& rewriter);
/// A convolution of an input with few channels absorbs the Transpose before it.
bool read_channels_first(const Node& node, Rewriter& rewriter);

/// A float Gemm, or a MatMul by a constant matrix, becomes a PackedMatMul.
bool pack_matmul(const Node& node, Rewriter& rewriter);
/// A MatMulNBits becomes a BlockMatMul.
bool pack_matmul_nbits(const Node& node, Rewriter& rewriter);
/// A Mul by one factor for each image and channel joins the 1x1 convolution after it.
bool fuse_gate(const Node& node, Rewriter& rewriter);
/// A bias, a residual or an activation joins the convolution or product before it.
bool fuse_epilogue(const Node& node, Rewriter& rewriter);
/// Element-wise operators on floats join those before them in an ElementwiseChain.
bool chain_elementwise(const Node& node, Rewriter& rewriter);

}  // namespace tercel
