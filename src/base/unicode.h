// UTF-8 and letter case, whatever the process's locale.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tercel {

inline constexpr char32_t kLastCodePoint = 0x10FFFF;
inline constexpr char32_t kNotUtf8 = kLastCodePoint + 1;

/// Removes the first character of `text`, which must not be empty. A byte that starts none is `kNotUtf8`.
char32_t take_code_point(std::string_view& text);
void append_code_point(std::string& text, char32_t code);

/// Unicode's simple mappings, of one character to one: "ß" has no upper case.
char32_t upper_case_of(char32_t code);
char32_t lower_case_of(char32_t code);
/// Each character that equals another but for case, with the one that stands for them all.
const std::vector<std::pair<char32_t, char32_t>>& case_foldings();

/// The same for texts that differ only in case. Bytes that are not UTF-8 stay as they are.
std::string case_folded(std::string_view text);

bool is_white_space(char32_t code);

}  // namespace tercel
