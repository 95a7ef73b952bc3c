// The layers of tensorflow-model-optimization.
#include <algorithm>
#include <array>

#include "formats/keras/files/python_json.h"
#include "formats/keras/optimization.h"
#include "import/keras/layers/table.h"
#include "import/keras/walker.h"
#include "tensor/access.h"

namespace tercel {
namespace {

constexpr int64_t kDefaultSchemeBits = 8;

/// The next two weights, as a grid for each of their elements.
std::vector<FakeQuantGrid> next_grids(LayerCall& call, const Shape& shape, int64_t bits, bool is_narrow) {
  const std::vector<float> least = to_vector<float>(call.weight("minimum", shape));
  const std::vector<float> most = to_vector<float>(call.weight("maximum", shape));
  std::vector<FakeQuantGrid> grids;
  for (size_t i = 0; i < least.size(); ++i)
    grids.push_back(fake_quant_grid(least[i], most[i], bits, is_narrow));
  return grids;
}

std::vector<FakeQuantGrid> kernel_grids(LayerCall& call, const KerasLayer& inner) {
  const std::string& kind = inner.class_name;
  const bool is_convolution = kind == "Conv2D" || kind == "DepthwiseConv2D";
  if (!is_convolution && kind != "Dense" && kind != "Conv2DTranspose")
    unsupported("quantising the kernel of a {} is not supported; leave that layer out of the training", kind);
  const bool is_by_channel = is_convolution && !call.layer.weights.empty() && !inner.weights.empty() &&
                             call.layer.weights.front().rank() > 0 && inner.weights.front().rank() > 0;
  return next_grids(call, is_by_channel ? Shape{inner.weights.front().shape().back()} : Shape(),
                    kDefaultSchemeBits, true);
}

bool only_moves_elements(const KerasLayer& layer) {
  const auto is_kind = [&](std::string_view kind) { return layer.class_name.starts_with(kind); };
  return std::ranges::any_of(std::array{"Cropping", "Flatten", "GlobalMaxPooling", "MaxPooling", "Permute",
                                        "Reshape", "ZeroPadding"},
                             is_kind);
}

}  // namespace

GraphValues convert_pruning_wrapper(LayerCall& call) {
  return call.apply(call.layer.layers.front(), call.pass_on_arguments());
}

GraphValues convert_quantizing_wrapper(LayerCall& call) {
  const std::optional<QuantizedParts> parts = quantized_parts(call.layer);
  if (!parts) {
    unsupported(
        "what its QuantizeConfig does is not in the file; use the default 8-bit scheme, or convert the model "
        "to .tflite");
  }
  const KerasLayer& inner = call.layer.layers.front();
  KerasArguments arguments = call.pass_on_arguments();
  if (parts->kernel) arguments.kernel_grids = kernel_grids(call, inner);
  GraphValues results = call.apply(inner, std::move(arguments));
  if (results.size() != 1) return results;
  GraphValue& y = results.front();
  if (only_moves_elements(inner)) call.walker.quantizer.note_moved(y, call.raw_input());
  const auto round_if = [&](bool is_quantized) {
    if (is_quantized)
      y = call.walker.quantizer.rounded(y, next_grids(call, {}, kDefaultSchemeBits, false).front());
  };
  round_if(parts->before_activation);
  if (call.config.has("activation")) y = activated(call, y);
  round_if(parts->after_activation);
  round_if(parts->output);
  return results;
}

GraphValues convert_quantize_layer(LayerCall& call) {
  GraphValue y = call.raw_input();
  if (const nlohmann::json& quantizer = json_member(call.config.json(), "quantizer"); !quantizer.is_null()) {
    const nlohmann::json& kind = json_member(quantizer, "class_name");
    if (kind != "AllValuesQuantizer" && kind != "LastValueQuantizer" && kind != "MovingAverageQuantizer")
      unsupported("its quantizer is not supported; use AllValuesQuantizer or MovingAverageQuantizer");
    const KerasConfig settings(json_member(quantizer, "config"));
    if (settings.get_bool("per_axis", false)) unsupported("per_axis=True is not supported; use one range");
    y = call.walker.quantizer.rounded(
        y, next_grids(call, {}, settings.get_int("num_bits"), settings.get_bool("narrow_range")).front());
  }
  call.weight("step", {});
  return {y};
}

}  // namespace tercel
