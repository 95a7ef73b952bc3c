#include "tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace tercel {
namespace {

static_assert(std::endian::native == std::endian::little, "Java's tensors are little-endian");

struct JavaTensor {
  tercel_tensor view;
  /// Where the elements belong, if `view` has only room for a copy of them.
  jbyteArray array;
};

/// It leaves one local reference, to the array or the buffer, which keeps the memory alive.
JavaTensor open_java_tensor(JniArena& arena, jobject tensor) {
  JNIEnv& env = arena.env();
  const JavaMembers& java = java_members();
  auto* java_shape = static_cast<jintArray>(env.GetObjectField(tensor, java.shape));
  const jsize rank = env.GetArrayLength(java_shape);
  const std::span<jint> sizes = arena.allocate<jint>(rank);
  env.GetIntArrayRegion(java_shape, 0, rank, sizes.data());
  env.DeleteLocalRef(java_shape);

  const std::span<int64_t> shape = arena.allocate<int64_t>(rank);
  std::copy(sizes.begin(), sizes.end(), shape.begin());
  tercel_tensor view{.type = env.GetIntField(tensor, java.type_code), .rank = rank, .shape = shape.data()};
  view.bytes = tercel_type_size(view.type);
  for (const jint size : sizes) view.bytes *= static_cast<size_t>(size);

  auto* array = static_cast<jbyteArray>(env.GetObjectField(tensor, java.array));
  view.data = array ? arena.allocate<jbyte>(view.bytes).data()
                    : env.GetDirectBufferAddress(env.GetObjectField(tensor, java.bytes));
  return {view, array};
}

std::span<JavaTensor> open_java_tensors(JniArena& arena, jobjectArray java_names, jobjectArray tensors) {
  constexpr jsize kSpareReferences = 8;
  JNIEnv& env = arena.env();
  const jsize count = env.GetArrayLength(tensors);
  if (count > 4 && env.EnsureLocalCapacity(count + kSpareReferences) != JNI_OK) throw std::bad_alloc();
  const std::span<const char*> names = arena.copy_texts(java_names);
  const std::span<JavaTensor> opened = arena.allocate<JavaTensor>(count);
  for (jsize i = 0; i < count; ++i) {
    const char* name = names.empty() ? nullptr : names[i];
    jobject tensor = env.GetObjectArrayElement(tensors, i);
    if (!tensor) {
      throw JniFailure(TERCEL_INVALID_ARGUMENT, name ? fmt::format("the tensor for '{}' is null", name)
                                                     : fmt::format("tensor {} is null", i));
    }
    opened[i] = open_java_tensor(arena, tensor);
    opened[i].view.name = name;
    env.DeleteLocalRef(tensor);
  }
  return opened;
}

jbyte* elements_of(const JavaTensor& tensor) {
  return static_cast<jbyte*>(const_cast<void*>(tensor.view.data));
}

void check_result_shape(const NativeRunner& runner, size_t i, const tercel_buffer& result,
                        const tercel_tensor& given) {
  const std::span<const int64_t> actual(result.shape, result.rank);
  const std::span<const int64_t> expected(given.shape, given.rank);
  if (std::equal(actual.begin(), actual.end(), expected.begin(), expected.end())) return;
  throw JniFailure(TERCEL_INVALID_ARGUMENT,
                   fmt::format("output '{}' has shape [{}], but its tensor has [{}]",
                               given.name ? given.name : runner.info().outputs[i]->name,
                               fmt::join(actual, ", "), fmt::join(expected, ", ")));
}

void check_java_can_hold(const tercel_tensor& result) {
  constexpr tercel_type kHeld[] = {TERCEL_FLOAT32, TERCEL_UINT8, TERCEL_INT8, TERCEL_INT16,
                                   TERCEL_INT32,   TERCEL_INT64, TERCEL_BOOL};
  if (std::find(std::begin(kHeld), std::end(kHeld), result.type) == std::end(kHeld)) {
    throw JniFailure(
        TERCEL_UNSUPPORTED,
        fmt::format("output '{}' is not float, int64, int32, int16, int8, uint8 or bool, which are all "
                    "that a Java Tensor holds; name the other outputs, or add a Cast to the model",
                    result.name));
  }
  constexpr jsize kLongest = std::numeric_limits<jsize>::max() - 8;
  const auto is_too_long = [](int64_t size) { return size > kLongest; };
  if (result.bytes > size_t{kLongest} || std::any_of(result.shape, result.shape + result.rank, is_too_long)) {
    throw JniFailure(
        TERCEL_UNSUPPORTED,
        fmt::format("output '{}' is over 2 GB, which Java cannot hold; use a smaller batch", result.name));
  }
}

jobject new_java_tensor(JniArena& arena, const tercel_tensor& result) {
  check_java_can_hold(result);
  JNIEnv& env = arena.env();
  const std::span<jint> sizes = arena.allocate<jint>(result.rank);
  std::copy_n(result.shape, result.rank, sizes.begin());
  jintArray shape = unless_thrown(env.NewIntArray(result.rank));
  env.SetIntArrayRegion(shape, 0, result.rank, sizes.data());
  jbyteArray elements = new_byte_array(env, result.data, result.bytes);
  jobject tensor =
      env.CallStaticObjectMethod(java_members().native, java_members().result, result.type, shape, elements);
  if (env.ExceptionCheck()) throw PendingJavaException();
  env.DeleteLocalRef(shape);
  env.DeleteLocalRef(elements);
  return tensor;
}

}  // namespace

