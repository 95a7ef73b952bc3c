// MatMulInteger and QLinearMatMul. The plain way takes sums in doubles, which hold them exactly.

#include <algorithm>

#include "ops/common/broadcast.h"
#include "ops/linear/matmul_shape.h"
#include "ops/quantize/byte_matmul.h"
#include "ops/quantize/quantized_type.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// A factor of the product. Its scale and zero point hold for a line: a row of A, or a column of B.
struct QuantizedFactor {
  size_t input;
  size_t zero_point;
  bool is_left;

  size_t scale() const { return input + 1; }
  size_t depth_axis(size_t rank) const { return rank - (is_left || rank == 1 ? 1 : 2); }

  /// A vector is one value for each line. Anything else must broadcast to the lines.
  void check_parameter(const InferContext& context, size_t parameter, std::string_view role) const {
    if (!context.has_input(parameter)) return;
    Dims lines = context.shape(input);
    lines[depth_axis(lines.size())] = 1;
    if (is_left && context.rank(parameter) == 1 && lines.size() > 1) lines.pop_back();
    require_broadcasts_to(context, parameter, lines, role);
  }

  /// The factor's shape with a depth of 1.
  SmallInts line_shape(const RunContext& context) const {
    SmallInts shape = context.input(input).shape();
    shape[depth_axis(shape.size())] = 1;
    return shape;
  }

  /// A parameter's value for every line, or zeros if it is left out.
  std::span<const double> by_line(RunContext& context, size_t parameter) const {
    SmallInts lines = line_shape(context);
    const std::span<double> result = context.scratch<double>(element_count(lines));
    std::fill(result.begin(), result.end(), 0);
    if (!context.has_input(parameter)) return result;
    if (is_left && context.input(parameter).rank() == 1 && lines.size() > 1) lines.pop_back();
    const std::span<const double> values = context.read<double>(parameter);
    const SmallInts strides = broadcast_strides(context.input(parameter).shape(), lines);
    SmallInts index(lines.size());
    for (double& value : result) {
      value = values[offset_at(index, strides)];
      next_index(index, lines);
    }
    return result;
  }

  /// The elements less their zero points.
  std::span<const double> centred(RunContext& context) const {
    const Tensor& tensor = context.input(input);
    const std::span<double> values = context.scratch<double>(tensor.size());
    convert_elements(tensor.type(), tensor.data(), DataType::Float64, values.data(), tensor.size());
    const std::span<const double> zeros = by_line(context, zero_point);
    const auto [outer, depth, inner] =
        split_at_axis(tensor.shape(), static_cast<int64_t>(depth_axis(tensor.shape().size())));
    for (int64_t row = 0; row < outer * depth; ++row) {
      const double* row_zeros = zeros.data() + row / depth * inner;
      for (int64_t i = 0; i < inner; ++i) values[row * inner + i] -= row_zeros[i];
    }
    return values;
  }
};

class QuantizedProduct : public Operator {
 public:
  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, matmul_shape(context.shape(a_.input), context.shape(b_.input)));
    a_.check_parameter(context, a_.zero_point, "the zero point of A");
    b_.check_parameter(context, b_.zero_point, "the zero point of B");
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(context.output(0).shape.value_or(Dims())) * context.shape(0).back();
  }

 protected:
  QuantizedProduct(QuantizedFactor a, QuantizedFactor b) : a_(a), b_(b) {}

  /// Sets output 0 to the product of the centred factors, and returns it for further work.
  std::span<double> multiply(RunContext& context) const {
    const MatMulBatch batch(context.input(a_.input).shape(), context.input(b_.input).shape());
    const double* a = a_.centred(context).data();
    const double* b = b_.centred(context).data();
    const std::span<double> y = context.write<double>(0);
    batch.multiply(a, b, y.data(), context.pool());
    return y;
  }

  QuantizedFactor a_;
  QuantizedFactor b_;
};

class MatMulInteger final : public QuantizedProduct {
 public:
  MatMulInteger() : QuantizedProduct({0, 2, true}, {1, 3, false}) {}

  void infer_types(InferContext& context) const override {
    for (const QuantizedFactor& factor : {a_, b_}) {
      context.require_type(factor.input, {DataType::UInt8, DataType::Int8});
      context.require_same_type(factor.input, factor.zero_point);
    }
    context.set_type(0, DataType::Int32);
  }

  void run(RunContext& context) const override { multiply(context); }

  Task prepare(const InferContext& context) const override { return byte_matmul_task(context); }
};

class QLinearMatMul final : public QuantizedProduct {
 public:
  QLinearMatMul() : QuantizedProduct({0, 2, true}, {3, 5, false}) {}

  void infer_types(InferContext& context) const override {
    using enum DataType;
    for (const size_t i : {a_.input, b_.input, kZeroPoint})
      context.require_type(i, {UInt8, Int8, Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ});
    context.require_type(kScale, {Float32, Float16, BFloat16});
    for (const QuantizedFactor& factor : {a_, b_}) {
      context.require_same_type(factor.input, factor.zero_point);
      context.require_same_type(factor.scale(), kScale);
    }
    context.set_type(0, context.type(kZeroPoint));
  }

  void infer_shapes(InferContext& context) const override {
    QuantizedProduct::infer_shapes(context);
    a_.check_parameter(context, a_.scale(), "the scale of A");
    b_.check_parameter(context, b_.scale(), "the scale of B");
    context.require_scalar(kScale, "the output's scale");
    context.require_scalar(kZeroPoint, "the output's zero point");
  }

  void run(RunContext& context) const override {
    double* y = multiply(context).data();
    const MatMulBatch lines(a_.line_shape(context), b_.line_shape(context));
    const std::span<const double> a_scales = a_.by_line(context, a_.scale());
    const std::span<const double> b_scales = b_.by_line(context, b_.scale());
    const auto scale = context.read_scalar<float>(kScale);
    const auto zero_point = context.read_scalar<double>(kZeroPoint);
    const Quantizer quantizer(context.output(0).type());
    for (int64_t row = 0; row < lines.count() * lines.rows; ++row) {
      const double a_scale = a_scales[lines.a_offset(row / lines.rows) + row % lines.rows];
      for (const double b_scale : b_scales.subspan(lines.b_offset(row / lines.rows), lines.columns)) {
        const float multiplier = static_cast<float>(a_scale * b_scale) / scale;
        *y = quantizer.shift(static_cast<float>(*y) * multiplier, zero_point);
        ++y;
      }
    }
  }

 private:
  static constexpr size_t kScale = 6;
  static constexpr size_t kZeroPoint = 7;
};

}  // namespace

void register_quantized_matmul(OpRegistry& registry) {
  registry.add<MatMulInteger>("MatMulInteger", {.since = 10, .inputs = {2, 4}});
  registry.add<QLinearMatMul>("QLinearMatMul", {.since = 10, .inputs = {8}});
}

}  // namespace tercel
