#pragma once

#include <optional>
#include <vector>

#include "ops/node_context.h"

namespace tercel {

/// How stored numbers stand for real ones: real = (stored - zero point) * scale.
struct Quantization {
  /// Of the stored numbers.
  DataType type = DataType::Undefined;
  /// The axis along which the scales vary, from 0 up. Absent if one scale serves the whole tensor.
  std::optional<int64_t> axis;
  /// How many positions along `axis` share a scale, where scales vary along the other axes too. Otherwise 0.
  int64_t block = 0;
  /// As many of one as of the other, in row-major order. Both are empty if either is computed in a run.
  std::vector<float> scales;
  std::vector<int32_t> zero_points;

  bool is_constant() const { return !scales.empty(); }
  bool operator==(const Quantization&) const = default;
};

/// What a QuantizeLinear writes or a DequantizeLinear reads, once inference has checked the node. Nothing for
/// another node, if only a run will show whether there is one scale or many, or for a zero point that is not
/// a whole number.
std::optional<Quantization> quantization_of(const NodeContext& node);

}  // namespace tercel
