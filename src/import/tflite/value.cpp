#include "import/tflite/value.h"

#include <algorithm>
#include <cmath>

#include "graph/model_limits.h"
#include "graph/state.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

GraphValue laid_out(const TfliteValue& value, GraphBuilder& graph, std::string_view role, const Ints& order) {
  require(!value.variable, "a variable's handle stands where a tensor belongs");
  if (!value.imaginary.name.empty()) unsupported("a complex tensor is not supported here");
  if (order.empty() || value.rank() == 0)
    return value.constant ? graph.constant(role, *value.constant) : value.stored;
  const int64_t new_axes = std::ssize(order) - value.rank();
  require(new_axes >= 0, "its {} has the shape {}, but may have at most {} axes", role,
          list_text(value.shape()), order.size());
  if (!value.constant) return graph.arranged(graph.unsqueeze(value.stored, axis_range(0, new_axes)), order);
  Shape shape = value.constant->shape();
  shape.insert(shape.begin(), new_axes, 1);
  const Tensor widened = value.constant->reshape(shape);
  GraphValue result =
      graph.constant(role, std::ranges::is_sorted(order) ? widened : permuted(widened, order));
  result.shape = to_dims(shape);
  result.order = order;
  return result;
}

}  // namespace

GraphValue TfliteValue::as_stored(GraphBuilder& graph, std::string_view role, const Ints& order) const {
  return is_widened ? as_real(graph, role, order) : laid_out(*this, graph, role, order);
}

GraphValue TfliteValue::as_real(GraphBuilder& graph, std::string_view role, const Ints& order) const {
  const GraphValue x = laid_out(*this, graph, role, order);
  if (!quantization) return is_widened ? graph.cast(x, DataType::Float32) : x;
  if (x.type == DataType::Int64) {
    require(constant.has_value(), "a quantised int64 tensor must be constant");
    return TfliteValue{.constant = real_contents()}.as_real(graph, role, order);
  }
  Quantization how = *quantization;
  if (how.axis) *how.axis += x.rank() - rank();
  return dequantized(graph, x, how);
}

Tensor TfliteValue::real_contents() const {
  if (!constant) unsupported("its weights must be constant");
  if (!quantization) return constant->cast(DataType::Float32);
  Tensor reals = constant->cast(DataType::Float64);
  const int64_t inner = quantization->axis ? split_at_axis(reals.shape(), *quantization->axis).inner : 1;
  const std::span<double> numbers = reals.mutable_values<double>();
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t channel = i / inner % quantization->scales.size();
    numbers[i] = (numbers[i] - quantization->zero_points[channel]) * quantization->scales[channel];
  }
  return reals.cast(DataType::Float32);
}

void require_usable_type(const TfliteTensor& tensor) {
  check_rank_limit(tensor.shape.size());
  if (tensor.type == DataType::String) unsupported("tensors of strings are not supported");
  if (tensor.type == DataType::Undefined)
    unsupported("tensors of resources, variants or float8 are not supported");
}

std::optional<Quantization> quantization_of(const TfliteTensor& tensor) {
  if (tensor.has_quantization_details) {
    unsupported("tensor '{}' is quantised in blocks or in a custom way; quantise it by tensor or by channel",
                tensor.name);
  }
  // Old converters wrote a scale of 0 for a tensor that has none.
  if (!is_integer(tensor.type) || tensor.scales.empty() || tensor.scales == std::vector{0.0F})
    return std::nullopt;
  const bool is_signed = type_class(tensor.type) == TypeClass::Signed;
  const int bits = std::clamp(bit_width(tensor.type), 8, 32);
  Quantization how{.type = bit_width(tensor.type) >= 8 ? tensor.type
                           : is_signed                 ? DataType::Int8
                                                       : DataType::UInt8,
                   .scales = tensor.scales};
  const size_t count = tensor.scales.size();
  require(tensor.zero_points.size() <= 1 || tensor.zero_points.size() == count,
          "tensor '{}' has {} scales, but {} zero points", tensor.name, count, tensor.zero_points.size());
  const int64_t lowest = is_signed ? -(int64_t{1} << (bits - 1)) : 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t zero = tensor.zero_points.empty() ? 0 : tensor.zero_points[i % tensor.zero_points.size()];
    require(std::isfinite(how.scales[i]) && how.scales[i] >= 0 && zero >= lowest &&
                zero < lowest + (int64_t{1} << bits) && (bits < 32 || zero == 0),
            "tensor '{}' of {} has the scale {} and the zero point {}", tensor.name, tensor.type,
            how.scales[i], zero);
    how.zero_points.push_back(static_cast<int32_t>(zero));
  }
  if (count == 1) return how;
  // Some files give a bias the axis of its weights.
  how.axis = tensor.shape.size() == 1 ? 0 : tensor.quantized_axis;
  require(*how.axis >= 0 && *how.axis < std::ssize(tensor.shape) &&
              std::cmp_equal(tensor.shape[*how.axis], count),
          "tensor '{}' of shape {} has {} scales along axis {}", tensor.name,
          list_text(IntSpan(tensor.shape)), count, *how.axis);
  return how;
}

Tensor real_zeros(const TfliteTensor& tensor, const Shape& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 26;
  require_usable_type(tensor);
  if (element_count(shape) > kMostElements)
    unsupported("tensor '{}' has more than {} elements, the limit for state", tensor.name, kMostElements);
  const std::optional<Quantization> how = quantization_of(tensor);
  const Tensor zero = scalar_tensor(how ? how->zero_points.front() : 0).cast(tensor.type);
  return repeated_to(zero.reshape(Shape(shape.size(), 1)), shape);
}

}  // namespace tercel
