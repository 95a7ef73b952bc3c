// Element-wise loops for the usual element types. Float32's own functions are in activation.h and unary.h.
#pragma once

#include <cstdint>

#include "tercel/data_type.h"

namespace tercel::kernels {

/// `y[i] = f(x[0][i], x[1][i], ...)`. `y` may be an operand of its own type.
///
/// It returns false if it met an element that it cannot do, such as a divisor of 0. `y` is then undefined.
/// The loops of Add, Sub, Mul, Min and Max never do, nor does any loop for floats but Mod, Fmod and Pow.
using ElementLoop = bool (*)(const void* const* x, void* y, std::int64_t count);

/// Each is as ONNX's operator of that name. Booleans are bytes, and integers wrap.
enum class ElementFunction {
  // clang-format off
  Abs, Neg, Sign, Relu, Not, BitwiseNot, IsNaN, IsInf,
  Floor, Ceil, Sqrt, Exp, Log, Sin, Cos, Tanh, Sigmoid,
  Add, Sub, Mul, Div, Min, Max, Mod, Fmod, Pow,
  BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeft, ShiftRight,
  Equal, Less, LessOrEqual, Greater, GreaterOrEqual, And, Or, Xor,
  Clip, Where,
  // clang-format on
};

/// Null if there is none for operands of this type. For Where, it is the type of the choices.
ElementLoop element_loop(ElementFunction function, DataType type);

/// Null unless both types are usual ones. A float that no 32-bit or 64-bit integer holds makes it fail.
ElementLoop conversion_loop(DataType from, DataType to);

}  // namespace tercel::kernels
