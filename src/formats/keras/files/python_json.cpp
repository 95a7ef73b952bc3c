#include "formats/keras/files/python_json.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "formats/json/json_depth.h"

namespace tercel {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kBareNumberKey = "__bare_number__";
constexpr std::array<std::pair<std::string_view, double>, 3> kBareNumbers{
    {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}}};

/// Puts an object in the place of each bare number.
std::string to_strict_json(std::string_view text) {
  std::string strict;
  while (!text.empty()) {
    std::size_t bare = 0;
    while (bare < kBareNumbers.size() && !text.starts_with(kBareNumbers[bare].first)) ++bare;
    if (bare < kBareNumbers.size()) {
      strict += fmt::format(R"({{"{}":{}}})", kBareNumberKey, bare);
      text.remove_prefix(kBareNumbers[bare].first.size());
    } else {
      const std::size_t length = text.front() == '"' ? quoted_json_length(text) : 1;
      strict += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return strict;
}

/// The value that an object stands for, if it is only a wrapping.
Json* wrapped_python_value(Json& object, bool keeps_arrays) {
  if (json_member(object, "type") == "ndarray") return &object["value"];
  const Json& kind = json_member(object, "class_name");
  const bool is_array = kind == "__numpy__" || kind == "__tensor__";
  if (is_array ? keeps_arrays : kind != "__tuple__" && kind != "TensorShape") return nullptr;
  if (object.contains("items")) return &object["items"];
  Json& config = object["config"];
  return config.is_object() ? &config["value"] : &config;
}

void unwrap_python_values(Json& value, bool keeps_arrays) {
  if (!value.is_structured()) return;
  for (auto item = value.begin(); item != value.end(); ++item)
    unwrap_python_values(*item, keeps_arrays || (value.is_object() && item.key() == "inbound_nodes"));
  if (const Json& bare = json_member(value, kBareNumberKey); bare.is_number_unsigned()) {
    value = kBareNumbers[bare.get<std::size_t>() % kBareNumbers.size()].second;
  } else if (Json* inner = wrapped_python_value(value, keeps_arrays)) {
    Json plain = std::move(*inner);
    value = std::move(plain);
  }
}

}  // namespace

Json parse_python_json(std::string_view text) {
  check_json_depth(text);
  try {
    Json value = Json::parse(to_strict_json(text));
    unwrap_python_values(value, false);
    return value;
  } catch (const Json::exception&) {
    fail(ErrorCode::InvalidModel, "it is not valid JSON; copy or save the model again");
  }
}

const Json& json_member(const Json& object, std::string_view key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

}  // namespace tercel
