#pragma once

#include "codegen/layer_builder.h"

namespace tercel {

/// Floats, and the shape in which they are broadcast.
struct COperand {
  CPointer data;
  Shape shape;
};

/// Calls a kernel such as "add". `y` may be an operand that has its shape.
void emit_broadcast(LayerBuilder& layer, std::string kernel, const COperand& a, const COperand& b,
                    const COperand& y);

}  // namespace tercel
