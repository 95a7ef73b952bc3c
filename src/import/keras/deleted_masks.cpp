#include "import/keras/deleted_masks.h"

#include <utility>

namespace tercel {

void DeletedMasks::update(KerasArguments& arguments) const {
  const KerasValues all = arguments.all();
  const auto update_value = [&](KerasValue& x) {
    const auto found = deleters_.find(x.name);
    if (!x.mask || found == deleters_.end()) return;
    const Deleter& deleter = found->second;
    x.mask = graph_.depends_on(all, deleter.result) ? nullptr : lost_mask(*deleter.layer);
  };
  for (KerasValue& x : arguments.inputs) update_value(x);
  for (auto& [keyword, values] : arguments.named) {
    for (KerasValue& x : values) update_value(x);
  }
}

void DeletedMasks::note(const KerasLayer& layer, const KerasValues& inputs, const KerasValue& result) {
  for (const KerasValue& x : inputs) {
    if (!x.mask) continue;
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
