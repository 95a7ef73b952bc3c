#include "java_vm.h"

#include <cstring>

namespace tercel {
namespace {

JavaMembers found_java_members;

/// Weak, so that the class loader can be collected. It lives while any native method of its classes runs.
jclass find_java_class(JNIEnv& env, const char* name) {
  return static_cast<jclass>(unless_thrown(env.NewWeakGlobalRef(unless_thrown(env.FindClass(name)))));
}

void throw_java_failure(JNIEnv& env, tercel_status status, const char* message) noexcept try {
  const JavaMembers& java = java_members();
  jobject exception = env.CallStaticObjectMethod(java.native, java.failure, status,
                                                 new_byte_array(env, message, std::strlen(message)));
  if (!env.ExceptionCheck()) env.Throw(static_cast<jthrowable>(exception));
} catch (const PendingJavaException&) {  // NOLINT(bugprone-empty-catch): Java gets an OutOfMemoryError.
}

}  // namespace

void find_java_members(JNIEnv& env) {
  jclass native = find_java_class(env, "tercel/Native");
  jclass tensor = find_java_class(env, "tercel/Tensor");
  found_java_members = {
      .native = native,
      .failure = unless_thrown(env.GetStaticMethodID(native, "failure", "(I[B)Ljava/lang/RuntimeException;")),
      .result = unless_thrown(env.GetStaticMethodID(native, "result", "(I[I[B)Ltercel/Tensor;")),
      .tensor = tensor,
      .type_code = unless_thrown(env.GetFieldID(tensor, "typeCode", "I")),
      .shape = unless_thrown(env.GetFieldID(tensor, "shape", "[I")),
      .array = unless_thrown(env.GetFieldID(tensor, "array", "[B")),
      .bytes = unless_thrown(env.GetFieldID(tensor, "bytes", "Ljava/nio/ByteBuffer;"))};
}

const JavaMembers& java_members() { return found_java_members; }

void rethrow_in_java(JNIEnv& env) noexcept {
  if (env.ExceptionCheck()) return;
  try {
    throw;
  } catch (const JniFailure& failure) {
    throw_java_failure(env, failure.status(), failure.what());
  } catch (const std::bad_alloc&) {
    throw_java_failure(env, TERCEL_OUT_OF_MEMORY, "there is not enough memory; try smaller inputs");
  } catch (...) {
    throw_java_failure(env, TERCEL_INTERNAL_ERROR, "a call to the Java virtual machine failed");
  }
}

jbyteArray new_byte_array(JNIEnv& env, const void* data, size_t bytes) {
  const auto length = static_cast<jsize>(bytes);
  jbyteArray array = unless_thrown(env.NewByteArray(length));
  if (length > 0) env.SetByteArrayRegion(array, 0, length, static_cast<const jbyte*>(data));
  return array;
}

std::span<const char> JniArena::copy(jbyteArray array) {
  const jsize length = env_.GetArrayLength(array);
  const std::span<char> bytes = allocate<char>(static_cast<size_t>(length) + 1);
  env_.GetByteArrayRegion(array, 0, length, reinterpret_cast<jbyte*>(bytes.data()));
  bytes.back() = '\0';
  return bytes.first(length);
}

std::span<const char*> JniArena::copy_texts(jobjectArray arrays) {
  if (!arrays) return {};
  const std::span<const char*> texts = allocate<const char*>(env_.GetArrayLength(arrays));
  for (size_t i = 0; i < texts.size(); ++i) {
    jobject array = env_.GetObjectArrayElement(arrays, static_cast<jsize>(i));
    texts[i] = copy(static_cast<jbyteArray>(array)).data();
    env_.DeleteLocalRef(array);
  }
  return texts;
}

}  // namespace tercel
