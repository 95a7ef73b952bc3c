#include "ops/text/char_set.h"

#include <algorithm>

#include "base/unicode.h"

namespace tercel {

CharSet::CharSet(std::string_view bounds) {
  for (size_t i = 0; i + 1 < bounds.size(); i += 2) add(bounds[i], bounds[i + 1]);
}

bool CharSet::contains(char32_t code) const {
  const auto range =
      std::partition_point(ranges_.begin(), ranges_.end(), [&](auto each) { return each.second < code; });
  return range != ranges_.end() && range->first <= code;
}

void CharSet::add(char32_t first, char32_t last) {
  const auto begin = std::partition_point(ranges_.begin(), ranges_.end(),
                                          [&](auto each) { return each.second + 1 < first; });
  auto end = begin;
  for (; end != ranges_.end() && end->first <= last + 1; ++end) {
    first = std::min(first, end->first);
    last = std::max(last, end->second);
  }
  ranges_.emplace(ranges_.erase(begin, end), first, last);
}

void CharSet::add(const CharSet& other) {
  for (const auto& [first, last] : other.ranges_) add(first, last);
}

void CharSet::add_other_cases() {
  for (const auto& [code, folded] : case_foldings()) {
    if (contains(code)) add(folded, folded);
  }
  for (const auto& [code, folded] : case_foldings()) {
    if (contains(folded)) add(code, code);
  }
}

CharSet CharSet::complement() const {
  CharSet rest;
  char32_t next = 0;
  for (const auto& [first, last] : ranges_) {
    if (first > next) rest.ranges_.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (next <= kLastCodePoint) rest.ranges_.emplace_back(next, kLastCodePoint);
  return rest;
}

}  // namespace tercel
