// A run whose outputs the library owns.
#include "c_api/outputs.h"

#include "c_api/guard.h"
#include "c_api/inputs.h"

namespace tercel {
namespace {

[[noreturn]] void fail_container_output(const ValueSpec& spec) {
  fail(ErrorCode::Unsupported,
       "output '{}' is {}, but the C interface carries only tensors; ask for the other outputs by name",
       spec.name, spec.type);
}

/// An array of `const char*`.
const void* c_strings(const Tensor& tensor, const std::string& name, CStorage& storage) {
  std::vector<const char*> pointers;
  for (const std::string& text : tensor.values<std::string>()) {
    if (text.find('\0') != std::string::npos) {
      fail(ErrorCode::Unsupported, "string {} of output '{}' holds a NUL, which a C string cannot",
           pointers.size(), name);
    }
    pointers.push_back(text.c_str());
  }
  return static_cast<const void*>(storage.array(std::move(pointers)));
}

tercel_tensor c_result(const ValueSpec& spec, const Value& value, CStorage& storage) {
  tercel_tensor result{.name = storage.text(spec.name)};
  if (value.kind() == Value::Kind::None) return result;
  if (value.kind() != Value::Kind::Tensor) fail_container_output(spec);
  const Tensor& tensor = *storage.keep(value.tensor());
  result.type = static_cast<tercel_type>(tensor.type());
  result.rank = static_cast<std::int32_t>(tensor.rank());
  result.shape = tensor.shape().data();
  result.data = tensor.type() == DataType::String ? c_strings(tensor, spec.name, storage) : tensor.data();
  result.bytes = static_cast<size_t>(tensor.size()) * tercel_type_size(result.type);
  return result;
}

tercel_results* run_for_c_results(const RunnerHandle& handle, std::span<const tercel_tensor> inputs,
                                  std::span<const char* const> output_names) {
  const std::vector<ValueSpec>& specs = handle.runner.outputs();
  std::vector<const ValueSpec*> wanted;
  std::vector<std::string> names;
  for (size_t i = 0; i < (output_names.empty() ? specs.size() : output_names.size()); ++i) {
    wanted.push_back(&specs[output_names.empty() ? i : handle.outputs.at(output_names[i], i)]);
    refuse_container_output(*wanted.back());
    names.push_back(wanted.back()->name);
  }
  const std::vector<Value> values = handle.runner.run_named(named_c_inputs(handle, inputs), names);
  auto results = std::make_unique<WithStorage<tercel_results>>();
  std::vector<tercel_tensor> tensors;
  for (size_t i = 0; i < values.size(); ++i)
    tensors.push_back(c_result(*wanted[i], values[i], results->storage));
  results->count = tensors.size();
  results->tensors = results->storage.array(std::move(tensors));
  return results.release();
}

template <class Handle>
tercel_status run_c_handle(const Handle* handle, const char* name, const tercel_tensor* inputs,
                           size_t input_count, const char* const* output_names, size_t output_count,
                           tercel_results** results) {
  return status_of_call([&] {
    *non_null(results, "results") = nullptr;
    *results = run_for_c_results(non_null(handle, name)->calls, c_array(inputs, input_count, "inputs"),
                                 c_array(output_names, output_count, "output_names"));
  });
}

}  // namespace

void refuse_container_output(const ValueSpec& spec) {
  if (spec.element_type != DataType::Undefined) return;
  if (spec.type.find("seq(") != std::string::npos || spec.type.find("map(") != std::string::npos)
    fail_container_output(spec);
}

}  // namespace tercel

tercel_status tercel_session_run(const tercel_session* session, const tercel_tensor* inputs,
                                 size_t input_count, const char* const* output_names, size_t output_count,
                                 tercel_results** results) {
  return tercel::run_c_handle(session, "session", inputs, input_count, output_names, output_count, results);
}

tercel_status tercel_stream_run(tercel_stream* stream, const tercel_tensor* inputs, size_t input_count,
                                const char* const* output_names, size_t output_count,
                                tercel_results** results) {
  return tercel::run_c_handle(stream, "stream", inputs, input_count, output_names, output_count, results);
}

void tercel_results_free(tercel_results* results) {
  delete static_cast<tercel::WithStorage<tercel_results>*>(results);
}
