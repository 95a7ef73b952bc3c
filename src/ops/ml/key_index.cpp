#include "ops/ml/key_index.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

namespace tercel {
namespace {

/// Nothing for a float that no integer key can match.
std::optional<int64_t> key_code(double value, bool has_float_keys) {
  if (!has_float_keys) {
    return std::abs(value) < 0x1p63 ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  }
  constexpr int64_t kOneOfTheNans = -1;
  if (std::isnan(value)) return kOneOfTheNans;
  return value == 0 ? 0 : std::bit_cast<int64_t>(value);
}

}  // namespace

KeyIndex::KeyIndex(const Tensor& keys)
    : has_float_keys_(is_float(keys.type())), numbers_(keys.type() == DataType::String ? 0 : keys.size()) {
  int64_t position = 0;
  if (keys.type() == DataType::String) {
    for (const std::string& key : keys.values<std::string>()) strings_[key] = position++;
  } else if (has_float_keys_) {
    for (const double key : to_vector<double>(keys))
      numbers_.set(key_code(key, true).value_or(0), position++);
  } else {
    for (const int64_t key : to_vector<int64_t>(keys)) numbers_.set(key, position++);
  }
}

std::span<const int64_t> KeyIndex::find(const Tensor& queries, RunContext& context) const {
  const std::span<int64_t> positions = context.scratch<int64_t>(queries.size());
  if (queries.type() == DataType::String) {
    std::ranges::transform(queries.values<std::string>(), positions.begin(), [&](const std::string& query) {
      const auto found = strings_.find(query);
      return found == strings_.end() ? kAbsent : found->second;
    });
  } else if (is_float(queries.type())) {
    const std::span<double> numbers = context.scratch<double>(queries.size());
    convert_elements(queries.type(), queries.data(), DataType::Float64, numbers.data(), queries.size());
    std::ranges::transform(numbers, positions.begin(), [&](double query) {
      const std::optional<int64_t> code = key_code(query, has_float_keys_);
      return code ? numbers_.find(*code) : kAbsent;
    });
  } else {
    convert_elements(queries.type(), queries.data(), DataType::Int64, positions.data(), queries.size());
    std::ranges::transform(positions, positions.begin(), [&](int64_t query) { return numbers_.find(query); });
  }
  return positions;
}

}  // namespace tercel
