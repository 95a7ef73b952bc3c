#include "ops/move/sort_keys.h"

#include <algorithm>

namespace tercel {
namespace {

template <class T>
void write_number_keys(const void* values, std::span<uint64_t> keys) {
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = sort_key(static_cast<const T*>(values)[i]);
}

void write_string_keys(std::span<const std::string> strings, std::span<uint64_t> keys) {
  std::vector<std::string_view> sorted(strings.begin(), strings.end());
  std::sort(sorted.begin(), sorted.end());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = std::lower_bound(sorted.begin(), sorted.end(), strings[i]) - sorted.begin();
  }
}

}  // namespace

std::span<const uint64_t> sort_keys(RunContext& context, size_t input) {
  const Tensor& tensor = context.input(input);
  const DataType type = tensor.type();
  if (type_class(type) == TypeClass::Unsigned) return context.read<uint64_t>(input);
  const std::span<uint64_t> keys =
      context.scratch<uint64_t>(tensor.size() * (type_class(type) == TypeClass::Complex ? 2 : 1));
  if (type == DataType::String) {
    write_string_keys(tensor.values<std::string>(), keys);
  } else if (type == DataType::Float32 || type == DataType::Complex64) {
    write_number_keys<float>(tensor.data(), keys);
  } else if (type == DataType::Complex128) {
    write_number_keys<double>(tensor.data(), keys);
  } else if (is_float(type)) {
    write_number_keys<double>(context.read<double>(input).data(), keys);
  } else {
    write_number_keys<int64_t>(context.read<int64_t>(input).data(), keys);
  }
  return keys;
}

}  // namespace tercel
