#include "base/units.h"

#include <fmt/format.h>

#include <initializer_list>
#include <string_view>

namespace tercel {
namespace {

/// Three digits, in the first unit that keeps them below 1000. The smallest unit has no fractions.
std::string in_units(double amount, double step, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; amount >= 999.5 && unit + 1 != units.end(); ++unit) amount /= step;
  const int decimals = unit == units.begin() || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}", amount, decimals, *unit);
}

}  // namespace

std::string scaled_number(std::int64_t number) {
  return in_units(static_cast<double>(number), 1000, {"", " k", " M", " G", " T", " P"});
}

std::string bytes_text(std::int64_t bytes) {
  return in_units(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}

std::string duration_text(double seconds) {
  return in_units(seconds * 1e9, 1000, {" ns", " us", " ms", " s"});
}

std::string nanoseconds_text(std::int64_t ns) { return duration_text(static_cast<double>(ns) / 1e9); }

std::string share_text(std::int64_t part, std::int64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

}  // namespace tercel
