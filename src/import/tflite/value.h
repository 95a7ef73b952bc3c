#pragma once

#include "formats/tflite/model.h"
#include "import/builder/qdq.h"

namespace tercel {

/// What one of a subgraph's tensors has become.
struct TfliteValue {
  /// It has no name for a constant, which enters the graph only when a use shows the layout that it needs.
  GraphValue stored;
  std::optional<Tensor> constant;
  std::optional<Quantization> quantization;
  /// The file has a DEQUANTIZE after this constant. It counts as float32, but stays narrow in the graph.
  bool is_widened = false;
  /// Of a complex tensor, whose real part is `stored`.
  GraphValue imaginary;
  /// Of a resource.
  std::optional<std::string> variable;
  /// It comes from an operator that was refused.
  bool is_refused = false;

  int64_t rank() const { return constant ? constant->rank() : stored.rank(); }
  Dims shape() const { return constant ? to_dims(constant->shape()) : stored.shape; }
  DataType type() const { return is_widened ? DataType::Float32 : constant ? constant->type() : stored.type; }

  /// In its own type, or dequantised. With an `order`, it first gains leading axes to match, unless it is a
  /// scalar, and is then stored in that order. `role` names a constant.
  GraphValue as_stored(GraphBuilder& graph, std::string_view role = "value", const Ints& order = {}) const;
  GraphValue as_real(GraphBuilder& graph, std::string_view role = "value", const Ints& order = {}) const;
  /// The real numbers that a constant stands for, as float32.
  Tensor real_contents() const;
};

/// Throws `Unsupported` for a type that no operator here takes.
void require_usable_type(const TfliteTensor& tensor);
/// Nothing unless the tensor is quantised.
std::optional<Quantization> quantization_of(const TfliteTensor& tensor);
/// The stored value that stands for 0 throughout.
Tensor real_zeros(const TfliteTensor& tensor, const Shape& shape);

}  // namespace tercel
