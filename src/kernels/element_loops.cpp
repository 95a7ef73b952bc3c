#include "kernels/element_loops.h"

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/double_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/element_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/element_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using std::int32_t, std::int8_t, std::uint32_t, std::uint64_t, std::uint8_t;
using enum ElementFunction;

template <class T>
HWY_INLINE bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
HWY_INLINE T negated(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return -x;
  } else {
    return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(x));
  }
}

/// No branch and no `&&` in these, as either may keep a loop from being vectorised.
template <ElementFunction kFunction>
struct Plain {
  template <class T>
  static HWY_INLINE auto of(T x) {
    if constexpr (kFunction == Abs && std::is_floating_point_v<T>) return std::abs(x);
    if constexpr (kFunction == Abs && std::is_integral_v<T>) return x < 0 ? negated(x) : x;
    if constexpr (kFunction == Neg) return negated(x);
    if constexpr (kFunction == Sign) return x > 0 ? T{1} : x < 0 ? T{-1} : x;
    if constexpr (kFunction == Relu) return x < 0 ? T{0} : x;
    if constexpr (kFunction == Not) return x == 0;
    if constexpr (kFunction == BitwiseNot) return ~x;
    if constexpr (kFunction == IsNaN) return is_nan(x);
    if constexpr (kFunction == IsInf) return std::abs(x) == std::numeric_limits<T>::infinity();
  }

  template <class T>
  static HWY_INLINE auto of(T a, T b) {
    if constexpr (kFunction == Add) return a + b;
    if constexpr (kFunction == Sub) return a - b;
    if constexpr (kFunction == Mul) return a * b;
    if constexpr (kFunction == Div) return a / b;
    if constexpr (kFunction == Min) return ((a < b) | is_nan(a)) ? a : b;
    if constexpr (kFunction == Max) return ((a > b) | is_nan(a)) ? a : b;
    if constexpr (kFunction == BitwiseAnd) return a & b;
    if constexpr (kFunction == BitwiseOr) return a | b;
    if constexpr (kFunction == BitwiseXor) return a ^ b;
    if constexpr (kFunction == Equal) return a == b;
    if constexpr (kFunction == Less) return a < b;
    if constexpr (kFunction == LessOrEqual) return a <= b;
    if constexpr (kFunction == And) return (a != 0) & (b != 0);
    if constexpr (kFunction == Or) return (a | b) != 0;
    if constexpr (kFunction == Xor) return (a != 0) != (b != 0);
  }

  template <class First, class T>
  static HWY_INLINE T of(First x, T a, T b) {
    if constexpr (kFunction == Where) return x != 0 ? a : b;
    if constexpr (kFunction == Clip) {
      const T raised = x < a ? a : x;
      return b < raised ? b : raised;
    }
  }
};

template <ElementFunction kFunction>
struct Shift {
  template <class T>
  static HWY_INLINE bool suits(T /*x*/, T bits) {
    return bits < 8 * sizeof(T);
  }
  template <class T>
  static HWY_INLINE auto of(T x, T bits) {
    return kFunction == ShiftLeft ? x << bits : x >> bits;
  }
};

/// Vectors cannot divide integers, but a double's quotient truncates exactly for operands of this size.
template <ElementFunction kFunction>
struct IntegerDivision {
  /// A sum with this has a small integer in its low bits. Before AVX-512, nothing else converts 64 of them.
  static constexpr double kShift = 0x1.8p52;

  template <class T>
  static HWY_INLINE bool suits(T a, T b) {
    if constexpr (sizeof(T) == 4) return (b != 0) & (a != std::numeric_limits<T>::min());
    constexpr uint64_t kLimit = uint64_t{1} << 50;
    return (b != 0) &
           ((((static_cast<uint64_t>(a) + kLimit) | (static_cast<uint64_t>(b) + kLimit)) >> 51) == 0);
  }
  template <class T>
  static HWY_INLINE T of(T a, T b) {
    const auto real = [](T x) {
      return sizeof(T) == 4 ? static_cast<double>(x)
                            : std::bit_cast<double>(x + std::bit_cast<int64_t>(kShift)) - kShift;
    };
    const double quotient = std::trunc(real(a) / real(b));
    const double rest = real(a) - quotient * real(b);
    const double result =
        kFunction == Div ? quotient : rest + (kFunction == Mod && rest * real(b) < 0 ? real(b) : 0);
    if constexpr (sizeof(T) == 4) return static_cast<T>(result);
    return static_cast<T>(std::bit_cast<int64_t>(result + kShift) - std::bit_cast<int64_t>(kShift));
  }
};

/// In doubles, a quotient of this size truncates exactly, and its product with a float is exact too.
struct FloatRemainder {
  static HWY_INLINE bool suits(float a, float b) {
    const bool is_near = std::abs(a) < std::abs(b) * 0x1p28F;
    const bool is_finite = std::abs(b) < std::numeric_limits<float>::infinity();
    return is_near & is_finite;
  }
  static HWY_INLINE float of(float a, float b) {
    const double whole = static_cast<int32_t>(static_cast<double>(a) / b);
    return std::copysign(static_cast<float>(a - whole * b), a);
  }
};

template <class Function, class... Types>
ElementLoop unary_loop(DataType type) {
  return loop_for_type<Types...>(type, []<class T>(T) { return LoopOf<Function, T, T>::run; });
}

template <class Function, class... Types>
ElementLoop binary_loop(DataType type) {
  return loop_for_type<Types...>(type, []<class T>(T) { return LoopOf<Function, T, T, T>::run; });
}

