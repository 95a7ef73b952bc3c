#include "cli/common/command.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace tercel {

Option positional_option(std::string name, std::string help, std::string& target) {
  return {std::move(name), "", std::move(help), [&target](const std::string& text) { target = text; },
          Option::Count::Required};
}

Option flag_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option json_option(bool& target) { return flag_option("--json", "Print JSON", target); }

std::int64_t parse_whole_number(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && stop == text.data() + text.size() && number >= least && number <= most)
    return number;
  const std::string range =
      most == INT64_MAX ? fmt::format("of at least {}", least) : fmt::format("from {} to {}", least, most);
  throw UsageError(fmt::format("expected a whole number {}, but got '{}'", range, text));
}

std::int64_t parse_byte_count(std::string_view text) {
  constexpr double kKibi = 1024;
  constexpr double kMost = 1e15;
  double number = -1;
  const char* end = text.data() + text.size();
  std::string_view unit(fast_float::from_chars(text.data(), end, number, fast_float::chars_format::fixed).ptr,
                        end);
  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kKmMgG").find(unit.front());
  if (prefix != std::string_view::npos) {
    number *= std::pow(kKibi, prefix / 2 + 1);
    unit.remove_prefix(unit.substr(1) == "iB" ? 2 : 1);
  }
  // Part of a byte must not become 0, which may mean no limit.
  if ((number == 0 || number >= 1) && number <= kMost && (unit.empty() || unit == "B" || unit == "b")) {
    return static_cast<std::int64_t>(number);
  }
  throw UsageError(fmt::format("expected a size such as 4096, 64k or 1.5M, but got '{}'", text));
}

}  // namespace tercel
