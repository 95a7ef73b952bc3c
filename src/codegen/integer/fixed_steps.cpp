#include "codegen/integer/fixed_steps.h"

#include <bit>
#include <cmath>

#include "ops/common/broadcast.h"
#include "ops/math/broadcast_loop.h"

namespace tercel {

int64_t FixedWindow::source(int64_t pixel, int64_t tap) const {
  const int64_t row = down.source(pixel / across.output % down.output, tap / across.kernel);
  const int64_t column = across.source(pixel % across.output, tap % across.kernel);
  const int64_t image = pixel / across.output / down.output;
  return row < 0 || column < 0 ? -1 : ((image * down.input + row) * across.input + column) * channels;
}

std::array<int64_t, 2> FixedFilter::sum_range(int32_t input_zero_point) const {
  std::array<int64_t, 2> range{bias, bias};
  for (const int8_t stored : weights) {
    const int64_t weight = stored - zero_point;
    range[weight > 0 ? 0 : 1] -= weight * input_zero_point;
    range[weight > 0 ? 1 : 0] += weight * (255 - input_zero_point);
  }
  return range;
}

void FixedProductSpec::add_up(const uint8_t* x, int64_t pixel, std::span<int32_t> sums) const {
  const int64_t channels = window.channels / groups;
  const int64_t group_filters = std::ssize(filters) / groups;
  std::ranges::transform(filters, sums.begin(), &FixedFilter::bias);
  for (int64_t tap = 0; tap < window.taps(); ++tap) {
    const int64_t start = window.source(pixel, tap);
    for (int64_t i = 0; start >= 0 && i < std::ssize(filters); ++i) {
      const uint8_t* inputs = x + start + i / group_filters * channels;
      const int8_t* weights = filters[i].weights.data() + tap * channels;
      int32_t sum = 0;
      for (int64_t k = 0; k < channels; ++k)
        sum += (inputs[k] - input_zero_point) * (weights[k] - filters[i].zero_point);
      sums[i] += sum;
    }
  }
}

void FixedProductSpec::infer(InferContext& context) const {
  Shape shape = pixels;
  shape.push_back(std::ssize(filters));
  context.set_type(0, result);
  context.set_shape(0, to_dims(shape));
}

void FixedProductSpec::run(RunContext& context) const {
  const std::span<int32_t> sums = context.scratch<int32_t>(std::ssize(filters));
  void* const y = context.output(0).mutable_data();
  const float* residual = context.floats(1);
  for (int64_t pixel = 0, at = 0; pixel < window.output_pixels(); ++pixel) {
    context.count_work(static_cast<double>(depth() * std::ssize(filters)));
    add_up(context.bytes(0), pixel, sums);
    for (size_t i = 0; i < sums.size(); ++i, ++at) {
      if (result == DataType::UInt8) {
        static_cast<uint8_t*>(y)[at] = range.byte_of(filters[i].multiplier.times(sums[i]));
      } else if (result == DataType::Int32) {
        static_cast<int32_t*>(y)[at] = sums[i];
      } else {
        static_cast<float*>(y)[at] = static_cast<float>(sums[i]) * filters[i].scale + filters[i].real_bias +
                                     (residual ? residual[at] : 0);
      }
    }
  }
  if (result == DataType::Float32)
    kernels::activate(activation, context.output_floats(0), context.output_floats(0),
                      context.output(0).size());
}

uint8_t FixedAverage::of(int32_t sum, int32_t count) const {
  const int32_t by = by_count && count > 0 ? divisor * count : divisor;
  const int32_t scaled = multiplier.times(sum - count * input_zero_point);
  return range.byte_of((scaled < 0 ? scaled - by / 2 : scaled + by / 2) / by);
}

void FixedPoolSpec::infer(InferContext& context) const { context.set_shape(0, to_dims(shape)); }

void FixedPoolSpec::run(RunContext& context) const {
  const uint8_t* x = context.bytes(0);
  uint8_t* y = context.output_bytes(0);
  for (int64_t pixel = 0; pixel < window.output_pixels(); ++pixel) {
    context.count_work(static_cast<double>(window.taps() * window.channels));
    for (int64_t channel = 0; channel < window.channels; ++channel) {
      int32_t sum = 0;
      int32_t count = 0;
      uint8_t largest = 0;
      for (int64_t tap = 0; tap < window.taps(); ++tap) {
        const int64_t start = window.source(pixel, tap);
        if (start < 0) continue;
        sum += x[start + channel];
        largest = std::max(largest, x[start + channel]);
        ++count;
      }
      *y++ = average ? average->of(sum, count) : largest;
    }
  }
}

uint8_t FixedBinarySpec::of(uint8_t first, uint8_t second) const {
  const int32_t u = first - a.zero_point;
  const int32_t v = second - b.zero_point;
  const int32_t room = kind <= Kind::Subtract ? 1 << 20 : kind == Kind::SquaredDifference ? 1 << 7 : 1;
  const int32_t left = a.multiplier.times(u * room);
  const int32_t right = b.multiplier.times(v * room);
  switch (kind) {
    case Kind::Add: return range.byte_of(multiplier.times(left + right));
    case Kind::Subtract: return range.byte_of(multiplier.times(left - right));
    case Kind::Multiply: return range.byte_of(multiplier.times(u * v));
    case Kind::SquaredDifference: return range.byte_of(multiplier.times((left - right) * (left - right)));
    case Kind::PRelu: return range.byte_of(u < 0 ? multiplier.times(u * v) : left);
    case Kind::Maximum: return range.byte_of(std::max(left, right));
    default: return range.byte_of(std::min(left, right));
  }
}

void FixedBinarySpec::infer(InferContext& context) {
  context.set_shape(0, broadcast_shapes(context.shape(0), context.shape(1)));
}

void FixedBinarySpec::run(RunContext& context) const {
  binary_loop(context).transform(context.bytes(0), context.bytes(1), context.output_bytes(0),
                                 [&](uint8_t first, uint8_t second) { return of(first, second); });
}

void FixedSoftmaxSpec::infer(InferContext& context) { context.set_shape(0, context.shape(0)); }

void FixedSoftmaxSpec::run(RunContext& context) const {
  for (int64_t lane = 0; lane < outer * inner; ++lane) {
    const int64_t start = lane / inner * length * inner + lane % inner;
    const uint8_t* x = context.bytes(0) + start;
    uint8_t largest = 0;
    for (int64_t i = 0; i < length; ++i) largest = std::max(largest, x[i * inner]);
    const auto power = [&](int64_t i) {
      const int distance = largest - x[i * inner];
      return distance < std::ssize(exps) ? exps[distance] : 0;
    };
    uint32_t sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += shift_right(power(i), 12);
    const int zeros = std::countl_zero(sum);
    const int32_t share = fixed_reciprocal(static_cast<int32_t>(sum << zeros >> 1));
    for (int64_t i = 0; i < length; ++i) {
      context.output_bytes(0)[start + i * inner] =
          ByteRange().byte_of(shift_right(high_product(share, power(i)), 35 - zeros));
    }
  }
}

void FixedQuantizeSpec::infer(InferContext& context) const {
  context.set_type(0, result);
  context.set_shape(0, context.shape(0));
}

void FixedQuantizeSpec::run(RunContext& context) const {
  const auto [low, high] = integer_range(result);
  std::ranges::transform(
      context.read<float>(0), context.write<int32_t>(0).begin(), [&, least = low, most = high](float x) {
        const double steps = static_cast<double>(std::round(x / scale)) + zero_point;
        return std::isnan(steps) ? least : static_cast<int32_t>(std::clamp<double>(steps, least, most));
      });
}

std::array<int32_t, 2> integer_range(DataType type) {
  const int32_t count = 1 << bit_width(type);
  const int32_t low = type_class(type) == TypeClass::Signed ? -count / 2 : 0;
  return {low, low + count - 1};
}

}  // namespace tercel
