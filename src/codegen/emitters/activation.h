#pragma once

#include "codegen/layer_builder.h"
#include "kernels/activation.h"

namespace tercel {

/// `y` may be `x`, and then the identity takes no call.
void emit_activation(LayerBuilder& layer, const kernels::Activation& activation, CPointer x, CPointer y,
                     int64_t count);

}  // namespace tercel
