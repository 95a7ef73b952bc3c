#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/keras/call.h"

namespace tercel {

/// Since Keras 3.8, MultiHeadAttention deletes the masks from the very tensors that it is given. A layer that
/// shares one of them then sees its mask only if it runs first, which is certain only if one of the two needs
/// the other's result.
class DeletedMasks {
 public:
  explicit DeletedMasks(const GraphBuilder& graph) : graph_(graph) {}

  /// Takes away the masks that are gone by the time of this call, and marks those that may be.
  void update(KerasArguments& arguments) const;
  /// Notes a call that has been converted. Throws if it deletes a mask that an unrelated layer has seen.
  void note(const KerasLayer& layer, const GraphValues& inputs, const GraphValue& result);

 private:
  struct Deleter {
    const KerasLayer* layer;
    std::string result;
  };

  const GraphBuilder& graph_;
  /// By the name of a masked tensor: the layer that deleted its mask, and the results of those that saw it.
  std::map<std::string, Deleter> deleters_;
  std::map<std::string, std::vector<std::string>> readers_;
};

}  // namespace tercel
