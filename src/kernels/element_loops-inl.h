// Makes an `ElementLoop` of a function of single elements. The compiler vectorises it.
#if defined(TERCEL_KERNELS_ELEMENT_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_ELEMENT_LOOPS_INL_H
#undef TERCEL_KERNELS_ELEMENT_LOOPS_INL_H
#else
#define TERCEL_KERNELS_ELEMENT_LOOPS_INL_H
#endif

#include <utility>

#include "kernels/element_loops.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// `Function::of(x...)` gives a result. If there is a `Function::suits(x...)`, it says whether that may be
/// called.
template <class Function, class Y, class... X>
struct LoopOf {
  static bool run(const void* const* x, void* y, int64_t count) {
    return with_types(x, static_cast<Y*>(y), count, std::index_sequence_for<X...>());
  }

 private:
  template <size_t... kIndex>
  static HWY_INLINE bool with_types(const void* const* x, Y* y, int64_t count,
                                    std::index_sequence<kIndex...> /*indices*/) {
    return loop(y, count, static_cast<const X*>(x[kIndex])...);
  }

  static HWY_INLINE bool loop(Y* y, int64_t count, const X*... x) {
    if constexpr (requires { Function::suits(*x...); }) {
      // As wide as an operand, so that the test needs no shuffles.
      hwy::UnsignedFromSize<std::max({sizeof(X)...})> unsuited = 0;
#pragma omp simd reduction(| : unsuited)
      for (int64_t i = 0; i < count; ++i) unsuited |= Function::suits(x[i]...) ? 0 : 1;
      if (unsuited != 0) return false;
    }
#pragma omp simd
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these bytes are numbers.
    for (int64_t i = 0; i < count; ++i) y[i] = static_cast<Y>(Function::of(x[i]...));
    return true;
  }
};

/// What `choose(T())` gives for the one of `Types` that is `type`, or null.
template <class... Types, class Choose>
ElementLoop loop_for_type(DataType type, Choose choose) {
  ElementLoop found = nullptr;
  ((found = type == data_type_of<Types> ? choose(Types()) : found), ...);
  return found;
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
