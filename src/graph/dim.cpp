#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>

#include "base/text.h"

namespace tercel {
namespace {

// Past these an expression becomes one opaque unknown, which keeps inference linear in the graph.
constexpr size_t kMostTerms = 8;
constexpr size_t kMostFactors = 8;
constexpr size_t kLongestDimText = 60;
constexpr int64_t kLargestCoefficient = int64_t{1} << 60;

/// Two rounds of SplitMix64's finaliser.
uint64_t mix_fingerprint(uint64_t seed, uint64_t value) {
  const auto scramble = [](uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  };
  return scramble(scramble(seed + 0x9E3779B97F4A7C15) + value);
}

bool result_never_negative(std::string_view function, const Dim& a, const Dim& b) {
  if (function == "max") return a.never_negative() || b.never_negative();
  const bool keeps_sign = function == "min" || function == "add" || function == "mul" ||
                          function == "floordiv" || function == "mod";
  return keeps_sign && a.never_negative() && b.never_negative();
}

}  // namespace

struct Dim::Atom {
  /// Stands for the whole expression, so that comparing never walks it.
  uint64_t fingerprint = 0;
  std::string text;
  Causes causes;
  bool never_negative = true;
  /// For the result of broadcasting: the sorted fingerprints of all the sizes that went into it.
  std::vector<uint64_t> broadcast_of;
  /// For a size cut to a positive limit: the fingerprint of the uncut size, which it broadcasts to.
  std::optional<uint64_t> cut_from;
};

struct Dim::Term {
  /// Orders atoms by fingerprint, and so gives each polynomial one form.
  struct Factor {
    std::shared_ptr<const Atom> atom;
    bool operator<(const Factor& other) const { return atom->fingerprint < other.atom->fingerprint; }
    bool operator==(const Factor& other) const { return atom->fingerprint == other.atom->fingerprint; }
  };

  int64_t coefficient = 0;
  std::vector<Factor> factors;