std::span<tercel_tensor> read_java_inputs(JniArena& arena, jobjectArray names, jobjectArray tensors) {
  const std::span<JavaTensor> opened = open_java_tensors(arena, names, tensors);
  const std::span<tercel_tensor> views = arena.allocate<tercel_tensor>(opened.size());
  for (size_t i = 0; i < opened.size(); ++i) {
    views[i] = opened[i].view;
    if (!opened[i].array) continue;
    arena.env().GetByteArrayRegion(opened[i].array, 0, static_cast<jsize>(views[i].bytes),
                                   elements_of(opened[i]));
    arena.env().DeleteLocalRef(opened[i].array);
  }
  return views;
}

void run_into_java_tensors(JniArena& arena, const NativeRunner& runner, std::span<const tercel_tensor> inputs,
                           jobjectArray names, jobjectArray tensors) {
  const std::span<JavaTensor> outputs = open_java_tensors(arena, names, tensors);
  const std::span<tercel_buffer> buffers = arena.allocate<tercel_buffer>(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const tercel_tensor& view = outputs[i].view;
    buffers[i] = {
        .name = view.name, .data = elements_of(outputs[i]), .capacity = view.bytes, .type = view.type};
  }
  const tercel_status status = runner.run_into(inputs, buffers);
  // A buffer that is too small has the wrong shape, which is what a Java caller needs to hear.
  if (status != TERCEL_BUFFER_TOO_SMALL) check_status(status);
  for (size_t i = 0; i < outputs.size(); ++i) check_result_shape(runner, i, buffers[i], outputs[i].view);
  for (const JavaTensor& output : outputs) {
    if (output.array)
      arena.env().SetByteArrayRegion(output.array, 0, static_cast<jsize>(output.view.bytes),
                                     elements_of(output));
  }
}

jobjectArray new_java_tensors(JniArena& arena, const tercel_results& results) {
  JNIEnv& env = arena.env();
  const auto count = static_cast<jsize>(results.count);
  jobjectArray tensors = unless_thrown(env.NewObjectArray(count, java_members().tensor, nullptr));
  for (jsize i = 0; i < count; ++i) {
    if (results.tensors[i].type == TERCEL_UNDEFINED) continue;
    jobject tensor = new_java_tensor(arena, results.tensors[i]);
    env.SetObjectArrayElement(tensors, i, tensor);
    env.DeleteLocalRef(tensor);
  }
  return tensors;
}

}  // namespace tercel
