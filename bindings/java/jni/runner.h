#pragma once

#include <span>

#include "java_vm.h"

namespace tercel {

/// The session or the stream whose address a `NativeHandle` holds.
class NativeRunner {
 public:
  NativeRunner(jlong address, jboolean is_stream)
      : address_(reinterpret_cast<void*>(address)),  // NOLINT(performance-no-int-to-ptr)
        is_stream_(is_stream != JNI_FALSE) {}

  tercel_session* session() const { return static_cast<tercel_session*>(address_); }
  tercel_stream* stream() const { return static_cast<tercel_stream*>(address_); }

  const tercel_info& info() const {
    return *(is_stream_ ? tercel_stream_info(stream()) : tercel_session_info(session()));
  }
  void close() const { is_stream_ ? tercel_stream_close(stream()) : tercel_session_close(session()); }

  tercel_status run(std::span<const tercel_tensor> inputs, std::span<const char*> names,
                    tercel_results** results) const {
    return is_stream_ ? tercel_stream_run(stream(), inputs.data(), inputs.size(), names.data(), names.size(),
                                          results)
                      : tercel_session_run(session(), inputs.data(), inputs.size(), names.data(),
                                           names.size(), results);
  }
  tercel_status run_into(std::span<const tercel_tensor> inputs, std::span<tercel_buffer> buffers) const {
    return is_stream_ ? tercel_stream_run_into(stream(), inputs.data(), inputs.size(), buffers.data(),
                                               buffers.size())
                      : tercel_session_run_into(session(), inputs.data(), inputs.size(), buffers.data(),
                                                buffers.size());
  }

 private:
  void* address_;
  bool is_stream_;
};

}  // namespace tercel
