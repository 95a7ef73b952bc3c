// Questions that the rules for 8-bit tensors ask.
#pragma once

#include <optional>
#include <string>

#include "kernels/activation.h"
#include "kernels/int8/requantization.h"
#include "optimize/narrow.h"

namespace tercel {

inline bool is_byte_type(DataType type) { return type == DataType::UInt8 || type == DataType::Int8; }

/// Like `quantization_of`, but only for a node of this type that converts between float32 and 8-bit integers.
std::optional<Quantization> byte_quantization(const Node* node, std::string_view op_type,
                                              const Rewriter& rewriter);

/// The same, and only with one constant, positive scale. The zero point is that of the bytes made unsigned.
std::optional<kernels::ByteScale> byte_scale(const Node* node, std::string_view op_type,
                                             const Rewriter& rewriter);

/// What a QuantizeLinear with this scale gives after `clamp`, which is a Clamp or the Identity.
kernels::ByteOutput byte_output(const kernels::ByteScale& scale, const kernels::Activation& clamp = {});

/// A value before its Relu or Clip, if it has one that nothing else reads, and otherwise the value itself.
struct Unclamped {
  const std::string& name;
  kernels::Activation clamp;
};
Unclamped unclamped(const std::string& name, const Rewriter& rewriter);

/// The element of `type` that stands for this unsigned byte.
std::string add_byte_constant(int32_t byte, DataType type, Rewriter& rewriter);

/// A QuantizeLinear to unsigned bytes, or a DequantizeLinear of them.
Node byte_conversion(std::string op_type, const std::string& input, std::string output,
                     const kernels::ByteScale& scale, Rewriter& rewriter);

/// `name` itself if it is unsigned, and otherwise its bytes plus 128.
std::string add_unsigned(const std::string& name, Rewriter& rewriter);
/// Adds `node`, whose outputs are now unsigned. Each that was signed is made so again after it.
void add_with_unsigned_outputs(Node node, Rewriter& rewriter);

}  // namespace tercel
