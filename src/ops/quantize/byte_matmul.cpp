#include "ops/quantize/byte_matmul.h"

#include <algorithm>

#include "base/work.h"
#include "kernels/binary.h"
#include "kernels/int8/elementwise.h"
#include "kernels/target.h"
#include "ops/common/conversion.h"
#include "ops/common/packed_matrix.h"
#include "ops/linear/matmul_shape.h"

namespace tercel {
namespace {

constexpr size_t kLeftZeroPoint = 2;
constexpr size_t kRightZeroPoint = 3;

template <class T>
T* zeros_by_column(RunContext& context, int64_t columns) {
  const std::span<T> values = context.scratch<T>(columns + kernels::kChannelSlack);
  std::ranges::fill(values, 0);
  return values.data();
}

/// An unsigned copy of input 0, which the kernel may read past.
const uint8_t* unsigned_left_side(RunContext& context, int64_t overrun) {
  const int64_t size = context.input(0).size();
  uint8_t* copy = context.scratch<uint8_t>(size + overrun).data();
  std::copy_n(context.bytes(0), size, copy);
  if (context.input(0).type() == DataType::Int8) kernels::look_up(kernels::kSignFlip, copy, copy, size);
  return copy;
}

/// Null if all are 0.
const int32_t* signed_right_zero_points(RunContext& context, int64_t columns) {
  int32_t* result = zeros_by_column<int32_t>(context, columns);
  if (context.has_input(kRightZeroPoint)) {
    const std::span<const int32_t> given = context.read<int32_t>(kRightZeroPoint);
    for (int64_t i = 0; i < columns; ++i) result[i] = given[given.size() == 1 ? 0 : i];
  }
  for (int64_t i = 0; i < columns && context.input(1).type() == DataType::UInt8; ++i) result[i] -= 128;
  return std::count(result, result + columns, 0) == columns ? nullptr : result;
}

void multiply_byte_matrices(RunContext& context, const MatMulBatch& batch) {
  const kernels::GemmKernel& kernel = kernels::gemm_kernel(kernels::WeightFormat::Int8);
  const uint8_t* a = unsigned_left_side(context, kernel.panel.depth_group);
  const float* unused = zeros_by_column<float>(context, batch.columns);
  const kernels::Requantization sums{.bias = zeros_by_column<int32_t>(context, batch.columns),
                                     .scales = unused,
                                     .weight_zero_points = signed_right_zero_points(context, batch.columns)};
  const int32_t zero_point =
      context.read_scalar<int32_t>(kLeftZeroPoint) + (context.input(0).type() == DataType::Int8 ? 128 : 0);
  kernels::MatrixSource source = matrix_in_rows(nullptr, batch.depth, batch.columns, false);
  source.is_unsigned = context.input(1).type() == DataType::UInt8;
  std::byte* packed = context.scratch<std::byte>(kernel.packed_bytes(source)).data();
  int32_t* y = context.write<int32_t>(0).data();
  for (int64_t i = 0; i < batch.count(); ++i) {
    context.count_work(work_of(batch.rows, batch.depth, batch.columns));
    if (const void* matrix = context.bytes(1) + batch.b_offset(i); matrix != source.data) {
      source.data = matrix;
      kernel.pack(source, kernel.panel, packed);
    }
    parallel_gemm(
        {.a = {a + batch.a_offset(i), batch.rows, batch.depth, batch.depth},
         .packed_b = packed,
         .columns = batch.columns,
         .c = y + i * batch.rows * batch.columns,
         .c_stride = batch.columns,
         .epilogue = {.bias = unused, .integers = {.constants = &sums, .input = {.zero_point = zero_point}}},
         .format = kernels::WeightFormat::Int8},
        context.pool());
  }
}

/// Without a dot product of bytes, packing them for exact sums costs more than a short product of floats,
/// which is exact too.
bool suits_floats(const MatMulBatch& batch) {
  const CpuFeatures& features = current_cpu_features();
  return batch.depth * 255 * 255 <= 1 << 24 && !features.avx_vnni && !features.avx512_vnni &&
         !features.dotprod;
}

void multiply_as_floats(RunContext& context, const MatMulBatch& batch) {
  const auto centred = [&](size_t input, size_t zero_point, std::span<float> y) {
    convert_with_kernels(context.input(input).type(), context.bytes(input), DataType::Float32, y.data(),
                         std::ssize(y));
    if (!context.has_input(zero_point)) return;
    const std::span<const float> zeros = context.read<float>(zero_point);
    const int64_t columns = zeros.size() == 1 ? std::ssize(y) : std::ssize(zeros);
    kernels::combine(kernels::Binary::Sub,
                     {.inputs = {{{0, columns, 1}, {0, 0, zeros.size() == 1 ? 0 : 1}}},
                      .rows = std::ssize(y) / columns,
                      .columns = columns},
                     y.data(), zeros.data(), y.data());
  };
  const std::span<float> a = context.scratch<float>(context.input(0).size());
  const std::span<float> b = context.scratch<float>(context.input(1).size());
  centred(0, kLeftZeroPoint, a);
  centred(1, kRightZeroPoint, b);
  kernels::MatrixSource source = matrix_in_rows(nullptr, batch.depth, batch.columns, false);
  float* packed = context.scratch<float>(kernels::packed_floats(source)).data();
  const std::span<float> sums = context.scratch<float>(batch.rows * batch.columns);
  int32_t* y = context.write<int32_t>(0).data();
  for (int64_t i = 0; i < batch.count(); ++i) {
    context.count_work(work_of(batch.rows, batch.depth, batch.columns));
    source.data = &b[batch.b_offset(i)];
    kernels::pack_matrix(source, packed);
    parallel_gemm({{&a[batch.a_offset(i)], batch.rows, batch.depth, batch.depth},
                   packed,
                   batch.columns,
                   sums.data(),
                   batch.columns},
                  context.pool());
    convert_with_kernels(DataType::Float32, sums.data(), DataType::Int32, y + i * std::ssize(sums),
                         std::ssize(sums));
  }
}

}  // namespace

Task byte_matmul_task(const InferContext& context) {
  const MatMulBatch batch(context.sizes(0), context.sizes(1));
  const auto is_single = [&](size_t i) {
    return !context.has_input(i) || element_count(context.sizes(i)) == 1;
  };
  if (batch.depth == 0 || !is_single(kLeftZeroPoint) ||
      (!is_single(kRightZeroPoint) && context.rank(kRightZeroPoint) != 1))
    return {};
  if (suits_floats(batch)) return Task("gemm", [batch](RunContext& run) { multiply_as_floats(run, batch); });
  return Task("int8", [batch](RunContext& run) { multiply_byte_matrices(run, batch); });
}

}  // namespace tercel