  bool operator==(const Term&) const = default;
};

Dim::Dim(int64_t constant, Terms terms) : constant_(constant) {
  std::map<std::vector<Term::Factor>, int64_t> sums;
  for (Term& term : terms) {
    int64_t& sum = term.factors.empty() ? constant_ : sums[std::move(term.factors)];
    sum = checked_add(sum, term.coefficient);
  }
  terms.clear();
  for (const auto& [factors, coefficient] : sums) {
    if (coefficient != 0) terms.push_back({coefficient, factors});
  }
  if (!terms.empty()) terms_ = std::make_shared<const Terms>(std::move(terms));
}

Dim Dim::from_atom(Atom atom) {
  if (atom.text.empty() || atom.text.size() > kLongestDimText) atom.text = "?";
  return {0, {{.coefficient = 1, .factors = {{std::make_shared<const Atom>(std::move(atom))}}}}};
}

Dim Dim::symbol(std::string name, Causes causes) {
  static std::atomic<uint64_t> serial{0};
  return from_atom(
      {.fingerprint = mix_fingerprint(0, ++serial), .text = std::move(name), .causes = std::move(causes)});
}

Dim Dim::any_integer(Causes causes) {
  Atom atom = *symbol("", std::move(causes)).as_atom();
  atom.never_negative = false;
  return from_atom(std::move(atom));
}

std::span<const Dim::Term> Dim::terms() const { return known() ? std::span<const Term>() : *terms_; }

const Dim::Atom* Dim::as_atom() const {
  const bool plain = constant_ == 0 && terms().size() == 1 && terms()[0].coefficient == 1;
  return plain && terms()[0].factors.size() == 1 ? terms()[0].factors[0].atom.get() : nullptr;
}

uint64_t Dim::fingerprint() const {
  uint64_t result = mix_fingerprint(1, constant_);
  for (const Term& term : terms()) {
    result = mix_fingerprint(result, term.coefficient);
    for (const Term::Factor& factor : term.factors)
      result = mix_fingerprint(result, factor.atom->fingerprint);
  }
  return result;
}

bool Dim::never_negative() const {
  for (const Term& term : terms()) {
    for (const Term::Factor& factor : term.factors) {
      if (term.coefficient < 0 || !factor.atom->never_negative) return false;
    }
  }
  return constant_ >= 0;
}

int64_t Dim::value() const {
  if (!known()) fail(ErrorCode::Internal, "the size {} was taken for a number", *this);
  return constant_;
}

Causes Dim::causes() const {
  Causes all;
  for (const Term& term : terms()) {
    for (const Term::Factor& factor : term.factors) merge_causes(all, factor.atom->causes);
  }
  return all;
}

std::string Dim::to_string() const {
  // Sorted by text, because the order of fingerprints depends on what else the process has loaded.
  std::vector<std::string> parts;
  for (const Term& term : terms()) {
    std::vector<std::string> names;
    for (const Term::Factor& factor : term.factors) names.push_back(factor.atom->text);
    std::sort(names.begin(), names.end());
    if (term.coefficient != 1) names.insert(names.begin(), std::to_string(term.coefficient));
    parts.push_back(join(names, "*"));
  }
  std::sort(parts.begin(), parts.end());
  if (constant_ != 0 || parts.empty()) parts.push_back(std::to_string(constant_));
  std::string text = parts.front();
  for (const std::string& part : std::span(parts).subspan(1)) {
    text += part.starts_with('-') ? " - " + part.substr(1) : " + " + part;
  }
  return text;
}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ &&
         (a.terms_ == b.terms_ || (a.terms_ && b.terms_ && *a.terms_ == *b.terms_));
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.known() && b.known()) return checked_add(a.constant_, b.constant_);
  Dim::Terms terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  int64_t constant = 0;
  if (__builtin_add_overflow(a.constant_, b.constant_, &constant)) return opaque_dim("add", a, b);
  const Dim sum(constant, std::move(terms));
  return sum.terms().size() > kMostTerms ? opaque_dim("add", a, b) : sum;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.known() && b.known()) return checked_mul(a.constant_, b.constant_);
  const auto with_constant = [](const Dim& dim) {
    Dim::Terms terms(dim.terms().begin(), dim.terms().end());
    terms.push_back({.coefficient = dim.constant_});
    return terms;
  };
  Dim::Terms terms;
  for (const Dim::Term& left : with_constant(a)) {
    for (const Dim::Term& right : with_constant(b)) {
      Dim::Term& term = terms.emplace_back();
      std::merge(left.factors.begin(), left.factors.end(), right.factors.begin(), right.factors.end(),
                 std::back_inserter(term.factors));
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient) ||
          term.coefficient > kLargestCoefficient || term.coefficient < -kLargestCoefficient ||
          term.factors.size() > kMostFactors) {
        return opaque_dim("mul", a, b);
      }
    }
  }
  const Dim result(0, std::move(terms));
  return result.terms().size() > kMostTerms ? opaque_dim("mul", a, b) : result;
}

std::optional<Dim> exact_div(const Dim& a, const Dim& b) {
  if (b.known() ? b.constant_ <= 0
                : b.constant_ != 0 || b.terms().size() > 1 || b.terms()[0].coefficient < 0) {
    return !b.known() && a == b ? std::optional<Dim>(1) : std::nullopt;
  }
  const Dim::Term divisor = b.known() ? Dim::Term{.coefficient = b.constant_} : b.terms()[0];
  if (b.known() ? a.constant_ % b.constant_ != 0 : a.constant_ != 0) return std::nullopt;
  Dim::Terms terms;
  for (const Dim::Term& term : a.terms()) {
    Dim::Term& quotient =
        terms.emplace_back(Dim::Term{.coefficient = term.coefficient / divisor.coefficient});
    std::set_difference(term.factors.begin(), term.factors.end(), divisor.factors.begin(),
                        divisor.factors.end(), std::back_inserter(quotient.factors));
    if (term.coefficient % divisor.coefficient != 0 ||
        quotient.factors.size() + divisor.factors.size() != term.factors.size()) {
      return std::nullopt;
    }
  }
  return Dim(a.constant_ / divisor.coefficient, std::move(terms));
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b.known() && b.constant_ <= 0)
    fail(ErrorCode::InvalidArgument, "the size {} cannot be divided by {}", a, b);
  if (a.known() && b.known()) return floor_div(a.constant_, b.constant_);
  if (!b.known()) return exact_div(a, b).value_or(opaque_dim("floordiv", a, b));
  // Whole multiples leave the constant, so that the spellings of one window formula come out equal.
  const int64_t whole = floor_div(a.constant_, b.constant_);
  Dim rest = a;
  rest.constant_ = 0;
  if (const auto quotient = exact_div(rest, b)) return *quotient + whole;
  rest.constant_ = a.constant_ % b.constant_;
  if (rest.constant_ < 0) rest.constant_ += b.constant_;
  return opaque_dim("floordiv", rest, b) + whole;
}

