// The element-wise steps that other emitters end their layers with.
#pragma once

#include "codegen/layer_builder.h"
#include "kernels/activation.h"

namespace tercel {

/// `y` may be `x`, and then the identity takes no call.
void emit_activation(LayerBuilder& layer, const kernels::Activation& activation, CPointer x, CPointer y,
                     int64_t count);

/// Floats, and the shape in which they are broadcast.
struct COperand {
  CPointer data;
  Shape shape;
};

/// Calls a kernel such as "add". `y` may be an operand that has its shape.
void emit_broadcast(LayerBuilder& layer, std::string kernel, const COperand& a, const COperand& b,
                    const COperand& y);

}  // namespace tercel
