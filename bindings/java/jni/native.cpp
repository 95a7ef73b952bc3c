// The native methods of tercel.Native.
#include <memory>

#include "records.h"
#include "tensors.h"

namespace tercel {
namespace {

/// No C++ exception may reach Java.
template <class Action>
auto call_from_java(JNIEnv* env, Action action) noexcept {
  JniArena arena(*env);
  using Result = decltype(action(arena));
  try {
    return action(arena);
  } catch (...) {
    rethrow_in_java(*env);
    return Result();
  }
}

tercel_session* session_at(jlong address) { return NativeRunner(address, JNI_FALSE).session(); }

template <class Description>
jbyteArray new_java_record(JNIEnv& env, const Description& description) {
  const std::string record = java_record_of(description);
  return new_byte_array(env, record.data(), record.size());
}

std::span<const char> direct_bytes(JNIEnv& env, jobject buffer) {
  return {static_cast<const char*>(env.GetDirectBufferAddress(buffer)),
          static_cast<size_t>(env.GetDirectBufferCapacity(buffer))};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

JNIEXPORT jstring JNICALL Java_tercel_Native_version(JNIEnv* env, jclass) {
  return env->NewStringUTF(tercel_version());
}

JNIEXPORT void JNICALL Java_tercel_Native_initialize(JNIEnv* env, jclass) {
  call_from_java(env, [&](JniArena&) { find_java_members(*env); });
}

JNIEXPORT jlong JNICALL Java_tercel_Native_open(JNIEnv* env, jclass, jbyteArray path, jbyteArray array,
                                                jobject direct, jint threads, jboolean optimize,
                                                jlong memory_budget, jlong time_limit_us,
                                                jboolean allow_newer_opset) {
  return call_from_java(env, [&](JniArena& arena) {
    const tercel_options options{.struct_size = sizeof(tercel_options),
                                 .threads = threads,
                                 .no_optimize = optimize == JNI_FALSE,
                                 .memory_budget = memory_budget,
                                 .time_limit_us = time_limit_us,
                                 .allow_newer_opset = allow_newer_opset};
    tercel_session* session = nullptr;
    if (path) {
      check_status(tercel_session_open(arena.copy(path).data(), &options, &session));
    } else {
      const std::span<const char> model = array ? arena.copy(array) : direct_bytes(*env, direct);
      check_status(tercel_session_open_memory(model.data(), model.size(), &options, &session));
    }
    return reinterpret_cast<jlong>(session);
  });
}

JNIEXPORT jlong JNICALL Java_tercel_Native_openStream(JNIEnv* env, jclass, jlong session,
                                                      jobjectArray state) {
  return call_from_java(env, [&](JniArena& arena) {
    const std::span<const char*> names = arena.copy_texts(state);
    const std::span<tercel_state> pairs = arena.allocate<tercel_state>(names.size() / 2);
    for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {names[2 * i], names[2 * i + 1]};
    tercel_stream* stream = nullptr;
    check_status(tercel_stream_open(session_at(session), pairs.data(), pairs.size(), &stream));
    return reinterpret_cast<jlong>(stream);
  });
}

JNIEXPORT void JNICALL Java_tercel_Native_reset(JNIEnv* env, jclass, jlong stream) {
  call_from_java(
      env, [&](JniArena&) { check_status(tercel_stream_reset(NativeRunner(stream, JNI_TRUE).stream())); });
}

JNIEXPORT void JNICALL Java_tercel_Native_truncate(JNIEnv* env, jclass, jlong stream, jlong length) {
  call_from_java(env, [&](JniArena&) {
    check_status(tercel_stream_truncate(NativeRunner(stream, JNI_TRUE).stream(), length));
  });
}

JNIEXPORT void JNICALL Java_tercel_Native_close(JNIEnv*, jclass, jlong address, jboolean is_stream) {
  NativeRunner(address, is_stream).close();
}

JNIEXPORT void JNICALL Java_tercel_Native_cancel(JNIEnv*, jclass, jlong session) {
  tercel_session_cancel(session_at(session));
}

JNIEXPORT jbyteArray JNICALL Java_tercel_Native_describe(JNIEnv* env, jclass, jlong address,
                                                         jboolean is_stream) {
  return call_from_java(
      env, [&](JniArena&) { return new_java_record(*env, NativeRunner(address, is_stream).info()); });
}

JNIEXPORT jobjectArray JNICALL Java_tercel_Native_run(JNIEnv* env, jclass, jlong address, jboolean is_stream,
                                                      jobjectArray input_names, jobjectArray inputs,
                                                      jobjectArray output_names) {
  return call_from_java(env, [&](JniArena& arena) {
    const std::span<tercel_tensor> given = read_java_inputs(arena, input_names, inputs);
    const std::span<const char*> wanted = arena.copy_texts(output_names);
    tercel_results* results = nullptr;
    check_status(NativeRunner(address, is_stream).run(given, wanted, &results));
    const std::unique_ptr<tercel_results, decltype(&tercel_results_free)> owner(results, tercel_results_free);
    return new_java_tensors(arena, *results);
  });
}

JNIEXPORT void JNICALL Java_tercel_Native_runInto(JNIEnv* env, jclass, jlong address, jboolean is_stream,
                                                  jobjectArray input_names, jobjectArray inputs,
                                                  jobjectArray output_names, jobjectArray outputs) {
  call_from_java(env, [&](JniArena& arena) {
    run_into_java_tensors(arena, {address, is_stream}, read_java_inputs(arena, input_names, inputs),
                          output_names, outputs);
  });
}

JNIEXPORT jbyteArray JNICALL Java_tercel_Native_profile(JNIEnv* env, jclass, jlong session,
                                                        jobjectArray input_names, jobjectArray inputs,
                                                        jlong runs) {
  return call_from_java(env, [&](JniArena& arena) {
    const std::span<tercel_tensor> given = read_java_inputs(arena, input_names, inputs);
    tercel_profile* profile = nullptr;
    check_status(tercel_session_profile(session_at(session), given.data(), given.size(), runs, &profile));
    const std::unique_ptr<tercel_profile, decltype(&tercel_profile_free)> owner(profile, tercel_profile_free);
    return new_java_record(*env, *profile);
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace tercel
