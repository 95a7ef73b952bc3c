// The choices that make one quantised model.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tercel {

/// Of a layer.
enum class Precision {
  /// It multiplies 8-bit integers. The input's range is fixed, or is found in each run.
  Integer,
  Dynamic,
  /// It computes in floats, and only its weights are narrow.
  Weights4,
  Weights8,
  Weights16,
  Float,
};

constexpr std::string_view to_string(Precision precision) {
  constexpr std::array<std::string_view, 6> kNames{"int8",         "dynamic int8",    "int4 weights",
                                                   "int8 weights", "float16 weights", "float32"};
  return kNames[static_cast<size_t>(precision)];
}

constexpr bool multiplies_bytes(Precision precision) { return precision <= Precision::Dynamic; }

/// How much of the range that calibration saw is kept.
enum class Clipping { None, OneIn10000, OneIn1000, Halfway, LeastSquares };
inline constexpr std::array kClippings{Clipping::None, Clipping::OneIn10000, Clipping::OneIn1000,
                                       Clipping::Halfway, Clipping::LeastSquares};

struct RangeChoice {
  Clipping clipping = Clipping::None;
  /// Its channels are first brought to like sizes, if they can be.
  bool is_balanced = false;

  bool operator==(const RangeChoice&) const = default;
};

struct Recipe {
  const RangeChoice& choice_for(const std::string& value) const {
    const auto found = choices.find(value);
    return found == choices.end() ? usual_choice : found->second;
  }

  /// These two are by layer. Weights within 64 of 0 are faster on x86 without VNNI.
  std::vector<Precision> precisions;
  std::vector<bool> has_small_weights;
  RangeChoice usual_choice;
  std::map<std::string, RangeChoice> choices;
};

}  // namespace tercel
