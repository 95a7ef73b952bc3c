#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.h"
#include "graph/cause.h"

namespace tercel {

/// A size that is a number, or a polynomial over sizes that are unknown until the model runs.
///
/// One shape rule serves both loading, where sizes may be symbolic, and planning, where they are numbers and
/// the arithmetic is that of checked integers.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}

  /// A new unknown, equal to no other, whatever its name.
  static Dim symbol(std::string name, Causes causes);
  /// A new unknown that may be negative, such as an element of a target shape.
  static Dim any_integer(Causes causes);

  bool known() const { return terms_ == nullptr; }
  bool is(int64_t value) const { return known() && constant_ == value; }
  /// True only if it is 0 or more for all inputs. Every `symbol` counts as a size.
  bool never_negative() const;
  /// Throws unless `known()`.
  int64_t value() const;
  Causes causes() const;
  /// "64", "batch", "4*batch + 1", "?"
  std::string to_string() const;

  /// True only if the two are equal for all inputs. See `conflict` for the opposite.
  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

  /// `a / b`, if that is whole for all inputs. A negative `b` is not tried, as the quotient might overflow.
  friend std::optional<Dim> exact_div(const Dim& a, const Dim& b);
  /// `b` must be positive.
  friend Dim floor_div(const Dim& a, const Dim& b);
  /// An unknown that is some function of `a` and `b`: the same `function` of equal operands is equal.
  friend Dim opaque_dim(std::string_view function, const Dim& a, const Dim& b);
  /// The size that two sizes broadcast to, or nothing if they cannot.
  friend std::optional<Dim> broadcast_dim(const Dim& a, const Dim& b);

 private:
  friend Dim min_dim(const Dim& a, const Dim& b);

  struct Atom;
  struct Term;
  using Terms = std::vector<Term>;

  Dim(int64_t constant, Terms terms);
  static Dim from_atom(Atom atom);
  const Atom* as_atom() const;
  std::span<const Term> terms() const;
  uint64_t fingerprint() const;

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;
};

using Dims = std::vector<Dim>;

/// True only if the two differ for all inputs. Shape rules refuse a conflict, and let the rest wait for the
/// run.
inline bool conflict(const Dim& a, const Dim& b) { return a.known() && b.known() && a.value() != b.value(); }

/// False only if the two shapes differ for all inputs.
bool shapes_may_match(std::span<const Dim> a, std::span<const Dim> b);

Dim ceil_div(const Dim& a, const Dim& b);
Dim min_dim(const Dim& a, const Dim& b);
Dim max_dim(const Dim& a, const Dim& b);
Dim product(std::span<const Dim> dims);

Dims to_dims(std::span<const int64_t> sizes);
/// The numbers, if all are known.
std::optional<std::vector<int64_t>> known_sizes(std::span<const Dim> dims);
/// "[batch, 3, 224, 224]"
std::string list_text(std::span<const Dim> dims);

}  // namespace tercel

template <>
struct fmt::formatter<tercel::Dim> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const tercel::Dim& dim, format_context& context) {
    return fmt::format_to(context.out(), "{}", dim.to_string());
  }
};
