// Keeps exceptions and null pointers from crossing the C interface.
#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "base/function_ref.h"
#include "tercel/tercel.h"

namespace tercel {

/// Runs `action`, and turns what it throws into a status and this thread's last error.
tercel_status status_of_call(FunctionRef<void()> action) noexcept;

/// The one failure that has a status but no `ErrorCode`.
class BufferTooSmall : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
T* non_null(T* pointer, const char* name) {
  if (!pointer) fail(ErrorCode::InvalidArgument, "{} is NULL", name);
  return pointer;
}

/// An array that may be null only if it is empty.
template <class T>
std::span<T> c_array(T* items, std::size_t count, const char* name) {
  return {count > 0 ? non_null(items, name) : items, count};
}

}  // namespace tercel
