// The kernels take unsigned bytes, so signed ones are flipped by 128 wherever they are made or read. Most
// flips then meet and cancel. Data that is only moved stays 8-bit.

#include <algorithm>

#include "ops/registry.h"
#include "optimize/integer/bytes.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/byte_steps.h"
#include "tensor/access.h"

namespace tercel {
namespace {

constexpr size_t kPadValue = 2;

bool is_constant_pad(const Node& node) {
  return is_op(node, "Pad") && string_of(node, "mode", "constant") == "constant";
}

/// The maximum of a window that lies wholly in the padding is minus infinity, which no byte stands for.
bool always_meets_input(const Node& pool) {
  const std::vector<int64_t> kernel = ints_of(pool, "kernel_shape");
  const std::vector<int64_t> pads = ints_of(pool, "pads");
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return std::ranges::all_of(ints_of(pool, "dilations"), [](int64_t dilation) { return dilation == 1; });
}

/// True if each element of the result is one of the data's, or a Pad's constant, whatever their scale.
bool only_picks(const Node& node) {
  if (is_op(node, "MaxPool")) return node.outputs.size() == 1 && always_meets_input(node);
  if (is_op(node, "Resize")) {
    return string_of(node, "mode", "nearest") == "nearest" &&
           string_of(node, "coordinate_transformation_mode", "") != "tf_crop_and_resize";
  }
  return is_op(node, "Pad") ? node.opset >= 11 : traits_of(node).moves_data;
}

/// 0 if it is left out, and nothing if only a run will tell.
std::optional<double> pad_value(const Node& node, const Rewriter& rewriter) {
  return input_name(node, kPadValue).empty()
             ? 0
             : scalar_beside(node.inputs[kPadValue], node.inputs[0], rewriter);
}

void set_pad_value(Node& pad, int32_t byte, Rewriter& rewriter) {
  pad.inputs.resize(std::max(pad.inputs.size(), kPadValue + 1));
  pad.inputs[kPadValue] = is_constant_pad(pad) ? add_byte_constant(byte, DataType::UInt8, rewriter) : "";
}

/// move(DequantizeLinear(x)) becomes DequantizeLinear(move(x)).
bool move_before_dequantizing(const Node& node, Rewriter& rewriter) {
  const Node* source = rewriter.producer(node.inputs[0]);
  const std::optional<kernels::ByteScale> scale = byte_scale(source, "DequantizeLinear", rewriter);
  if (!scale || is_op(node, "Concat") || rewriter.info(source->inputs[0]).type != DataType::UInt8 ||
      rewriter.constant(source->inputs[0]) || (is_constant_pad(node) && pad_value(node, rewriter) != 0.0)) {
    return false;
  }
  Node moved = node;
  moved.inputs[0] = source->inputs[0];
  if (is_op(node, "Pad")) set_pad_value(moved, scale->zero_point, rewriter);
  std::vector<Node> conversions;
  for (std::string& output : moved.outputs) {
    if (output.empty()) continue;
    const std::string real = std::exchange(output, rewriter.fresh(output));
    conversions.push_back(byte_conversion("DequantizeLinear", output, real, *scale, rewriter));
  }
  rewriter.add_absorbing(std::move(moved));
  for (Node& conversion : conversions) rewriter.add(std::move(conversion));
  return true;
}

bool move_as_unsigned(const Node& node, Rewriter& rewriter) {
  const auto data = std::span(node.inputs).first(is_op(node, "Concat") ? node.inputs.size() : 1);
  const auto was_unsigned = [&](const std::string& name) {
    const Node* source = rewriter.producer(name);
    return spec_of<TableSpec>(source) && rewriter.info(source->inputs[0]).type == DataType::UInt8;
  };
  const std::optional<double> value = is_constant_pad(node) ? pad_value(node, rewriter) : 0;
  if (!value || (!is_op(node, "MaxPool") && std::ranges::none_of(data, was_unsigned))) return false;
  Node moved = node;
  for (size_t i = 0; i < data.size(); ++i) moved.inputs[i] = add_unsigned(data[i], rewriter);
  if (is_op(node, "Pad")) set_pad_value(moved, static_cast<int32_t>(*value) + 128, rewriter);
  add_with_unsigned_outputs(std::move(moved), rewriter);
  return true;
}

/// Each part of a Concat is quantised on its own, which for a part that was bytes is a table, or nothing.
bool quantize_parts(const Node& node, Rewriter& rewriter) {
  const Node* concat = rewriter.sole_producer(node.inputs[0], "Concat");
  const auto was_bytes = [&](const std::string& name) {
    return rewriter.producer(name, "DequantizeLinear") != nullptr;
  };
  if (!concat || std::ranges::none_of(concat->inputs, was_bytes)) return false;
  Node joined = *concat;
  for (std::string& part : joined.inputs) {
    Node quantize = node;
    quantize.inputs[0] = part;
    part = quantize.outputs[0] = rewriter.fresh(part);
    rewriter.add(std::move(quantize));
  }
  rewriter.add_fused(std::move(joined));
  return true;
}

}  // namespace

bool use_unsigned_bytes(const Node& node, Rewriter& rewriter) {
  if (input_name(node, 0).empty() || rewriter.constant(node.inputs[0])) return false;
  const bool reads_signed = rewriter.info(node.inputs[0]).type == DataType::Int8;
  if (only_picks(node))
    return reads_signed ? move_as_unsigned(node, rewriter) : move_before_dequantizing(node, rewriter);
  if (const auto scale = reads_signed ? byte_scale(&node, "DequantizeLinear", rewriter) : std::nullopt) {
    rewriter.add(byte_conversion(node.op_type, add_unsigned(node.inputs[0], rewriter), node.outputs[0],
                                 *scale, rewriter));
    return true;
  }
  const std::optional<kernels::ByteScale> scale = byte_scale(&node, "QuantizeLinear", rewriter);
  if (!scale) return false;
  if (rewriter.info(node.outputs[0]).type == DataType::UInt8) return quantize_parts(node, rewriter);
  add_with_unsigned_outputs(byte_conversion(node.op_type, node.inputs[0], node.outputs[0], *scale, rewriter),
                            rewriter);
  return true;
}

bool absorb_sign_flip(const Node& node, Rewriter& rewriter) {
  const auto is_flip = [&](const Node* step, DataType result) {
    const auto* spec = spec_of<TableSpec>(step);
    return spec && *spec == TableSpec{kernels::kSignFlip, result} &&
           rewriter.info(step->inputs[0]).type != result;
  };
  const Node* before = node.inputs.empty() ? nullptr : rewriter.sole_producer(node.inputs[0]);
  const bool quantizes = is_flip(&node, DataType::Int8);
  if (!before || (!quantizes && !is_flip(before, DataType::UInt8))) return false;
  const char* op_type = quantizes ? "QuantizeLinear" : "DequantizeLinear";
  const Node& conversion = quantizes ? *before : node;
  const std::optional<kernels::ByteScale> scale = byte_scale(&conversion, op_type, rewriter);
  if (!scale) return false;
  const std::string zero_point = add_byte_constant(scale->zero_point, DataType::Int8, rewriter);
  rewriter.add_absorbing(
      make_node(op_type, {before->inputs[0], rewriter.add_constant(scalar_tensor(scale->scale)), zero_point},
                node.outputs[0]));
  return true;
}

}  // namespace tercel
