// A run whose outputs the caller owns.
#include <algorithm>

#include "base/text.h"
#include "c_api/guard.h"
#include "c_api/inputs.h"
#include "c_api/outputs.h"
#include "tensor/access.h"
#include "tensor/convert.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

bool shares_bytes(const tercel_buffer& buffer, const void* data, size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(buffer.data);
  const auto second = reinterpret_cast<std::uintptr_t>(data);
  return buffer.capacity > 0 && bytes > 0 &&
         (first <= second ? second - first < buffer.capacity : first - second < bytes);
}

bool is_aligned_for(void* data, DataType type) {
  return reinterpret_cast<std::uintptr_t>(data) % alignof(double) == 0 ||
         is_aligned(Tensor::borrow(std::span(static_cast<std::byte*>(data), element_size(type)), {}, type));
}

void check_c_buffer(const tercel_buffer& buffer, const ValueSpec& spec) {
  refuse_container_output(spec);
  if (buffer.type == TERCEL_STRING || spec.element_type == DataType::String) {
    fail(ErrorCode::Unsupported, "output '{}': a buffer cannot hold strings; use tercel_session_run",
         spec.name);
  }
  const auto type = static_cast<DataType>(buffer.type);
  if (element_size(type) == 0) {
    fail(ErrorCode::InvalidArgument, "output '{}': type is {}, which is no element type", spec.name,
         buffer.type);
  }
  if (buffer.capacity == 0) return;
  if (!buffer.data) fail(ErrorCode::InvalidArgument, "output '{}': data is NULL", spec.name);
  if (!is_aligned_for(buffer.data, type)) {
    fail(ErrorCode::InvalidArgument, "the memory of output '{}' is not aligned for {}", spec.name, type);
  }
}

/// It borrows a session's `CallMemory`. List nodes are spliced in and out, so that nothing is allocated.
class BufferedRun {
 public:
  BufferedRun(const RunnerHandle& handle, std::span<const tercel_tensor> inputs,
              std::span<tercel_buffer> buffers)
      : handle_(handle), specs_(handle.runner.outputs()), inputs_(inputs), buffers_(buffers) {
    const std::scoped_lock lock(handle.mutex);
    if (handle.idle_memory.empty()) handle.idle_memory.emplace_back();
    held_.splice(held_.begin(), handle.idle_memory, handle.idle_memory.begin());
  }
  BufferedRun(const BufferedRun&) = delete;
  BufferedRun& operator=(const BufferedRun&) = delete;

  ~BufferedRun() {
    if (is_short_) memory().spares.clear();
    const std::scoped_lock lock(handle_.mutex);
    handle_.idle_memory.splice(handle_.idle_memory.begin(), held_);
  }

  void run() {
    bind_buffers();
    if (bind_c_inputs(handle_, inputs_, memory())) {
      handle_.runner.run_placed(memory().inputs, [this](size_t i, DataType type, const Shape& shape) {
        return place(i, type, shape);
      });
    } else {
      run_by_name();
    }
  }

 private:
  CallMemory& memory() { return held_.front(); }

  void bind_buffers() {
    memory().buffers.assign(specs_.size(), nullptr);
    for (size_t i = 0; i < buffers_.size(); ++i) {
      const size_t at = handle_.outputs.at(buffers_[i].name, i);
      if (std::exchange(memory().buffers[at], &buffers_[i]))
        fail(ErrorCode::InvalidArgument, "output '{}' is given twice", specs_[at].name);
      check_c_buffer(buffers_[i], specs_[at]);
      if (overlaps_others(i)) {
        fail(ErrorCode::InvalidArgument,
             "output '{}' overlaps an input or another output; give it memory of its own", specs_[at].name);
      }
    }
  }

  bool overlaps_others(size_t i) const {
    const auto is_input = [&](const tercel_tensor& other) {
      return shares_bytes(buffers_[i], other.data, other.bytes);
    };
    const auto is_output = [&](const tercel_buffer& other) {
      return shares_bytes(buffers_[i], other.data, other.capacity);
    };
    return std::any_of(inputs_.begin(), inputs_.end(), is_input) ||
           std::any_of(buffers_.data(), &buffers_[i], is_output);
  }

