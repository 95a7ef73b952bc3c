#pragma once

#include <jni.h>

#include <exception>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <string>

#include "tercel/tercel.h"

namespace tercel {

/// What the native code uses of the jar. META-INF/proguard/tercel.pro must keep each of these.
struct JavaMembers {
  jclass native;
  jmethodID failure;
  jmethodID result;
  jclass tensor;
  jfieldID type_code;
  jfieldID shape;
  jfieldID array;
  jfieldID bytes;
};

void find_java_members(JNIEnv& env);
const JavaMembers& java_members();

/// A Java exception is pending, and the native code only has to return.
struct PendingJavaException {};

class JniFailure : public std::runtime_error {
 public:
  JniFailure(tercel_status status, const std::string& message) : runtime_error(message), status_(status) {}
  tercel_status status() const { return status_; }

 private:
  tercel_status status_;
};

inline void check_status(tercel_status status) {
  if (status != TERCEL_OK) throw JniFailure(status, tercel_last_error());
}

/// For the JNI functions that give null when they throw.
template <class Pointer>
Pointer unless_thrown(Pointer pointer) {
  if (!pointer) throw PendingJavaException();
  return pointer;
}

/// Makes the C++ exception that is being handled a pending Java one.
void rethrow_in_java(JNIEnv& env) noexcept;

jbyteArray new_byte_array(JNIEnv& env, const void* data, size_t bytes);

/// The memory of one call, which is on the stack for a small model. Java's arrays are copied here rather than
/// pinned, since a pinned array can hold up the garbage collector for as long as the model runs.
class JniArena {
 public:
  explicit JniArena(JNIEnv& env) : env_(env) {}

  JNIEnv& env() const { return env_; }

  /// Uninitialised.
  template <class T>
  std::span<T> allocate(size_t count) {
    return {static_cast<T*>(memory_.allocate(count * sizeof(T) + 1, alignof(std::max_align_t))), count};
  }

  /// A NUL follows the copy.
  std::span<const char> copy(jbyteArray array);
  /// Nothing for null.
  std::span<const char*> copy_texts(jobjectArray arrays);

 private:
  JNIEnv& env_;
  std::byte stack_[8192];
  std::pmr::monotonic_buffer_resource memory_{stack_, sizeof stack_, std::pmr::new_delete_resource()};
};

}  // namespace tercel
