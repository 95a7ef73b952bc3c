#include "graph/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/excerpt.h"

namespace tercel {
namespace {

std::size_t count_characters(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_utf8_continuation);
}

/// The line with a caret under byte `at`. A line of weights may be megabytes long, so only a window is shown.
std::string excerpt(std::string_view line, std::size_t at) {
  constexpr std::size_t kContext = 70;
  std::size_t begin = at > kContext ? at - kContext : 0;
  std::size_t end = std::min(line.size(), at + kContext);
  while (begin < at && is_utf8_continuation(line[begin])) ++begin;
  while (end < line.size() && is_utf8_continuation(line[end])) ++end;
  const std::string_view lead = begin > 0 ? "..." : "";
  std::string shown(line.substr(begin, end - begin));
  std::replace_if(shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  const std::string indent(lead.size() + count_characters(line.substr(begin, at - begin)), ' ');
  return fmt::format("  {}{}{}\n  {}^", lead, shown, end < line.size() ? "..." : "", indent);
}

}  // namespace

std::string located_message(const Source& source, SourceLocation location, std::string_view message) {
  if (!location || !source.text) {
    return source.name.empty() ? std::string(message) : fmt::format("{}: {}", source.name, message);
  }
  const std::string_view text = *source.text;
  const std::string_view before = text.substr(0, *location);
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t line_end = std::min(text.find_first_of("\r\n", before.size()), text.size());
  return fmt::format("{}:{}:{}: {}\n{}", source.name.empty() ? "<text>" : source.name,
                     std::count(before.begin(), before.end(), '\n') + 1,
                     count_characters(before.substr(line_start)) + 1, message,
                     excerpt(text.substr(line_start, line_end - line_start), before.size() - line_start));
}

void rethrow_in_source(const Source& source, const Error& error, std::optional<ErrorCode> new_code) {
  const auto* located = dynamic_cast<const LocatedError*>(&error);
  throw Error(new_code.value_or(error.code()),
              located_message(source, located ? located->location() : std::nullopt, error.what()));
}

}  // namespace tercel
