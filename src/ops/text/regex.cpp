#include "ops/text/regex.h"

#include "base/unicode.h"
#include "base/work.h"
#include "ops/run_context.h"

namespace tercel {

namespace {

/// Assertions only tell ASCII characters apart, so any byte of a character stands for it.
int byte_at(std::string_view text, size_t position) {
  return position < text.size() ? static_cast<unsigned char>(text[position]) : -1;
}

}  // namespace

bool RegexMatcher::matches_whole(std::string_view text) {
  pending_.assign(1, {});
  for (std::string_view rest = text; !pending_.empty(); take(take_code_point(rest), 0)) {
    const size_t at = text.size() - rest.size();
    const bool is_accepted = advance(byte_at(text, at - 1), byte_at(text, at)).has_value();
    if (rest.empty()) return is_accepted;
  }
  return false;
}

std::optional<std::pair<size_t, size_t>> RegexMatcher::find(std::string_view text, size_t from) {
  std::optional<std::pair<size_t, size_t>> found;
  pending_.clear();
  for (std::string_view rest = text.substr(from); !found || !pending_.empty();) {
    const size_t at = text.size() - rest.size();
    if (!found) pending_.insert(pending_.begin(), {0, at});
    if (const std::optional<size_t> begin = advance(byte_at(text, at - 1), byte_at(text, at)))
      found = {*begin, at};
    if (rest.empty()) break;
    take(take_code_point(rest), found ? found->first : at);
  }
  return found;
}

void RegexMatcher::take(char32_t code, size_t latest_begin) {
  for (auto path = waiting_.rbegin(); path != waiting_.rend(); ++path) {
    if (path->begin <= latest_begin && regex_.sets[regex_.states[path->state].argument].contains(code))
      pending_.push_back({path->state + 1, path->begin});
  }
}

std::optional<size_t> RegexMatcher::advance(int before, int after) {
  using enum RegexState::Kind;
  ++clock_;
  waiting_.clear();
  std::optional<size_t> accepted;
  size_t visits = 0;
  while (!pending_.empty()) {
    const auto [at, begin] = pending_.back();
    pending_.pop_back();
    ++visits;
    if (std::exchange(seen_at_[at], clock_) == clock_) continue;
    if (at == std::ssize(regex_.states)) {
      accepted = begin;
      continue;
    }
    const auto [kind, argument] = regex_.states[at];
    if (kind == Char) waiting_.push_back({at, begin});
    if (kind == Jump || kind == Fork) pending_.push_back({at + argument, begin});
    if (passes(kind, before, after)) pending_.push_back({at + 1, begin});
  }
  context_.count_work(work_of(visits));
  return accepted;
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
