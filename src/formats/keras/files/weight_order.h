// An .h5 file has one list of weights for a nested model or a wrapper: the trainable ones, and then the rest.
#pragma once

#include <vector>

#include "formats/keras/layer.h"

namespace tercel {

/// Hands each of `weights` to `layer` or to the layer inside it that owns it. If their number is not what the
/// settings imply, as when a layer of an unknown class has some, no layer gets any: none may get a wrong one.
void distribute_weights(KerasLayer& layer, std::vector<Tensor> weights, int major_version);

}  // namespace tercel
