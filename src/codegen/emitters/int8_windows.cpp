// Convolutions, dense layers and pools of bytes.

#include "codegen/emitters/elementwise.h"
#include "codegen/emitters/int8_products.h"
#include "codegen/emitters/products.h"

namespace tercel {
namespace {

/// As in kernels/product.c.
constexpr int64_t kSumsAtOnce = 64;

bool is_pointwise(const FixedWindow& window) {
  return window.taps() == 1 && !window.reads_padding() && window.down.pad == 0 && window.across.pad == 0;
}

/// Without a window to keep them apart, images are only more rows.
FixedWindow with_joined_images(FixedWindow window) {
  if (is_pointwise(window) && window.down.input == window.down.output) {
    window.down.input = window.down.output = window.images * window.down.input;
    window.down.stride = window.images = 1;
  }
  return window;
}

/// Calls `kernel` for each image, with the arguments that `make` gives for its input and output.
void call_on_images(LayerBuilder& layer, const std::string& kernel, const FixedWindow& window, CRows rows,
                    FunctionRef<std::vector<CArgument>(CPointer, CPointer)> make) {
  constexpr int64_t kMostImages = 4096;
  if (window.images > kMostImages)
    unsupported("it has {} images, but a compiled integer layer may have {}", window.images, kMostImages);
  const int64_t input_size = window.down.input * window.across.input * window.channels;
  const int64_t output_size = kernel_index(element_count(layer.output_shape()) / window.images);
  for (int64_t image = 0; image < window.images; ++image) {
    rows.output = layer.output() + image * output_size;
    rows.inputs = {window_input(window, layer.input(0) + image * input_size)};
    const bool may_roll =
        window.down.spread * window.across.spread == 1 && rows.output.type == DataType::UInt8;
    layer.call_by_rows(kernel, make(rows.inputs[0].start, rows.output), rows, may_roll);
  }
}

void emit_fixed_conv(LayerBuilder& layer, const FixedProductSpec& spec, const CStruct& product) {
  const FixedWindow window = with_joined_images(spec.window);
  const CStruct geometry = window_settings(window);
  const int64_t filters = std::ssize(spec.filters);
  CRows rows{.height = window.down.output, .line = window.across.output * filters};
  if (spec.is_depthwise()) {
    rows.scratch = layer.scratch(std::min(filters, kSumsAtOnce) + 2 * window.taps(), DataType::Int32);
    return call_on_images(layer, "int8_depthwise", window, rows, [&](CPointer x, CPointer y) {
      return std::vector<CArgument>{geometry, product, x, y, rows.scratch};
    });
  }
  const int64_t tile = layer.must_save_ram() || window.down.output * window.across.output < 4 ? 1 : 4;
  const int64_t patch_words = tile * std::max<int64_t>(round_up(spec.depth(), 4) / 2, 4);
  rows.scratch =
      layer.scratch(std::min(tile * filters / spec.groups, kSumsAtOnce) + patch_words, DataType::Int32);
  rows.tiled_pixels = tile > 1 ? window.across.output : 0;
  rows.may_trail = is_pointwise(window) && spec.groups == 1 && filters <= window.channels &&
                   spec.result == DataType::UInt8;
  if (rows.may_trail) layer.allow_in_place(0);
  call_on_images(layer, "int8_conv", window, rows, [&](CPointer x, CPointer y) {
    return std::vector<CArgument>{geometry, product, x, y, rows.scratch, tile};
  });
}

/// True if there is one window, which is just the whole input.
bool covers_image(const FixedWindow& window) {
  const auto covers = [](const FixedAxis& axis) {
    return axis.output == 1 && axis.kernel == axis.input && axis.reach() == axis.input &&
           !axis.reads_padding();
  };
  return covers(window.down) && covers(window.across);
}

void emit_fixed_product(LayerBuilder& layer, const FixedProductSpec& spec) {
  const CStruct product = product_settings(layer, spec);
  if (spec.groups == 1 && spec.window.images == 1 && covers_image(spec.window)) {
    layer.call("int8_dense", {product, layer.input(0), layer.output(),
                              layer.scratch(dense_scratch_words(spec), DataType::Int32)});
  } else {
    emit_fixed_conv(layer, spec, product);
  }
  if (spec.result != DataType::Float32) return;
  const COperand y{layer.output(), layer.output_shape()};
  if (layer.node().has_input(1)) emit_broadcast(layer, "add", y, {layer.input(1), y.shape}, y);
  emit_activation(layer, spec.activation, y.data, y.data, element_count(y.shape));
}

CStruct average_settings(const FixedAverage& average) {
  std::vector<CField> fields{{"input_zero_point", int64_t{average.input_zero_point}},
                             {"multiplier", int64_t{average.multiplier.value}},
                             {"shift", int64_t{average.multiplier.shift}},
                             {"divisor", int64_t{average.divisor}},
                             {"by_count", int64_t{average.by_count ? 1 : 0}}};
  add_byte_range(fields, average.range);
  return {"tercel_average", fields};
}

void emit_fixed_pool(LayerBuilder& layer, const FixedPoolSpec& spec) {
  FixedWindow window = spec.window;
  const CArgument average = spec.average ? CArgument(average_settings(*spec.average)) : CPointer();
  if (spec.average && covers_image(window)) {
    const CPointer sums = layer.scratch(window.channels, DataType::Int32);
    // It takes one row of its input after another.
    window.down.kernel = window.down.stride = 1;
    return call_on_images(
        layer, "int8_mean", window, {.height = window.down.input}, [&](CPointer x, CPointer y) {
          return std::vector<CArgument>{average, x, y, sums, window.across.input, window.channels};
        });
  }
  const CStruct geometry = window_settings(window);
  const CRows rows{.height = window.down.output,
                   .line = window.across.output * window.channels,
                   .scratch = layer.scratch(2 * window.taps(), DataType::Int32)};
  call_on_images(layer, "int8_pool", window, rows, [&](CPointer x, CPointer y) {
    return std::vector<CArgument>{geometry, average, x, y, rows.scratch};
  });
}

}  // namespace

void add_int8_windows_emitters(EmitterTable& table) {
  table.add(emit_fixed_product);
  table.add(emit_fixed_pool);
}

}  // namespace tercel
