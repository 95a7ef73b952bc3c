#include "ops/text/regex.h"

#include "base/work.h"
#include "ops/run_context.h"
#include "ops/text/unicode.h"

namespace tercel {

bool RegexMatcher::matches_whole(std::string_view text) {
  pending_.assign(1, 0);
  for (int before = -1; !pending_.empty();) {
    const int after = text.empty() ? -1 : static_cast<unsigned char>(text.front());
    advance(before, after);
    if (text.empty()) return seen_at_.back() == clock_;
    const char32_t code = take_code_point(text);
    for (const int state : waiting_) {
      if (regex_.sets[regex_.states[state].argument].contains(code)) pending_.push_back(state + 1);
    }
    // Assertions only tell ASCII characters apart, so a character's first byte stands for it.
    before = after;
  }
  return false;
}

void RegexMatcher::advance(int before, int after) {
  using enum RegexState::Kind;
  ++clock_;
  waiting_.clear();
  size_t visits = 0;
  while (!pending_.empty()) {
    const int at = pending_.back();
    pending_.pop_back();
    ++visits;
    if (std::exchange(seen_at_[at], clock_) == clock_ || at == std::ssize(regex_.states)) continue;
    const auto [kind, argument] = regex_.states[at];
    if (kind == Char) waiting_.push_back(at);
    if (kind == Jump || kind == Fork) pending_.push_back(at + argument);
    if (passes(kind, before, after)) pending_.push_back(at + 1);
  }
  context_.count_work(work_of(visits));
}

bool RegexMatcher::passes(RegexState::Kind kind, int before, int after) const {
  using enum RegexState::Kind;
  const auto is_word = [&](int byte) { return byte >= 0 && word_.contains(byte); };
  switch (kind) {
    case Fork: return true;
    case TextStart: return before < 0;
    case TextEnd: return after < 0;
    case LineStart: return before < 0 || before == '\n';
    case LineEnd: return after < 0 || after == '\n';
    case WordEdge: return is_word(before) != is_word(after);
    case NoWordEdge: return is_word(before) == is_word(after);
    default: return false;
  }
}

}  // namespace tercel