Dim opaque_dim(std::string_view function, const Dim& a, const Dim& b) {
  Causes causes = a.causes();
  merge_causes(causes, b.causes());
  const uint64_t name = std::hash<std::string_view>()(function);
  return Dim::from_atom(
      {.fingerprint = mix_fingerprint(mix_fingerprint(name, a.fingerprint()), b.fingerprint()),
       .text = fmt::format("{}({}, {})", function, a, b),
       .causes = std::move(causes),
       .never_negative = result_never_negative(function, a, b)});
}

std::optional<Dim> broadcast_dim(const Dim& a, const Dim& b) {
  if (a == b || b.is(1)) return a;
  if (a.is(1)) return b;
  if (a.known() && b.known()) return std::nullopt;
  if (a.known() || b.known()) return a.known() ? a : b;

  if (b.as_atom() && b.as_atom()->cut_from == a.fingerprint()) return a;
  if (a.as_atom() && a.as_atom()->cut_from == b.fingerprint()) return b;

  // Either may turn out to be 1, even if the model gives both one name, so the result is a third size.
  const auto sources = [](const Dim& dim) {
    const Dim::Atom* atom = dim.as_atom();
    return atom && !atom->broadcast_of.empty() ? atom->broadcast_of : std::vector{dim.fingerprint()};
  };
  const std::vector<uint64_t> left = sources(a);
  const std::vector<uint64_t> right = sources(b);
  Dim::Atom atom = *opaque_dim("max", a, b).as_atom();
  if (a.to_string() == b.to_string()) atom.text = a.to_string();
  std::set_union(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(atom.broadcast_of));
  if (atom.broadcast_of == left) return a;
  if (atom.broadcast_of == right) return b;
  atom.fingerprint = 0;
  for (const uint64_t source : atom.broadcast_of)
    atom.fingerprint = mix_fingerprint(atom.fingerprint, source);
  if (atom.broadcast_of.size() > kMostTerms) atom.broadcast_of.clear();
  return Dim::from_atom(std::move(atom));
}

bool shapes_may_match(std::span<const Dim> a, std::span<const Dim> b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), std::not_fn(conflict));
}

Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }

Dim min_dim(const Dim& a, const Dim& b) {
  if (a.known() && b.known()) return std::min(a.value(), b.value());
  if (a == b) return a;
  Dim::Atom atom = *opaque_dim("min", a, b).as_atom();
  if (a.known() && a.value() > 0) atom.cut_from = b.fingerprint();
  if (b.known() && b.value() > 0) atom.cut_from = a.fingerprint();
  return Dim::from_atom(std::move(atom));
}

Dim max_dim(const Dim& a, const Dim& b) {
  if (a.known() && b.known()) return std::max(a.value(), b.value());
  return a == b ? a : opaque_dim("max", a, b);
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

Dims to_dims(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

std::optional<std::vector<int64_t>> known_sizes(std::span<const Dim> dims) {
  std::vector<int64_t> sizes;
  sizes.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.known()) return std::nullopt;
    sizes.push_back(dim.value());
  }
  return sizes;
}

std::string list_text(std::span<const Dim> dims) {
  std::vector<std::string> items;
  for (const Dim& dim : dims) items.push_back(dim.to_string());
  return fmt::format("[{}]", join(items));
}

}  // namespace tercel
