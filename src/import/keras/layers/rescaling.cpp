#include <algorithm>
#include <cmath>

#include "import/keras/layers/table.h"
#include "import/keras/walker.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// How well `shape` suits the last axes of `x`: 2 if each size is equal, 1 if it may broadcast, or else 0.
int fit_of(const Shape& shape, const GraphValue& x) {
  int fit = std::ssize(shape) <= x.rank() ? 2 : 0;
  for (int64_t i = 1; fit > 0 && i <= std::ssize(shape); ++i) {
    const Dim& size = x.dim(-i);
    if (shape.end()[-i] != 1 && !size.is(shape.end()[-i])) fit = !size.known() || size.is(1) ? 1 : 0;
  }
  return fit;
}

/// Under the global setting `image_data_format="channels_first"`, Keras 3 lays a list of scales along the
/// channels. The file does not hold that setting, but the input's shape or the other layers show it.
Tensor along_channels(LayerCall& call, const GraphValue& x, const Tensor& scale) {
  if (!call.version_at_least(3) || x.rank() < 4 || scale.size() == 1 || scale.rank() >= 3) return scale;
  Shape first = scale.shape();
  first.resize(3, 1);
  const int as_first = fit_of(first, x);
  const int as_last = fit_of(scale.shape(), x);
  if (as_first != as_last || as_first == 0) return as_first > as_last ? scale.reshape(first) : scale;
  const KerasDataFormats formats = call.walker.data_formats;
  if (formats.has_first && formats.has_last) {
    unsupported(
        "its scales suit both the first and the last axis of an image, and the model has layers of both data "
        "formats; nest the list to three axes, as in [[[1]], [[2]], [[3]]] for channels_first");
  }
  return formats.has_first ? scale.reshape(first) : scale;
}

Tensor rescaling_setting(const LayerCall& call, const std::string& key, double fallback, DataType type) {
  const Tensor numbers = array_setting(call, key, fallback);
  Tensor converted = numbers.cast(type);
  if (is_integer(type)) {
    const std::vector<double> whole = to_vector<double>(converted);
    const auto is_truncated = [](double number, double result) { return std::trunc(number) == result; };
    if (!std::equal(numbers.values<double>().begin(), numbers.values<double>().end(), whole.begin(),
                    is_truncated))
      unsupported("its {} is beyond its dtype, {}; give it a floating-point dtype", key, type);
  }
  return converted;
}

}  // namespace

GraphValues convert_rescaling(LayerCall& call) {
  const DataType type = keras_dtype(call.config);
  if (type == DataType::Bool) unsupported("its dtype is bool; give it one for numbers");
  const GraphValue x = call.graph.cast(call.raw_input(), type);
  return {scaled_and_shifted(call.graph, x,
                             along_channels(call, x, rescaling_setting(call, "scale", 1, type)),
                             rescaling_setting(call, "offset", 0, type))};
}

}  // namespace tercel
