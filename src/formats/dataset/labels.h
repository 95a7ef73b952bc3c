#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dataset/options.h"

namespace tercel {

/// The names of the classes, in their order.
class Labels {
 public:
  Labels() = default;
  /// A name may repeat, as two of ImageNet's do. It then finds neither class.
  explicit Labels(std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }
  std::int64_t size() const { return std::ssize(names_); }

  /// Lets `named` find a class by another name too.
  void add_spelling(std::string name, std::int64_t label) { by_name_.emplace(std::move(name), label); }
  /// Whether some name is a number, so that `numbered` takes no index.
  bool has_numbers() const { return !by_number_.empty(); }

  /// The class of just this name, or else the one whose name has the same `label_key`.
  std::optional<std::int64_t> named(std::string_view name) const;
  /// The class whose name is this number. If no name is a number, it is an index instead.
  std::optional<std::int64_t> numbered(double number) const;
  /// The class that a record gives as a name, a number or a one-hot row. Throws `BadRow` if there is none.
  std::int64_t of(const Record& record) const;
  /// Says that `name` is not one of the labels, or why it could be several, to follow the name.
  std::string mismatch_of(std::string_view name) const;

 private:
  static constexpr std::int64_t kSeveral = -1;

  std::vector<std::string> names_;
  std::map<std::string, std::int64_t, std::less<>> by_name_;
  std::map<std::string, std::int64_t, std::less<>> by_key_;
  std::map<double, std::int64_t> by_number_;
};

/// The value of a label that is a finite number, with either decimal mark.
std::optional<double> label_number(std::string_view label);

/// What is left of a label without its case, and with spaces for underscores.
std::string label_key(std::string_view label);

/// The position of the 1, if all else is 0.
std::optional<std::int64_t> one_hot_position(std::span<const double> row);

}  // namespace tercel
