#pragma once

#include <cstdint>

#include "tercel/data_type.h"

namespace tercel {

/// What a number too large for a float8 type becomes. Wider types always overflow to infinity, and
/// narrower ones, which have neither infinity nor NaN, always saturate.
enum class Overflow { Saturate, ToInfinityOrNan };

/// Conversions for the floats of 16, 8, 6 and 4 bits. Encoding rounds to nearest, ties to even.
float decode_narrow_float(DataType type, std::uint16_t bits);
std::uint16_t encode_narrow_float(DataType type, double value, Overflow overflow);

}  // namespace tercel
