#include "import/keras/states.h"

#include <algorithm>
#include <cstring>

namespace tercel {
namespace {

constexpr int64_t kMostStateElements = int64_t{1} << 26;
constexpr size_t kMostStatefulLayers = 1024;

/// A file describes a layer again for each nested model that shares it, as it does a copy of that layer.
bool may_be_same_layer(const KerasLayer& a, const KerasLayer& b) {
  if (a.name != b.name || a.weights.empty() || b.weights.empty()) return false;
  const Tensor& first = a.weights.front();
  const Tensor& second = b.weights.front();
  return first.size() > 0 && first.byte_size() == second.byte_size() &&
         std::memcmp(first.data(), second.data(), first.byte_size()) == 0;
}

}  // namespace

KerasStates::Entry* KerasStates::find(const KerasLayer& layer) {
  const auto found = std::ranges::find(entries_, &layer, &Entry::layer);
  return found == entries_.end() ? nullptr : &*found;
}

GraphValues KerasStates::read(const LayerCall& call, const GraphValue& x, size_t count, const Shape& shape) {
  if (const Entry* entry = find(call.layer)) {
    const auto is_needed = [&](const GraphValue& result) { return graph_.depends_on({x}, result.name); };
    if (std::ranges::none_of(entry->last_results, is_needed)) {
      unsupported(
          "it is stateful and called twice, and which call sees the other's state depends on the order in "
          "which Keras runs them; give each call a layer of its own");
    }
    return entry->current;
  }
  if (std::ranges::any_of(entries_,
                          [&](const Entry& each) { return may_be_same_layer(*each.layer, call.layer); }))
    unsupported("it is stateful, and may be shared between nested models; give each a layer of its own");
  require(entries_.size() < kMostStatefulLayers, "more than {} layers are stateful", kMostStatefulLayers);
  Shape sizes = shape;
  sizes.insert(sizes.begin(), x.dim(0).known() ? x.size(0) : 1);
  require(element_count(sizes) <= kMostStateElements, "its state has {} elements, which is too many",
          element_count(sizes));
  sizes.front() = 1;
  Entry entry{&call.layer};
  for (size_t i = 0; i < count; ++i) {
    const auto [input, value] =
        graph_.add_state(graph_.scope() + (i == 0 ? "_h" : "_c"), Tensor::zeros(sizes, x.type), x);
    entry.inputs.push_back(input);
    entry.current.push_back(value);
  }
  return entries_.emplace_back(std::move(entry)).current;
}

void KerasStates::write(const KerasLayer& layer, GraphValues states, GraphValues results) {
  Entry& entry = *find(layer);
  entry.current = std::move(states);
  entry.last_results = std::move(results);
}

void KerasStates::finish() {
  for (const Entry& entry : entries_) {
    for (size_t i = 0; i < entry.inputs.size(); ++i) graph_.update_state(entry.inputs[i], entry.current[i]);
  }
}

bool holds_keras_state(const KerasLayer& layer) {
  return layer.config.get_bool("stateful", false) || std::ranges::any_of(layer.layers, holds_keras_state);
}

}  // namespace tercel
