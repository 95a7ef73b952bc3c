#include "formats/keras/config.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

const Json* find_setting(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

[[noreturn]] void fail_setting(std::string_view key, std::string_view expected, const Json& value) {
  if (value.is_structured()) {
    fail(ErrorCode::InvalidModel, "'{}' should be {}, but is an {}", key, expected, value.type_name());
  }
  fail(ErrorCode::InvalidModel, "'{}' should be {}, but is {}", key, expected,
       value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

template <class T>
T fallback_setting(std::string_view key, const std::optional<T>& fallback) {
  if (!fallback) fail(ErrorCode::InvalidModel, "the setting '{}' is missing", key);
  return *fallback;
}

double setting_as_double(std::string_view key, const Json& value) {
  if (!value.is_number()) fail_setting(key, "a number", value);
  return value.get<double>();
}

/// Python code often computes a size as 3.0.
std::int64_t setting_as_int(std::string_view key, const Json& value) {
  constexpr double kLargestExact = 0x1p53;
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (!(std::abs(number) < kLargestExact) || number != std::trunc(number)) {
    fail_setting(key, "a whole number", value);
  }
  return static_cast<std::int64_t>(number);
}

template <class T>
std::vector<T> flatten_setting(const Json& object, std::string_view key,
                               T (*convert)(std::string_view, const Json&)) {
  std::vector<T> numbers;
  std::vector<const Json*> pending;
  if (const Json* value = find_setting(object, key)) pending.push_back(value);
  while (!pending.empty()) {
    const Json& value = *pending.back();
    pending.pop_back();
    if (value.is_array()) {
      for (auto item = value.rbegin(); item != value.rend(); ++item) pending.push_back(&*item);
    } else {
      numbers.push_back(value.is_null() ? -1 : convert(key, value));
    }
  }
  return numbers;
}

}  // namespace

KerasConfig::KerasConfig() : KerasConfig(Json::object()) {}

KerasConfig::KerasConfig(Json object) : object_(std::make_shared<const Json>(std::move(object))) {
  if (!object_->is_object()) fail_setting("config", "an object", *object_);
}

bool KerasConfig::has(std::string_view key) const { return find_setting(*object_, key) != nullptr; }

bool KerasConfig::get_bool(std::string_view key, std::optional<bool> fallback) const {
  const Json* value = find_setting(*object_, key);
  if (value == nullptr) return fallback_setting(key, fallback);
  if (value->is_number()) return value->get<double>() != 0;
  if (!value->is_boolean()) fail_setting(key, "true or false", *value);
  return value->get<bool>();
}

std::int64_t KerasConfig::get_int(std::string_view key, std::optional<std::int64_t> fallback) const {
  const Json* value = find_setting(*object_, key);
  return value == nullptr ? fallback_setting(key, fallback) : setting_as_int(key, *value);
}

double KerasConfig::get_double(std::string_view key, std::optional<double> fallback) const {
  const Json* value = find_setting(*object_, key);
  return value == nullptr ? fallback_setting(key, fallback) : setting_as_double(key, *value);
}

std::string KerasConfig::get_string(std::string_view key, std::optional<std::string_view> fallback) const {
  const Json* value = find_setting(*object_, key);
  if (value == nullptr) return std::string(fallback_setting(key, fallback));
  if (!value->is_string()) fail_setting(key, "text", *value);
  return value->get<std::string>();
}

std::vector<std::int64_t> KerasConfig::get_ints(std::string_view key) const {
  return flatten_setting(*object_, key, setting_as_int);
}

std::vector<double> KerasConfig::get_doubles(std::string_view key) const {
  return flatten_setting(*object_, key, setting_as_double);
}

}  // namespace tercel
