#include "import/keras/call.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "import/keras/walker.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {

GraphValues KerasArguments::all() const {
  GraphValues values = inputs;
  for (const auto& [keyword, more] : named) values.insert(values.end(), more.begin(), more.end());
  return values;
}

LayerCall::LayerCall(const KerasLayer& called, KerasArguments arguments, TypeRule rule, KerasWalker& owner)
    : layer(called),
      config(called.config),
      graph(owner.graph),
      walker(owner),
      arguments_(std::move(arguments)) {
  GraphValues& given = arguments_.inputs;
  for (const char* keyword : {"inputs", "sequences", "x"}) {
    if (given.empty()) given = take_all(keyword);
  }
  attach_given_masks();
  if (rule != TypeRule::Function) {
    autocast(walker.model, layer, graph, given);
    for (auto& [keyword, values] : arguments_.named) autocast(walker.model, layer, graph, values);
  }
  types = types_of_call(walker.model, layer, rule, arguments_.all());
  graph.set_working_type(types.working);
}

/// Until 3.16, Keras 3 records the masks that it passes, and they replace those that have been followed here.
void LayerCall::attach_given_masks() {
  GraphValues& given = arguments_.inputs;
  const GraphValues masks = take_all("mask");
  is_given_mask_ = !masks.empty();
  if (const Ints places = options().get_ints(kKerasMaskedInputsKey); is_given_mask_ && !places.empty()) {
    for (GraphValue& x : given) set_mask(x, nullptr);
    for (size_t i = 0; i < masks.size() && i < places.size(); ++i) {
      if (places[i] >= 0 && places[i] < std::ssize(given)) set_mask(given[places[i]], mask_from(masks[i]));
    }
    return;
  }
  // A list may have no entries for the inputs without one.
  const bool is_sparse =
      masks.size() == static_cast<size_t>(std::count_if(given.begin(), given.end(), has_mask));
  size_t next = 0;
  for (GraphValue& x : given) {
    if (next < masks.size() && (has_mask(x) || !is_sparse)) x = with_mask(x, masks[next++]);
  }
}

void LayerCall::round_results(GraphValues& results) {
  for (GraphValue& y : results) {
    if (y.type == types.working) y = graph.cast(y, types.result);
  }
}

bool LayerCall::version_at_least(int major, int minor) const {
  return std::pair(walker.model.major_version, walker.model.minor_version) >= std::pair(major, minor);
}

const GraphValue& LayerCall::raw_input(int64_t rank) const {
  require(inputs().size() == 1, "it takes 1 input, but is given {}", inputs().size());
  const GraphValue& x = inputs().front();
  require(x.rank() > 0, "its input has no batch axis");
  require(rank < 0 || x.rank() == rank, "its input must have {} axes, but has the shape {}", rank,
          list_text(x.shape));
  return x;
}

GraphValue LayerCall::input(int64_t rank) { return graph.cast(raw_input(rank), types.working); }

GraphValue LayerCall::exact_input(int64_t rank) {
  return graph.cast(raw_input(rank), exact_float_for(raw_input().type));
}

GraphValues LayerCall::take_all(const std::string& keyword) {
  auto entry = arguments_.named.extract(keyword);
  return entry ? std::move(entry.mapped()) : GraphValues();
}

GraphValue LayerCall::take(size_t position, const std::string& keyword) {
  const GraphValues named = take_all(keyword);
  require(named.size() <= 1, "'{}' must be one tensor, but is {}", keyword, named.size());
  if (!named.empty()) return named.front();
  return position < inputs().size() ? inputs()[position] : GraphValue();
}

Tensor LayerCall::weight(std::string_view role, const Shape& shape) {
  require(next_weight_ < layer.weights.size(), "its {} is missing: the file has only {} for it", role,
          counted(std::ssize(layer.weights), "weight"));
  const Tensor& found = layer.weights[next_weight_++];
  const auto fits = [](int64_t expected, int64_t size) {
    return size > 0 && (expected == -1 || expected == size);
  };
  require(std::equal(shape.begin(), shape.end(), found.shape().begin(), found.shape().end(), fits),
          "its {} should have the shape {}, but has {}", role, list_text(IntSpan(shape)),
          list_text(IntSpan(found.shape())));
  if (!is_float(found.type())) {
    unsupported("its {} is of type {}; save the model without quantising it", role, found.type());
  }
  return found.type() == types.working ? tercel::aligned(found) : found.cast(types.working);
}

Tensor LayerCall::weight_if(std::string_view flag, std::string_view role, const Shape& shape) {
  return config.get_bool(flag, true) ? weight(role, shape) : Tensor();
}

GraphValue LayerCall::kernel(std::string_view role, const Tensor& weight) {
  if (arguments_.kernel_grids.empty()) return graph.constant(role, weight);
  return quantized_weight(graph, role, weight, arguments_.kernel_grids);
}

GraphValue LayerCall::kernel_operand(const GraphValue& stored, const GraphValue& x) {
  if (arguments_.kernel_grids.empty()) return stored;
  walker.quantizer.note_moved(stored, x);
  return walker.quantizer.dequantized_again(stored);
}

void LayerCall::require_all_taken() const {
  require(next_weight_ == layer.weights.size(), "its settings call for {}, but the file has {}",
          counted(static_cast<int64_t>(next_weight_), "weight"), layer.weights.size());
  for (const auto& [keyword, tensors] : arguments_.named) {
    if (!tensors.empty())
      unsupported("the argument '{}' is not supported; call the layer without it", keyword);
  }
}

Ints LayerCall::sizes(std::string_view key, int64_t count, Ints fallback) const {
  Ints values = config.has(key) ? config.get_ints(key) : std::move(fallback);
  if (values.size() == 1) values.resize(count, values.front());
  const auto is_size = [](int64_t value) { return value > 0 && value <= INT32_MAX; };
  require(std::ssize(values) == count && std::all_of(values.begin(), values.end(), is_size),
          "'{}' should be {}, but is {}", key, counted(count, "positive number"), list_text(IntSpan(values)));
  return values;
}

bool LayerCall::is_channels_first() const {
  const std::string format = config.get_string("data_format", "channels_last");
  require(format == "channels_last" || format == "channels_first", "'{}' is not a data_format", format);
  return format == "channels_first";
}

GraphValue LayerCall::image(const GraphValue& x, int64_t spatial_rank) {
  require(x.rank() == spatial_rank + 2, "its input must have {} axes, but has the shape {}", spatial_rank + 2,
          list_text(x.shape));
  Ints axes = axis_range(0, x.rank());
  if (!is_channels_first()) std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return kernel_operand(graph.plain(permuted(x, axes)), x);
}

GraphValue LayerCall::from_image(const GraphValue& y) const {
  Ints axes = axis_range(0, y.rank());
  if (!is_channels_first()) std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return permuted(y, axes);
}

KerasArguments LayerCall::pass_on_arguments() {
  return {inputs(), std::exchange(arguments_.named, {}), options()};
}

GraphValues LayerCall::apply(const KerasLayer& inner, KerasArguments arguments) {
  walker.count_calls(1);
  return walker.apply(inner, std::move(arguments));
}

}  // namespace tercel
