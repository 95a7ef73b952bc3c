#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "tercel/export.h"

namespace tercel {

/// ONNX's element types, with ONNX's numbers.
enum class DataType : std::int32_t {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

/// The name that ONNX uses: "float", "int64", "bfloat16".
TERCEL_API std::string_view to_string(DataType type);

/// Bytes per element in memory. An element of under 8 bits takes the low bits of a byte of its own.
TERCEL_API std::size_t element_size(DataType type);

/// The element type that the C++ type `T` stands for, or `Undefined`.
template <class T>
inline constexpr DataType data_type_of = [] {
  using enum DataType;
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? Int8 : sizeof(T) == 2 ? Int16 : sizeof(T) == 4 ? Int32 : Int64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? UInt8 : sizeof(T) == 2 ? UInt16 : sizeof(T) == 4 ? UInt32 : UInt64;
  } else {
    return std::is_same_v<T, float>                  ? Float32
           : std::is_same_v<T, double>               ? Float64
           : std::is_same_v<T, std::string>          ? String
           : std::is_same_v<T, std::complex<float>>  ? Complex64
           : std::is_same_v<T, std::complex<double>> ? Complex128
                                                     : Undefined;
  }
}();

/// A C++ type that a tensor can hold.
template <class T>
concept Element = data_type_of<T> != DataType::Undefined;

}  // namespace tercel
