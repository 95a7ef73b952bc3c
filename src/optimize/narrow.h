// Narrow types between the passes: what stays narrow, and the one form of a quantised product.
#pragma once

#include <optional>
#include <string>

#include "ops/quantize/quantization.h"
#include "optimize/rewriter.h"

namespace tercel {

inline constexpr int64_t kLargestByteProduct = 255 * 255;
/// The most products of bytes whose sum is sure to fit 32 bits.
inline constexpr int64_t kDeepestByteSum = INT32_MAX / kLargestByteProduct;

/// True if folding the node would store weights in a wider type than the model does.
bool widens_weights(const Node& node, const Analysis& analysis);

/// True for ConvInteger, MatMulInteger, QLinearConv and QLinearMatMul.
bool is_integer_product(const Node& node);

/// The description of a QuantizeLinear or DequantizeLinear. It takes null, as from a search for a producer.
std::optional<Quantization> quantization_of(const Node* node, const Rewriter& rewriter);

/// For a Conv, Gemm, MatMul or ConvTranspose of one group: the axis of a weight matrix or filter bank that
/// runs over the channels of the result.
std::optional<int64_t> weights_channel_axis(const Node& node);

/// Finds the integer operators that the model writes in QDQ form. Their products are noted in
/// `Analysis::integer_sums`, and round as QLinearConv does. It does the work of `canonicalize_quantization`
/// too.
void note_integer_operators(Analysis& analysis);

/// For the plain path, so that it rounds alike: each such product becomes ConvInteger or MatMulInteger.
void write_integer_operators(Analysis& analysis);

/// The stage of lowering that makes steps of whatever has a narrow kernel.
void lower_narrow_types(Analysis& analysis);

/// The first stage of `simplify`. Each product of integers that is then scaled becomes a Conv, MatMul or Gemm
/// of DequantizeLinear nodes, and is noted in `Analysis::integer_sums`.
void canonicalize_quantization(Analysis& analysis);

/// The stage of lowering that ends narrow types, for all that no rule has taken in. Noted products go back to
/// exact sums, and weights are folded into floats.
void widen(Analysis& analysis);

}  // namespace tercel