  void run_by_name() {
    const std::vector<Value> values = handle_.runner.run_named(named_c_inputs(handle_, inputs_), {});
    for (size_t i = 0; i < values.size(); ++i) {
      if (!memory().buffers[i]) continue;
      const Tensor result = values[i].kind() == Value::Kind::Tensor ? values[i].tensor() : Tensor();
      void* target = place(i, result.type(), result.shape());
      copy_elements(result.type(), result.data(), target, result.size());
    }
  }

  void* place(size_t i, DataType type, const Shape& shape) {
    tercel_buffer* buffer = memory().buffers[i];
    if (!buffer) return type == DataType::Undefined ? nullptr : spare(i, type, shape);
    describe_result(specs_[i].name, type, shape, *buffer);
    const bool fits = buffer->bytes <= buffer->capacity;
    is_short_ = is_short_ || !fits;
    // The caller is to learn all shapes at once, and only a run tells those that depend on data.
    if (++placed_ == buffers_.size() && is_short_) fail_short();
    if (!fits) return spare(i, type, shape);
    return buffer->capacity > 0 ? buffer->data : no_elements();
  }

  static void describe_result(const std::string& name, DataType type, const Shape& shape,
                              tercel_buffer& buffer) {
    if (type == DataType::Undefined)
      fail(ErrorCode::Unsupported, "output '{}' holds no tensor in this run; use tercel_session_run", name);
    if (type != static_cast<DataType>(buffer.type)) {
      fail(ErrorCode::InvalidArgument, "output '{}' holds {}, but its buffer's type is {}", name, type,
           static_cast<DataType>(buffer.type));
    }
    if (shape.size() > TERCEL_MAX_BUFFER_RANK) {
      fail(ErrorCode::Unsupported,
           "output '{}' has {} axes, but a buffer has room for {}; use tercel_session_run", name,
           shape.size(), std::size(buffer.shape));
    }
    const int64_t bytes = bytes_for(type, element_count(shape));
    if (!std::in_range<size_t>(bytes)) throw std::bad_alloc();
    buffer.rank = static_cast<std::int32_t>(shape.size());
    std::copy(shape.begin(), shape.end(), buffer.shape);
    buffer.bytes = static_cast<size_t>(bytes);
  }

  void* spare(size_t i, DataType type, const Shape& shape) {
    memory().spares.resize(specs_.size());
    Tensor& tensor = memory().spares[i];
    const int64_t count = element_count(shape);
    if (tensor.type() != type || tensor.size() < count) {
      tensor = {};
      tensor = TensorAccess::allocate(type, {count});
    }
    return tensor.mutable_data();
  }

  [[noreturn]] void fail_short() {
    std::vector<std::string> faults;
    for (size_t i = 0; i < specs_.size(); ++i) {
      const tercel_buffer* buffer = memory().buffers[i];
      if (!buffer || buffer->bytes <= buffer->capacity) continue;
      faults.push_back(fmt::format("output '{}' is {}{} and needs {} bytes, but its buffer has {}",
                                   specs_[i].name, static_cast<DataType>(buffer->type),
                                   list_text(IntSpan(buffer->shape, buffer->rank)), buffer->bytes,
                                   buffer->capacity));
    }
    throw BufferTooSmall(join(faults, "; "));
  }

  const RunnerHandle& handle_;
  const std::vector<ValueSpec>& specs_;
  std::span<const tercel_tensor> inputs_;
  std::span<tercel_buffer> buffers_;
  std::list<CallMemory> held_;
  size_t placed_ = 0;
  bool is_short_ = false;
};

}  // namespace
}  // namespace tercel

tercel_status tercel_session_run_into(const tercel_session* session, const tercel_tensor* inputs,
                                      size_t input_count, tercel_buffer* outputs, size_t output_count) {
  using namespace tercel;
  return status_of_call([&] {
    BufferedRun(non_null(session, "session")->calls, c_array(inputs, input_count, "inputs"),
                c_array(outputs, output_count, "outputs"))
        .run();
  });
}

tercel_status tercel_stream_run_into(tercel_stream* stream, const tercel_tensor* inputs, size_t input_count,
                                     tercel_buffer* outputs, size_t output_count) {
  using namespace tercel;
  return status_of_call([&] {
    BufferedRun(non_null(stream, "stream")->calls, c_array(inputs, input_count, "inputs"),
                c_array(outputs, output_count, "outputs"))
        .run();
  });
}