template <class Function, class... Types>
ElementLoop test_loop(DataType type) {
  return loop_for_type<Types...>(type, []<class T>(T) { return LoopOf<Function, uint8_t, T>::run; });
}

template <auto kLoop>
bool with_operands_swapped(const void* const* x, void* y, int64_t count) {
  return kLoop(std::array{x[1], x[0]}.data(), y, count);
}

template <ElementFunction kFunction>
ElementLoop comparison_loop(DataType type, bool swaps = false) {
  return loop_for_type<float, double, int32_t, int64_t, uint8_t, int8_t>(type, [swaps]<class T>(T) {
    constexpr ElementLoop kLoop = LoopOf<Plain<kFunction>, uint8_t, T, T>::run;
    return swaps ? with_operands_swapped<kLoop> : kLoop;
  });
}

/// For the functions whose bits do not depend on a sign.
DataType as_unsigned(DataType type) {
  switch (type) {
    case DataType::Bool:
    case DataType::Int8: return DataType::UInt8;
    case DataType::Int32: return DataType::UInt32;
    case DataType::Int64: return DataType::UInt64;
    default: return type;
  }
}

template <ElementFunction kFunction>
ElementLoop wrapping_loop(DataType type) {
  return binary_loop<Plain<kFunction>, float, double, uint8_t, uint32_t, uint64_t>(as_unsigned(type));
}

template <ElementFunction kFunction>
ElementLoop bitwise_loop(DataType type) {
  return binary_loop<Plain<kFunction>, uint8_t, uint32_t, uint64_t>(as_unsigned(type));
}

ElementLoop where_loop(DataType type) {
  const auto choose = []<class T>(T) { return LoopOf<Plain<Where>, T, uint8_t, T, T>::run; };
  return loop_for_type<float, double, uint8_t, uint32_t, uint64_t>(as_unsigned(type), choose);
}

ElementLoop clip_loop(DataType type) {
  const auto choose = []<class T>(T) { return LoopOf<Plain<Clip>, T, T, T, T>::run; };
  return loop_for_type<double, int32_t, int64_t, uint8_t, int8_t>(type, choose);
}

template <ElementFunction kFunction>
ElementLoop division_loop(DataType type) {
  if (kFunction == Fmod && type == DataType::Float32) return LoopOf<FloatRemainder, float, float, float>::run;
  const ElementLoop of_floats = kFunction == Div ? binary_loop<Plain<Div>, float, double>(type) : nullptr;
  return of_floats ? of_floats : binary_loop<IntegerDivision<kFunction>, int32_t, int64_t>(type);
}

}  // namespace

ElementLoop element_loop(ElementFunction function, DataType type) {
  switch (function) {
    case Abs: return unary_loop<Plain<Abs>, double, int32_t, int64_t>(type);
    case Neg: return unary_loop<Plain<Neg>, double, int32_t, int64_t>(type);
    case Sign: return unary_loop<Plain<Sign>, double, int32_t, int64_t>(type);
    case Relu: return unary_loop<Plain<Relu>, double, int32_t, int64_t>(type);
    case Not: return unary_loop<Plain<Not>, uint8_t>(as_unsigned(type));
    case BitwiseNot: return unary_loop<Plain<BitwiseNot>, uint8_t, uint32_t, uint64_t>(as_unsigned(type));
    case IsNaN: return test_loop<Plain<IsNaN>, float, double>(type);
    case IsInf: return test_loop<Plain<IsInf>, float, double>(type);
    case Add: return wrapping_loop<Add>(type);
    case Sub: return wrapping_loop<Sub>(type);
    case Mul: return wrapping_loop<Mul>(type);
    case Div: return division_loop<Div>(type);
    case Mod: return division_loop<Mod>(type);
    case Fmod: return division_loop<Fmod>(type);
    case Min: return binary_loop<Plain<Min>, float, double, int32_t, int64_t, uint8_t, int8_t>(type);
    case Max: return binary_loop<Plain<Max>, float, double, int32_t, int64_t, uint8_t, int8_t>(type);
    case BitwiseAnd: return bitwise_loop<BitwiseAnd>(type);
    case BitwiseOr: return bitwise_loop<BitwiseOr>(type);
    case BitwiseXor: return bitwise_loop<BitwiseXor>(type);
    case ShiftLeft: return binary_loop<Shift<ShiftLeft>, uint8_t, uint32_t, uint64_t>(type);
    case ShiftRight: return binary_loop<Shift<ShiftRight>, uint8_t, uint32_t, uint64_t>(type);
    case Equal: return comparison_loop<Equal>(type == DataType::Bool ? DataType::UInt8 : type);
    case Less:
    case Greater: return comparison_loop<Less>(type, function == Greater);
    case LessOrEqual:
    case GreaterOrEqual: return comparison_loop<LessOrEqual>(type, function == GreaterOrEqual);
    case And: return binary_loop<Plain<And>, uint8_t>(as_unsigned(type));
    case Or: return binary_loop<Plain<Or>, uint8_t>(as_unsigned(type));
    case Xor: return binary_loop<Plain<Xor>, uint8_t>(as_unsigned(type));
    case Clip: return clip_loop(type);
    case Where: return where_loop(type);
    default: return kernels::loop_through_doubles(function, type);
  }
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(element_loop);

ElementLoop element_loop(ElementFunction function, DataType type) {
  return HWY_DYNAMIC_DISPATCH(element_loop)(function, type);
}

}  // namespace tercel::kernels
#endif
