#include "base/unicode.h"

#include <algorithm>
#include <span>

#include "base/case_table.h"

namespace tercel {
namespace {

/// By the number of bytes that follow the first.
constexpr std::array<char32_t, 4> kLeastEncoded{0, 0x80, 0x800, 0x10000};
constexpr std::array<char32_t, 4> kLeadingBits{0, 0xC0, 0xE0, 0xF0};

char32_t shift_case(std::span<const CaseRun> runs, char32_t code) {
  const auto run =
      std::partition_point(runs.begin(), runs.end(), [&](const CaseRun& each) { return each.last < code; });
  const bool is_listed = run != runs.end() && code >= run->first && (code - run->first) % run->step == 0;
  return is_listed ? static_cast<char32_t>(static_cast<int>(code) + run->shift) : code;
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  char32_t code = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (code < 0x80) return code;
  const size_t more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
  if (code < 0xC0 || text.size() < more) return kNotUtf8;
  code -= kLeadingBits[more];
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return kNotUtf8;
    code = code << 6 | (byte & 0x3F);
  }
  if (code < kLeastEncoded[more] || code > kLastCodePoint || (code >= 0xD800 && code <= 0xDFFF))
    return kNotUtf8;
  text.remove_prefix(more);
  return code;
}

void append_code_point(std::string& text, char32_t code) {
  size_t more = 3;
  while (code < kLeastEncoded[more]) --more;
  text += static_cast<char>(kLeadingBits[more] | code >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80 | (code >> 6 * more & 0x3F));
}

char32_t upper_case_of(char32_t code) { return shift_case(kUpperCaseRuns, code); }

char32_t lower_case_of(char32_t code) { return shift_case(kLowerCaseRuns, code); }

const std::vector<std::pair<char32_t, char32_t>>& case_foldings() {
  static const auto foldings = [] {
    std::vector<std::pair<char32_t, char32_t>> all;
    for (const std::span<const CaseRun> runs : {std::span<const CaseRun>(kUpperCaseRuns), {kLowerCaseRuns}}) {
      for (const CaseRun& run : runs) {
        for (char32_t code = run.first; code <= run.last; code += run.step) {
          const char32_t folded = lower_case_of(upper_case_of(code));
          // The Turkish dotted capital I and dotless small i are letters of their own.
          if (folded != code && code != 0x130 && code != 0x131) all.emplace_back(code, folded);
        }
      }
    }
    return all;
  }();
  return foldings;
}

std::string case_folded(std::string_view text) {
  std::string folded;
  while (!text.empty()) {
    const char first = text.front();
    const char32_t code = take_code_point(text);
    code == kNotUtf8 ? folded.push_back(first)
                     : append_code_point(folded, lower_case_of(upper_case_of(code)));
  }
  return folded;
}

bool is_white_space(char32_t code) {
  constexpr std::u32string_view kOthers = U" \x85\xA0\x1680\x2028\x2029\x202F\x205F\x3000";
  return (code >= '\t' && code <= '\r') || (code >= 0x2000 && code <= 0x200A) ||
         kOthers.find(code) != std::u32string_view::npos;
}

}  // namespace tercel
