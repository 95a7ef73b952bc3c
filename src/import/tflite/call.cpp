#include "import/tflite/call.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

enum class FusedActivation { None, Relu, ReluN1To1, Relu6, Tanh };

/// True if no stored number of this kind stands for one outside the bounds.
bool clamps_anyway(const std::optional<Quantization>& how, double low, double high) {
  if (!how || how->axis || bit_width(how->type) != 8) return false;
  const double lowest = (how->type == DataType::Int8 ? -128 : 0) - how->zero_points.front();
  const double scale = how->scales.front();
  return low / scale < lowest + 0.49 && high / scale > lowest + 254.51;
}

}  // namespace

TfliteCall::TfliteCall(const TfliteOperator& called, const TfliteSubgraph& subgraph,
                       std::vector<std::optional<TfliteValue>> inputs, TfliteWalker& owner)
    : op(called),
      options(called.options),
      walker(owner),
      graph(owner.graph),
      subgraph_(subgraph),
      inputs_(std::move(inputs)),
      results_(called.outputs.size()) {}

const TfliteValue& TfliteCall::input(size_t i) const {
  require(has_input(i), "its input {} is missing", i);
  return *inputs_[i];
}

const TfliteTensor& TfliteCall::input_tensor(size_t i) const {
  require(has_input(i), "its input {} is missing", i);
  return subgraph_.tensors[op.inputs[i]];
}

const TfliteTensor& TfliteCall::output_tensor(size_t i) const {
  require(i < output_count(), "its output {} is missing", i);
  return subgraph_.tensors[op.outputs[i]];
}

GraphValue TfliteCall::stored(size_t i, const Ints& order) const {
  return input(i).as_stored(graph, fmt::format("input{}", i), order);
}

GraphValue TfliteCall::real(size_t i, const Ints& order) const {
  return input(i).as_real(graph, fmt::format("input{}", i), order);
}

GraphValue TfliteCall::real_permuted(size_t i, const Ints& permutation) const {
  require(input(i).rank() == std::ssize(permutation), "its input {} must have {} axes, but has the shape {}",
          i, permutation.size(), list_text(input(i).shape()));
  return permuted(real(i, permutation), permutation);
}

GraphValue TfliteCall::image(size_t i, int64_t rank) const {
  Ints axes = axis_range(0, rank);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return real_permuted(i, axes);
}

GraphValue channels_last_again(const GraphValue& image) {
  Ints axes = axis_range(0, image.rank());
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return permuted(image, axes);
}

Ints TfliteCall::common_order(const std::vector<size_t>& positions) const {
  int64_t rank = 0;
  for (const size_t i : positions) rank = std::max(rank, input(i).rank());
  for (const size_t i : positions) {
    const Ints& order = input(i).stored.order;
    if (std::ssize(order) == rank && !std::ranges::is_sorted(order)) return order;
  }
  return axis_range(0, rank);
}

GraphValue TfliteCall::stored_like_output(size_t i, const Ints& order) const {
  const std::optional<Quantization> wanted = quantization_of(output_tensor());
  return wanted && input(i).quantization && wanted != input(i).quantization ? to_stored(real(i, order))
                                                                            : stored(i, order);
}

GraphValue TfliteCall::sizes(size_t i) const {
  require(is_integer(input(i).type()), "its input {} must hold integers, but holds {}", i, input(i).type());
  if (const std::optional<Tensor>& constant = input(i).constant)
    return graph.constant(fmt::format("input{}", i), constant->cast(DataType::Int64));
  return graph.cast(graph.plain(stored(i)), DataType::Int64);
}

std::optional<Ints> TfliteCall::known_ints(size_t i) const {
  require(is_integer(input(i).type()), "its input {} must hold integers, but holds {}", i, input(i).type());
  const std::optional<Tensor> contents = input(i).constant ? input(i).constant : graph.contents_of(stored(i));
  if (!contents) return std::nullopt;
  Ints values = to_vector<int64_t>(*contents);
  // Sums and products of a few of them must not overflow.
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

Ints TfliteCall::constant_ints(size_t i, std::string_view role) const {
  std::optional<Ints> values = known_ints(i);
  if (!values) unsupported("its {} must be constant; convert the model with fixed input shapes", role);
  return std::move(*values);
}

int64_t TfliteCall::constant_int(size_t i, std::string_view role) const {
  const Ints values = constant_ints(i, role);
  require(values.size() == 1, "its {} must be one number, but is {}", role,
          counted(std::ssize(values), "number"));
  return values.front();
}

GraphValue TfliteCall::scalar_like(const GraphValue& like, double value, std::string_view role) const {
  return graph.constant(role, scalar_tensor(value).cast(like.type));
}

GraphValue apply_tflite_activation(const TfliteCall& call, int64_t activation, const GraphValue& y) {
  const auto clip = [&](double low, double high) {
    return call.graph.node("Clip", {y, call.scalar_like(y, low, "low"), call.scalar_like(y, high, "high")});
  };
  switch (static_cast<FusedActivation>(activation)) {
    case FusedActivation::None: return y;
    case FusedActivation::Relu: return call.graph.node("Relu", {y});
    case FusedActivation::ReluN1To1: return clip(-1, 1);
    case FusedActivation::Relu6: return clip(0, 6);
    case FusedActivation::Tanh: return call.graph.node("Tanh", {y});
    default: unsupported("the fused activation {} is not supported", activation);
  }
}

GraphValue TfliteCall::activated(const GraphValue& y) const {
  const int64_t activation = options.integer("activation");
  const auto is = [&](FusedActivation kind) { return activation == static_cast<int64_t>(kind); };
  const bool is_free =
      (is(FusedActivation::Relu) || is(FusedActivation::Relu6)) &&
      clamps_anyway(quantization_of(output_tensor()), 0, is(FusedActivation::Relu6) ? 6 : HUGE_VAL);
  return is_free ? y : apply_tflite_activation(*this, activation, y);
}

GraphValue TfliteCall::to_stored(const GraphValue& y, size_t i) const {
  const std::optional<Quantization> how = quantization_of(output_tensor(i));
  if (!how || !is_float(y.type)) return y;
  if (bit_width(how->type) > 16) unsupported("a quantised result of type {} is not supported", how->type);
  return quantized(graph, y, *how);
}

void TfliteCall::set_stored(const GraphValue& y, size_t i) {
  set_value({.stored = y, .quantization = quantization_of(output_tensor(i))}, i);
}

void TfliteCall::set_value(TfliteValue value, size_t i) {
  const DataType declared = output_tensor(i).type;
  const bool is_exempt = value.variable || value.constant || type_class(declared) == TypeClass::Complex;
  if (!is_exempt && value.type() != declared)
    unsupported("it gives {} from these inputs, but its output {} is {}", value.type(), i, declared);
  results_[i] = std::move(value);
}

std::vector<TfliteValue> TfliteCall::results() && {
  std::vector<TfliteValue> values;
  for (std::optional<TfliteValue>& result : results_) {
    require(result.has_value(), "it gives {}, but has {}", counted(std::ssize(values), "output"),
            results_.size());
    values.push_back(std::move(*result));
  }
  return values;
}

}  // namespace tercel
