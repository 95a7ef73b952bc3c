#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tercel {

struct ExactDecimal {
  std::int64_t value = 0;
  /// The last digit that was written is worth ten to this power, in the unit of `value`.
  int last_place = 0;
};

/// All of `text` times ten to the power `shift`, rounded to a whole number. No double is involved, since a
/// time stamp has more digits than one holds. Absent unless `text` is a number and the result fits.
std::optional<ExactDecimal> parse_exact_decimal(std::string_view text, char decimal_mark, int shift);

}  // namespace tercel
