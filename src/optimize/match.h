// Questions that several rewrites ask about the nodes before them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "optimize/rewriter.h"

namespace tercel {

/// True for a standard node of this type that broadcasts as NumPy does, which it did not before opset 7.
bool is_binary(const Node& node, std::string_view op_type);

/// True if the node's first output is a float32 tensor.
bool gives_floats(const Node& node, const Rewriter& rewriter);

inline bool is_half(DataType type) { return type == DataType::Float16 || type == DataType::BFloat16; }

/// The two orders of a commutative node's inputs.
struct Operands {
  const std::string& first;
  const std::string& second;
};
inline std::array<Operands, 2> either_order(const Node& node) {
  return {{{node.inputs[0], node.inputs[1]}, {node.inputs[1], node.inputs[0]}}};
}

/// The number in `name`, if that is a constant of one element whose rank would not widen `other`.
std::optional<double> scalar_beside(const std::string& name, const std::string& other,
                                    const Rewriter& rewriter);

/// If `name` is `x op number` (or, for Add and Mul, `number op x`) and nothing else uses it: `x`.
/// The number may differ from `expected` by the rounding to float32, or to the half type that it was
/// widened from.
const std::string* operand_with_scalar(const std::string& name, std::string_view op_type, double expected,
                                       const Rewriter& rewriter);
const std::string* operand_with_scalar(const Node& node, std::string_view op_type, double expected,
                                       const Rewriter& rewriter);

/// One float for each of `count` channels, if `name` is a constant that varies along no other axis of a
/// tensor of this rank, and does not widen it.
std::optional<std::vector<float>> per_channel(const std::string& name, int64_t rank, int64_t axis,
                                              int64_t count, const Rewriter& rewriter);

/// The integer in `name`, if that is a constant of one element.
std::optional<int64_t> only_integer(const std::string& name, const Rewriter& rewriter);

/// The size of the last axis, or 0 if it is not known.
int64_t last_size_of(const std::string& name, const Rewriter& rewriter);

/// True only if the two values have the same shape in every run.
bool same_shape(const std::string& a, const std::string& b, const Rewriter& rewriter);

/// A Transpose's permutation, with the default written out. Empty if that would need an unknown rank.
std::vector<int64_t> permutation_of(const Node& transpose, const Rewriter& rewriter);

/// A reduction's axes, from 0 up, or nothing unless they are constant and given.
std::optional<std::vector<int64_t>> reduced_axes(const Node& node, const Rewriter& rewriter);

}  // namespace tercel
