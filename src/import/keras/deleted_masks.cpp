#include "import/keras/deleted_masks.h"

#include <utility>

namespace tercel {

void DeletedMasks::update(KerasArguments& arguments) const {
  const GraphValues all = arguments.all();
  const auto update_value = [&](GraphValue& x) {
    const auto found = deleters_.find(x.name);
    if (!has_mask(x) || found == deleters_.end()) return;
    const Deleter& deleter = found->second;
    set_mask(x, graph_.depends_on(all, deleter.result) ? nullptr : lost_mask(*deleter.layer));
  };
  for (GraphValue& x : arguments.inputs) update_value(x);
  for (auto& [keyword, values] : arguments.named) {
    for (GraphValue& x : values) update_value(x);
  }
}

void DeletedMasks::note(const KerasLayer& layer, const GraphValues& inputs, const GraphValue& result) {
  for (const GraphValue& x : inputs) {
    if (!has_mask(x)) continue;
    if (layer.class_name != "MultiHeadAttention") {
      readers_[x.name].push_back(result.name);
      continue;
    }
    for (const std::string& reader : std::exchange(readers_[x.name], {})) {
      if (!graph_.depends_on(inputs, reader)) {
        unsupported(
            "Keras deletes the mask of its input, which another layer shares; put a LayerNormalization or "
            "Dense before it");
      }
    }
    deleters_[x.name] = {&layer, result.name};
  }
}

}  // namespace tercel
