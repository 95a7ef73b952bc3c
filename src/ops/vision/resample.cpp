#include "ops/vision/resample.h"

#include <algorithm>
#include <array>

#include "kernels/long_sum.h"
#include "ops/common/block_mover.h"

namespace tercel {
namespace {

using ResizeAxes = std::span<const ResizeAxis>;

/// Overwrites the parts of `target` that a crop takes from outside the input.
void extrapolate(const ResizeMethod& method, ResizeAxes axes, IntSpan shape, DataType type, void* target) {
  if (method.coordinates != ResizeMethod::Coordinates::Crop) return;
  uint64_t value = 0;
  convert_elements(DataType::Float64, &method.extrapolation, type, &value, 1);
  for (int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    const auto [outer, length, inner] = split_at_axis(shape, axis);
    for (int64_t i = 0; i < length; ++i) {
      if (!is_extrapolated(method, axes[axis], i)) continue;
      for (int64_t o = 0; o < outer; ++o) {
        fill_elements(type, &value, skip_elements(type, target, (o * length + i) * inner), inner);
      }
    }
  }
}

/// For each element of the output along some axes, the distance in bytes to its source.
std::span<int64_t> nearest_offsets(RunContext& context, const ResizeMethod& method, ResizeAxes axes,
                                   int64_t stride) {
  int64_t count = 1;
  for (const ResizeAxis& axis : axes) count *= axis.output;
  const std::span<int64_t> offsets = context.scratch<int64_t>(count);
  offsets[0] = 0;
  int64_t filled = 1;
  for (size_t a = axes.size(); a-- > 0;) {
    // Sources rise with the position, so two equal ones settle all between them.
    const int64_t leap =
        method.coordinates == ResizeMethod::Coordinates::Crop ? 0 : axes[a].output / axes[a].input / 8;
    int64_t offset = 0;
    for (int64_t i = axes[a].output, known_from = i; i-- > 0;) {
      if (i < known_from) {
        const int64_t source = nearest_source(method, axes[a], i);
        offset = source * stride;
        known_from = i;
        for (int64_t far = leap; far > 0 && known_from == i; far /= 4) {
          if (far <= i && nearest_source(method, axes[a], i - far) == source) known_from = i - far;
        }
      }
      for (int64_t k = 0; k < filled; ++k) offsets[i * filled + k] = offsets[k] + offset;
    }
    filled *= axes[a].output;
    stride *= axes[a].input;
  }
  return offsets;
}

/// A row runs along `last`, the innermost axis that changes. The axes after it move as one block.
void resample_nearest(RunContext& context, const ResizeMethod& method, ResizeAxes axes, size_t last) {
  const Tensor& x = context.input(0);
  const DataType type = x.type();
  const int64_t block = split_at_axis(x.shape(), static_cast<int64_t>(last)).inner;
  const int64_t block_bytes = block * static_cast<int64_t>(element_size(type));
  const IntSpan rows = nearest_offsets(context, method, axes.first(last), axes[last].input * block_bytes);
  const IntSpan columns = nearest_offsets(context, method, axes.subspan(last, 1), block_bytes);
  const int64_t row_size = std::ssize(columns) * block;
  void* y = context.output(0).mutable_data();
  const auto fill_rows = [&](int64_t begin, int64_t end, int) {
    with_block_mover(type, block, [&](const auto& move) {
      for (int64_t row = begin; row < end; ++row) {
        std::byte* to = skip_elements(type, y, row * row_size);
        if (row > begin && rows[row] == rows[row - 1]) {
          copy_elements(type, skip_elements(type, to, -row_size), to, row_size);
          continue;
        }
        const std::byte* from = static_cast<const std::byte*>(x.data()) + rows[row];
        const int64_t step = block_bytes;
        for (const int64_t column : columns) {
          move(from + column, to);
          to += step;
        }
      }
    });
  };
  context.pool().parallel_for(std::ssize(rows), cost_of_moving(type, row_size), fill_rows);
  extrapolate(method, axes, context.output(0).shape(), type, y);
}

template <class T>
struct TapTable {
  int64_t taps;
  std::span<int64_t> offsets;
  std::span<T> weights;
  /// Many outputs in a row read the same inputs, and offsets never fall.
  bool has_runs;
};

template <class T>
TapTable<T> make_tap_table(RunContext& context, const ResizeMethod& method, const ResizeAxis& axis,
                           int64_t stride) {
  const int64_t count = resize_tap_count(method, axis);
  const int64_t size = checked_mul(count, axis.output);
  const TapTable<T> table{
      count, context.scratch<int64_t>(size), context.scratch<T>(size),
      axis.output / 16 >= axis.input && method.coordinates != ResizeMethod::Coordinates::Crop};
  const std::span<Tap> taps = context.scratch<Tap>(count);
  for (int64_t i = 0; i < axis.output; ++i) {
    find_resize_taps(method, axis, i, taps);
    for (int64_t k = 0; k < count; ++k) {
      table.offsets[i * count + k] = taps[k].offset * stride;
      table.weights[i * count + k] = static_cast<T>(taps[k].weight);
    }
  }
  return table;
}

/// Resizes one line of an axis whose pixels have `kInner` elements. Taps come in pairs.
template <int kInner, class From, class T>
void blend_pixels(const TapTable<T>& table, const From* from, T* to) {
  const int64_t* offset = table.offsets.data();
  const T* weight = table.weights.data();
  const int64_t* const end = offset + table.offsets.size();
  constexpr int64_t kRun = 8;
  while (kInner == 1 && table.taps == 2 && offset != end) {
    const T a = from[offset[0]];
    const T b = from[offset[1]];
    const bool is_run = table.has_runs && end - offset >= 2 * kRun && offset[0] == offset[2 * kRun - 2] &&
                        offset[1] == offset[2 * kRun - 1];
    if (is_run) {
      std::array<T, kRun> run;
      for (int64_t i = 0; i < kRun; ++i) run[i] = weight[2 * i] * a + weight[2 * i + 1] * b;
      std::ranges::copy(run, to);
    } else {
      *to = weight[0] * a + weight[1] * b;
    }
    const int64_t done = is_run ? kRun : 1;
    to += done;
    offset += 2 * done;
    weight += 2 * done;
  }
  for (; offset != end; to += kInner) {
    std::array<T, kInner> sums{};
    for (int64_t k = 0; k < table.taps; k += 2, offset += 2, weight += 2) {
#pragma GCC unroll 4
      for (int i = 0; i < kInner; ++i)
        sums[i] += weight[0] * from[offset[0] + i] + weight[1] * from[offset[1] + i];
    }
    std::ranges::copy(sums, to);
  }
}

/// Computes row `i` of an outer axis from whole rows of the input.
template <class From, class T>
void blend_rows(const TapTable<T>& table, int64_t i, const From* from, T* __restrict to, int64_t length) {
  // A fixed count is what compilers vectorise at every level of optimisation.
  constexpr int64_t kGroup = sizeof(From) == 1 ? 16 : 8;
  std::fill_n(to, length, T{0});
  for (int64_t k = i * table.taps; k < (i + 1) * table.taps; k += 2) {
    const From* a = from + table.offsets[k];
    const From* b = from + table.offsets[k + 1];
    const T a_weight = table.weights[k];
    const T b_weight = table.weights[k + 1];
    int64_t j = 0;
    for (; j + kGroup <= length; j += kGroup) {
      for (int64_t g = 0; g < kGroup; ++g) to[j + g] += a_weight * a[j + g] + b_weight * b[j + g];
    }
    for (; j < length; ++j) to[j] += a_weight * a[j] + b_weight * b[j];
  }
}

template <class From, class T>
void blend_axis(RunContext& context, const ResizeMethod& method, const ResizeAxis& axis, AxisSplit split,
                const From* from, T* to) {
  const int64_t inner = split.inner;
  const TapTable<T> table = make_tap_table<T>(context, method, axis, inner);
  const auto lines = [&](int64_t begin, int64_t end, int) {
    const auto blend = inner == 1 ? blend_pixels<1, From, T> : blend_pixels<3, From, T>;
    for (int64_t o = begin; o < end; ++o)
      blend(table, from + o * axis.input * inner, to + o * axis.output * inner);
  };
  const auto rows = [&](int64_t begin, int64_t end, int) {
    for (int64_t row = begin; row < end; ++row) {
      const From* plane = from + row / axis.output * axis.input * inner;
      blend_rows(table, row % axis.output, plane, to + row * inner, inner);
    }
  };
  if (inner == 1 || inner == 3)
    return context.pool().parallel_for(split.outer, 16 * inner * std::ssize(table.offsets), lines);
  context.pool().parallel_for(split.outer * axis.output, 4 * table.taps * inner, rows);
}

/// The axes that change. Shrinking comes first, so that no step is larger than both the input and the output,
/// and the innermost axis, which is the slowest, is resized when there is least data.
SmallInts resize_order(ResizeAxes axes) {
  SmallInts order;
  for (int64_t a = 0; a < std::ssize(axes); ++a) {
    if (axes[a].output < axes[a].input) order.push_back(a);
  }
  for (int64_t a = std::ssize(axes); a-- > 0;) {
    if (axes[a].output >= axes[a].input && !axes[a].unchanged()) order.push_back(a);
  }
  return order;
}

void round_and_saturate(std::span<double> values, DataType type) {
  const bool is_signed = type_class(type) == TypeClass::Signed;
  const double limit = std::ldexp(1.0, bit_width(type) - (is_signed ? 1 : 0));
  const double highest = std::floor(std::nextafter(limit, 0.0));
  for (double& value : values) {
    // A sum that has no room for a fraction rounds without a call.
    constexpr double kWhole = 0x1.8p52;
    value = std::clamp(value, is_signed ? -limit : 0, highest);
    value = std::abs(value) < 0x1p51 ? value + kWhole - kWhole : std::nearbyint(value);
  }
}

/// Antialiasing sums as many inputs as it shrinks them by.
bool has_long_sums(const ResizeMethod& method, ResizeAxes axes) {
  return std::ranges::any_of(
      axes, [&](const ResizeAxis& axis) { return kernels::is_long_sum(resize_tap_count(method, axis)); });
}

template <class T>
std::span<T> resample_blending(RunContext& context, const ResizeMethod& method, ResizeAxes axes) {
  const std::span<T> y = context.write<T>(0);
  // A picture's bytes are widened as they are first read.
  const bool has_bytes = context.input(0).type() == DataType::UInt8;
  const T* from = has_bytes ? nullptr : context.read<T>(0).data();
  SmallInts shape = context.input(0).shape();
  const SmallInts order = resize_order(axes);
  for (const int64_t a : order) {
    const AxisSplit split = split_at_axis(shape, a);
    shape[a] = axes[a].output;
    T* to = a == order.back() ? y.data() : context.scratch<T>(element_count(shape)).data();
    if (from)
      blend_axis(context, method, axes[a], split, from, to);
    else
      blend_axis(context, method, axes[a], split, context.bytes(0), to);
    from = to;
  }
  extrapolate(method, axes, shape, data_type_of<T>, y.data());
  return y;
}

}  // namespace

void resample(RunContext& context, const ResizeMethod& method, ResizeAxes axes, bool in_float) {
  while (!axes.empty() && axes.back().unchanged()) axes = axes.first(axes.size() - 1);
  if (axes.empty()) {
    context.copy_input(0, 0);
  } else if (method.mode == Interpolation::Nearest) {
    resample_nearest(context, method, axes, axes.size() - 1);
  } else if (in_float && !has_long_sums(method, axes)) {
    resample_blending<float>(context, method, axes);
  } else {
    const std::span<double> y = resample_blending<double>(context, method, axes);
    if (is_integer(context.input(0).type())) round_and_saturate(y, context.input(0).type());
  }
}

}  // namespace tercel
