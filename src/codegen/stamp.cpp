#include "codegen/stamp.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

namespace tercel {
namespace {

constexpr std::string_view kStampWords =
    "Written by tercel compile, which replaces it unless it is edited. Checksum: ";

/// Takes lines from the start of `text` until one is not blank, and returns that without the blanks around
/// it.
std::string_view take_filled_line(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

/// FNV-1a. It guards against accidents, and must stay the same from release to release.
std::uint64_t checksum_of_lines(std::string_view text) {
  std::uint64_t sum = 0xcbf29ce484222325;
  const auto add = [&](unsigned char byte) { sum = (sum ^ byte) * 0x100000001b3; };
  for (std::string_view line; !(line = take_filled_line(text)).empty(); add('\n'))
    std::for_each(line.begin(), line.end(), add);
  return sum;
}

std::string stamp_line(const CFile& file, std::string_view text) {
  const std::string words = fmt::format("{}{:016x}", kStampWords, checksum_of_lines(text));
  return file.path.extension() == ".properties" ? "# " + words : "/* " + words + " */";
}

}  // namespace

std::string stamp_for(const CFile& file) { return stamp_line(file, file.text) + "\n"; }

Authorship authorship_of(std::string_view text, const CFile& file) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string_view rest = text;
  const std::string_view first = take_filled_line(rest);
  if (first.empty() || first == stamp_line(file, rest)) return Authorship::Generated;
  if (text.find(kStampWords) != std::string_view::npos) return Authorship::Edited;
  return checksum_of_lines(text) == checksum_of_lines(file.text) ? Authorship::Generated
                                                                 : Authorship::Unknown;
}

}  // namespace tercel
