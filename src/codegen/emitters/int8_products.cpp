#include "codegen/emitters/int8_products.h"

#include "codegen/emitters/products.h"

namespace tercel {
namespace {

template <class T, class Get>
CPointer by_filter(LayerBuilder& layer, std::string role, std::span<const FixedFilter> filters,
                   const Get& get) {
  std::vector<T> values;
  for (const FixedFilter& filter : filters) values.push_back(static_cast<T>(get(filter)));
  return layer.constant(std::move(role), vector_tensor(values));
}

/// What kernels/requantize.c needs.
bool finishes_quickly(const FixedFilter& filter, int32_t input_zero_point) {
  constexpr int64_t kLargestSum = 1 << 30;
  const auto [least, most] = filter.sum_range(input_zero_point);
  return filter.multiplier.value > 0 && filter.multiplier.shift < 0 && least > -kLargestSum &&
         most < kLargestSum;
}

/// A filter that gives one byte for all inputs may have a multiplier of 0, so it becomes a plain bias.
void simplify_constant_filters(FixedProductSpec& spec) {
  for (FixedFilter& filter : spec.filters) {
    const auto [least, most] = filter.sum_range(spec.input_zero_point);
    const uint8_t byte = spec.range.byte_of(filter.multiplier.times(static_cast<int32_t>(least)));
    if (finishes_quickly(filter, spec.input_zero_point) ||
        byte != spec.range.byte_of(filter.multiplier.times(static_cast<int32_t>(most)))) {
      continue;
    }
    filter = {std::vector<int8_t>(filter.weights.size()), 0, 4 * (byte - spec.range.zero_point),
              Multiplier::of(0.25)};
  }
}

std::string finish_for(const FixedProductSpec& spec) {
  if (spec.result != DataType::UInt8) return spec.result == DataType::Int32 ? "finish_sums" : "finish_floats";
  const auto is_quick = [&](const FixedFilter& filter) {
    return finishes_quickly(filter, spec.input_zero_point);
  };
  if (!std::ranges::all_of(spec.filters, is_quick)) return "finish_bytes";
  return spec.range.low == 0 && spec.range.high == 255 ? "finish_quickly" : "finish_clamped";
}

std::vector<int8_t> packed_bytes(const FixedProductSpec& spec, int64_t stride, bool has_ones) {
  // Helium reads 16 weights at a time.
  constexpr int64_t kSlack = 12;
  std::vector<int8_t> packed;
  if (spec.is_depthwise()) {
    for (int64_t tap = 0; tap < spec.depth(); ++tap) {
      for (const FixedFilter& filter : spec.filters) packed.push_back(filter.weights[tap]);
    }
    return packed;
  }
  const auto add = [&](const std::vector<int8_t>& weights) {
    packed.insert(packed.end(), weights.begin(), weights.end());
    packed.resize(packed.size() + stride - weights.size());
  };
  for (const FixedFilter& filter : spec.filters) add(filter.weights);
  if (has_ones) add(std::vector<int8_t>(spec.depth(), 1));
  packed.resize(kernel_index(std::ssize(packed) + (stride % 16 == 0 ? 0 : kSlack)));
  return packed;
}

/// The kernels multiply by the input less 128, and by weights that still have their zero point.
std::vector<int32_t> folded_biases(const FixedProductSpec& spec, bool has_ones) {
  std::vector<int32_t> biases;
  for (const FixedFilter& filter : spec.filters) {
    int64_t total = 0;
    for (const int8_t weight : filter.weights) total += weight - filter.zero_point;
    biases.push_back(static_cast<int32_t>(filter.bias +
                                          (spec.is_depthwise() ? 0 : (128 - spec.input_zero_point) * total)));
  }
  if (has_ones) biases.push_back(0);
  return biases;
}

}  // namespace

CStruct product_settings(LayerBuilder& layer, FixedProductSpec spec, bool needs_multipliers) {
  if (spec.result == DataType::UInt8) simplify_constant_filters(spec);
  const std::span<const FixedFilter> filters(spec.filters);
  const bool has_zero_points = std::ranges::count(filters, 0, &FixedFilter::zero_point) < std::ssize(filters);
  const bool shares_multiplier =
      spec.window.output_pixels() == 1 &&
      std::ranges::count(filters, filters[0].multiplier, &FixedFilter::multiplier) == std::ssize(filters);
  const std::span<const FixedFilter> scaled = filters.first(shares_multiplier ? 1 : filters.size());
  const int64_t stride = round_up(spec.depth(), 4);
  const std::string finish = finish_for(spec);
  const bool is_quick = spec.result == DataType::UInt8 && finish != "finish_bytes";
  CPointer multipliers;
  CPointer places;
  if (spec.result == DataType::UInt8 || needs_multipliers) {
    multipliers = by_filter<int32_t>(layer, "multipliers", scaled, [&](const FixedFilter& each) {
      return is_quick ? doubled(each.multiplier) : each.multiplier.value;
    });
    places = by_filter<int8_t>(layer, "places", scaled,
                               [](const FixedFilter& each) { return -1 - each.multiplier.shift; });
  }
  std::vector<float> reals;
  for (const FixedFilter& filter : filters) reals.insert(reals.end(), {filter.scale, filter.real_bias});
  const auto zero_point = [](const FixedFilter& each) { return each.zero_point; };
  std::vector<CField> fields{
      {"weights", layer.constant("weights", vector_tensor(packed_bytes(spec, stride, has_zero_points)))},
      {"weight_zero_points",
       has_zero_points ? by_filter<int8_t>(layer, "zero points", filters, zero_point) : CPointer()},
      {"bias", layer.constant("bias", vector_tensor(folded_biases(spec, has_zero_points)))},
      {"multipliers", multipliers},
      {"places", places},
      {"reals", spec.result == DataType::Float32 ? float_constant(layer, "scales", reals) : CPointer()},
      {"finish", CName{"tercel_" + finish, finish}},
      {"depth", spec.depth()},
      {"stride", stride},
      {"filters", std::ssize(filters)},
      {"groups", spec.groups},
      {"step", int64_t{shares_multiplier ? 0 : 1}},
      {"input_zero_point", int64_t{spec.input_zero_point}}};
  add_byte_range(fields, spec.range);
  return {"tercel_product", fields};
}

int64_t dense_scratch_words(const FixedProductSpec& spec) {
  // As in kernels/product.c and kernels/int8_dense.c.
  constexpr int64_t kSums = 64;
  constexpr int64_t kLongestPart = 256;
  return std::min(std::ssize(spec.filters), kSums) +
         std::max<int64_t>(round_up(std::min(spec.depth(), kLongestPart), 4) / 2, 4);
}

CStruct window_settings(const FixedWindow& window) {
  const auto& [images, down, across, channels] = window;
  const auto spread = [](const FixedAxis& axis) { return (axis.input - 1) * axis.spread + 1; };
  for (const FixedAxis& axis : {down, across}) {
    kernel_index(checked_mul(axis.kernel, axis.dilation));
    kernel_index(checked_mul(axis.output, axis.stride) + std::abs(axis.pad));
  }
  kernel_index(checked_mul(checked_mul(spread(down), spread(across)), channels));
  kernel_index(checked_mul(window.taps(), channels));
  return {"tercel_window",
          {{"height", spread(down)},
           {"width", spread(across)},
           {"channels", channels},
           {"output_width", across.output},
           {"rows", down.kernel},
           {"row_stride", down.stride},
           {"row_dilation", down.dilation},
           {"pad_top", down.pad},
           {"columns", across.kernel},
           {"column_stride", across.stride},
           {"column_dilation", across.dilation},
           {"pad_left", across.pad},
           {"row_spread", down.spread},
           {"column_spread", across.spread}}};
}

CRows::Input window_input(const FixedWindow& window, CPointer x) {
  const FixedAxis& down = window.down;
  return {x, down.input, window.across.input * window.channels, down.stride, down.pad, down.reach()};
}

void add_byte_range(std::vector<CField>& fields, const ByteRange& range) {
  fields.insert(fields.end(), {{"zero_point", int64_t{range.zero_point}},
                               {"low", int64_t{range.low}},
                               {"high", int64_t{range.high}}});
}

}  // namespace tercel
