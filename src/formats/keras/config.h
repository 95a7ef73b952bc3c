// A layer's settings, or a call's arguments, as Keras wrote them.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

/// A JSON object. A null counts as absent. A value of the wrong type, or an absent one without a fallback, is
/// an error that names the key.
class KerasConfig {
 public:
  KerasConfig();
  explicit KerasConfig(nlohmann::json object);

  bool has(std::string_view key) const;
  bool get_bool(std::string_view key, std::optional<bool> fallback = {}) const;
  std::int64_t get_int(std::string_view key, std::optional<std::int64_t> fallback = {}) const;
  double get_double(std::string_view key, std::optional<double> fallback = {}) const;
  std::string get_string(std::string_view key, std::optional<std::string_view> fallback = {}) const;

  /// One number, or nested lists of them, flattened. An absent key gives none, and a null in a list gives -1.
  std::vector<std::int64_t> get_ints(std::string_view key) const;
  std::vector<double> get_doubles(std::string_view key) const;

  /// For the few settings that have another form. Tuples have become plain lists.
  const nlohmann::json& json() const { return *object_; }

 private:
  std::shared_ptr<const nlohmann::json> object_;
};

}  // namespace tercel
