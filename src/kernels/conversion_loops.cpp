#include <cmath>

#include "kernels/element_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conversion_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/element_loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

using std::int16_t, std::int32_t, std::int8_t, std::uint8_t;

/// The loop's own cast does the work.
struct Same {
  template <class T>
  static HWY_INLINE T of(T x) {
    return x;
  }
};

struct IsTrue {
  template <class T>
  static HWY_INLINE uint8_t of(T x) {
    if constexpr (std::is_same_v<T, uint8_t>) return std::min<uint8_t>(x, 1);
    return x != 0 ? 1 : 0;
  }
};

template <class Whole>
struct Truncation {
  template <class T>
  static HWY_INLINE bool suits(T x) {
    return std::abs(x) < static_cast<T>(sizeof(Whole) == 4 ? 0x1p31 : 0x1p63);
  }
  template <class T>
  static HWY_INLINE Whole of(T x) {
    return static_cast<Whole>(x);
  }
};

template <class From, class To>
constexpr ElementLoop conversion() {
  if constexpr (std::is_same_v<From, To>) {
    return nullptr;
  } else if constexpr (std::is_same_v<From, bool>) {
    return LoopOf<IsTrue, To, uint8_t>::run;
  } else if constexpr (std::is_same_v<To, bool>) {
    return LoopOf<IsTrue, uint8_t, From>::run;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return LoopOf<Truncation<std::conditional_t<sizeof(To) == 8, int64_t, int32_t>>, To, From>::run;
  } else {
    return LoopOf<Same, To, From>::run;
  }
}

template <class Choose>
ElementLoop loop_for_usual_type(DataType type, Choose choose) {
  return loop_for_type<float, double, int32_t, int64_t, int16_t, uint8_t, int8_t, bool>(type, choose);
}

}  // namespace

ElementLoop conversion_loop(DataType from, DataType to) {
  return loop_for_usual_type(from, [to]<class From>(From) {
    return loop_for_usual_type(to, []<class To>(To) { return conversion<From, To>(); });
  });
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(conversion_loop);

ElementLoop conversion_loop(DataType from, DataType to) {
  return HWY_DYNAMIC_DISPATCH(conversion_loop)(from, to);
}

}  // namespace tercel::kernels
#endif
