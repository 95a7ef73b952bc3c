#include "formats/keras/files/weight_order.h"

#include "formats/keras/optimization.h"

namespace tercel {
namespace {

struct KerasWeightCount {
  /// Those that training changes unless the layer is frozen. A layer makes them first.
  int learned = 0;
  int statistics = 0;
};

KerasWeightCount count_keras_weights(const KerasLayer& layer) {
  const std::string& kind = layer.class_name;
  const auto one_if = [&](std::string_view key) { return layer.config.get_bool(key, true) ? 1 : 0; };
  if (is_optimizing_wrapper(layer)) return {0, added_weight_count(layer)};
  if (kind == "QuantizeLayer") return {0, layer.config.has("quantizer") ? 3 : 1};
  if (kind.starts_with("ConvLSTM")) return {2 + one_if("use_bias")};
  if (kind == "Dense" || kind.starts_with("Conv") || kind.starts_with("DepthwiseConv")) {
    return {1 + one_if("use_bias")};
  }
  if (kind.starts_with("SeparableConv") || kind == "LSTM" || kind == "GRU" || kind == "SimpleRNN") {
    return {2 + one_if("use_bias")};
  }
  if (kind == "MultiHeadAttention") return {4 * (1 + one_if("use_bias"))};
  if (kind == "Embedding" || kind == "PReLU" || kind == "RMSNormalization") return {1};
  if (kind == "AdditiveAttention") return {one_if("use_scale")};
  if (kind == "Attention") {
    const bool has_score_weight = layer.config.get_string("score_mode", "dot") == "concat";
    return {int{layer.config.get_bool("use_scale", false)} + int{has_score_weight}};
  }
  if (kind == "STFTSpectrogram") {
    const std::string mode = layer.config.get_string("mode", "log");
    return {mode == "real" || mode == "imag" ? 1 : 2};
  }
  if (kind == "EinsumDense") return {layer.config.has("bias_axes") ? 2 : 1};
  if (kind == "Normalization") return {0, layer.config.has("mean") ? 0 : 3};
  if (kind == "BatchNormalization") {
    return {one_if("scale") + one_if("center"), layer.config.get_bool("renorm", false) ? 5 : 2};
  }
  if (kind == "LayerNormalization" || kind == "GroupNormalization") {
    return {layer.config.get_bool("rms_scaling", false) ? 1 : one_if("scale") + one_if("center")};
  }
  return {};
}

/// A layer appears once for each of its weights.
using WeightOwners = std::vector<KerasLayer*>;

struct SplitWeightOwners {
  WeightOwners trainable;
  WeightOwners fixed;

  WeightOwners joined() const {
    WeightOwners all = trainable;
    all.insert(all.end(), fixed.begin(), fixed.end());
    return all;
  }
};

/// Keras 2 lets a frozen model overrule the layers in it. In Keras 3 only the outermost one does, and it then
/// lists its weights layer by layer.
struct WeightOwnerLister {
  bool is_keras2;
  bool is_all_frozen;

  SplitWeightOwners list(KerasLayer& layer) const {
    const auto [learned, statistics] = count_keras_weights(layer);
    SplitWeightOwners owners{WeightOwners(learned, &layer)};
    for (KerasLayer& inner : layer.layers) {
      const SplitWeightOwners part = list(inner);
      owners.trainable.insert(owners.trainable.end(), part.trainable.begin(), part.trainable.end());
      owners.fixed.insert(owners.fixed.end(), part.fixed.begin(), part.fixed.end());
    }
    owners.fixed.insert(owners.fixed.end(), statistics, &layer);
    const bool is_frozen = !layer.config.get_bool("trainable", true) && (is_keras2 || layer.layers.empty());
    if (is_all_frozen || is_frozen) owners = {.fixed = owners.joined()};
    // A wrapper lists the kernel that it quantises as trainable even when it is frozen.
    if (owners.trainable.empty() && is_quantizing_wrapper(layer) && quantizes_kernel(layer)) {
      owners.trainable.push_back(owners.fixed.front());
      owners.fixed.erase(owners.fixed.begin());
    }
    return owners;
  }
};

/// A layer that two inner models share is described twice under one name, but its weights are listed once.
/// Takes the repeats out of `owners`, and returns the original of each.
std::map<KerasLayer*, KerasLayer*> remove_shared_owners(WeightOwners& owners) {
  std::map<std::string, KerasLayer*> by_name;
  std::map<KerasLayer*, KerasLayer*> originals;
  for (KerasLayer* owner : owners) {
    KerasLayer* first = by_name.emplace(owner->name, owner).first->second;
    if (first != owner) originals[owner] = first;
  }
  std::erase_if(owners, [&](KerasLayer* owner) { return originals.contains(owner); });
  return originals;
}

}  // namespace

void distribute_weights(KerasLayer& layer, std::vector<Tensor> weights, int major_version) {
  if (layer.layers.empty()) {
    layer.weights = std::move(weights);
    return;
  }
  const bool is_keras2 = major_version < 3;
  const WeightOwnerLister lister{is_keras2, !is_keras2 && !layer.config.get_bool("trainable", true)};
  WeightOwners owners = lister.list(layer).joined();
  std::map<KerasLayer*, KerasLayer*> originals;
  if (owners.size() > weights.size()) originals = remove_shared_owners(owners);
  if (owners.size() != weights.size()) return;
  for (std::size_t i = 0; i < owners.size(); ++i) owners[i]->weights.push_back(std::move(weights[i]));
  for (const auto& [repeat, original] : originals) repeat->weights = original->weights;
}

}  // namespace tercel
