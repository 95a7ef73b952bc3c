// Changes that keep an input well formed, and so reach the code behind its parser.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

namespace tercel {

class Dice {
 public:
  explicit Dice(unsigned seed) : generator_(seed) {}

  std::size_t below(std::size_t count) { return generator_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  /// `items` must not be empty.
  template <class List>
  auto& pick(List& items) {
    return items[below(std::size(items))];
  }
  /// Mostly small, or else at the edge of an integer type.
  std::int64_t integer();
  double real();

 private:
  std::minstd_rand generator_;
};

/// Changes a number, a shape, a type or a connection of a binary model. Throws if `input` is not one.
std::string mutate_model(std::string_view input, Dice& dice);
/// Replaces a number, a word, a quoted string or a list.
std::string mutate_token(std::string_view input, Dice& dice);

}  // namespace tercel
