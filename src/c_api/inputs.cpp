#include "c_api/inputs.h"

#include "base/text.h"
#include "c_api/guard.h"
#include "tensor/access.h"
#include "tensor/data_type.h"
#include "tensor/spare_bits.h"

namespace tercel {
namespace {

/// Returns the number of elements.
int64_t check_c_tensor(const tercel_tensor& given) {
  const auto type = static_cast<DataType>(given.type);
  const auto size = static_cast<int64_t>(tercel_type_size(given.type));
  if (size == 0) fail(ErrorCode::InvalidArgument, "type is {}, which is no element type", given.type);
  if (given.rank < 0) fail(ErrorCode::InvalidArgument, "rank is {}, but must not be negative", given.rank);
  const IntSpan shape = c_array(given.shape, given.rank, "shape");
  const int64_t count = element_count(shape);
  if (const int64_t needed = checked_mul(count, size); std::cmp_not_equal(needed, given.bytes)) {
    fail(ErrorCode::InvalidArgument, "{}{} takes {} bytes, but bytes is {}", type, list_text(shape), needed,
         given.bytes);
  }
  if (count > 0) non_null(given.data, "data");
  return count;
}

Tensor copy_c_strings(const tercel_tensor& given, IntSpan shape) {
  Tensor tensor = Tensor::zeros({shape.begin(), shape.end()}, DataType::String);
  const auto* texts = static_cast<const char* const*>(given.data);
  for (std::string& text : tensor.mutable_values<std::string>()) text = non_null(*texts++, "a string");
  return tensor;
}

/// Reuses the memory of the shape of `tensor`.
void lend_c_tensor(const tercel_tensor& given, std::string_view name, Tensor& tensor) try {
  const int64_t count = check_c_tensor(given);
  const IntSpan shape(given.shape, given.rank);
  if (given.type == TERCEL_STRING) {
    tensor = copy_c_strings(given, shape);
    return;
  }
  TensorAccess::rebind(tensor, static_cast<DataType>(given.type), shape, count,
                       count > 0 ? const_cast<void*>(given.data) : no_elements());
  const bool has_byte_elements = std::cmp_equal(count, given.bytes);
  if (has_byte_elements) tensor = without_spare_bits(std::move(tensor));
} catch (const Error& error) {
  fail(ErrorCode::InvalidArgument, "input '{}': {}", name, error.what());
}

void refuse_container_inputs(const Runner& runner) {
  for (const ValueSpec& spec : runner.inputs()) {
    if (spec.type.starts_with("seq") || spec.type.starts_with("map")) {
      fail(ErrorCode::Unsupported,
           "input '{}' is {}, but the C interface carries only tensors; use C++ or Python", spec.name,
           spec.type);
    }
  }
}

}  // namespace

void* no_elements() {
  static std::max_align_t nothing;
  return &nothing;
}

bool bind_c_inputs(const RunnerHandle& handle, std::span<const tercel_tensor> given, CallMemory& memory) {
  const std::vector<ValueSpec>& specs = handle.runner.inputs();
  if (given.size() != specs.size()) return false;
  memory.inputs.resize(specs.size());
  memory.is_given.assign(specs.size(), false);
  for (size_t i = 0; i < given.size(); ++i) {
    const std::optional<size_t> at = handle.inputs.find(given[i].name, i);
    if (!at || memory.is_given[*at] || specs[*at].element_type == DataType::Undefined) return false;
    memory.is_given[*at] = true;
    lend_c_tensor(given[i], specs[*at].name, memory.inputs[*at]);
  }
  return true;
}

std::map<std::string, Value> named_c_inputs(const RunnerHandle& handle,
                                            std::span<const tercel_tensor> given) {
  refuse_container_inputs(handle.runner);
  std::map<std::string, Value> named;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string name =
        given[i].name ? given[i].name : handle.runner.inputs()[handle.inputs.at(nullptr, i)].name;
    Tensor tensor;
    lend_c_tensor(given[i], name, tensor);
    if (!named.emplace(name, std::move(tensor)).second)
      fail(ErrorCode::InvalidArgument, "input '{}' is given twice", name);
  }
  return named;
}

}  // namespace tercel

size_t tercel_type_size(tercel_type type) {
  return type == TERCEL_STRING ? sizeof(const char*)
                               : tercel::element_size(static_cast<tercel::DataType>(type));
}
