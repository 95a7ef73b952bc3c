// Regular expressions in RE2's syntax, matched in time linear in the text.
#pragma once

#include <string_view>
#include <vector>

#include "ops/text/char_set.h"

namespace tercel {

class RunContext;

/// One state of a nondeterministic automaton. All but `Jump` may lead on to the next state.
struct RegexState {
  enum class Kind { Char, Jump, Fork, TextStart, TextEnd, LineStart, LineEnd, WordEdge, NoWordEdge };

  Kind kind = Kind::Char;
  /// For `Char`, which of the sets it takes. For `Jump` and `Fork`, how far away the target is.
  int argument = 0;
};

/// It starts in the first state, and accepts one past the last.
struct Regex {
  std::vector<RegexState> states;
  std::vector<CharSet> sets;
};

/// The bounds of `\w`.
inline constexpr std::string_view kWordCharacters = "09AZ__az";

/// Follows all paths through the automaton at once. It keeps its memory from one text to the next.
class RegexMatcher {
 public:
  RegexMatcher(const Regex& regex, const RunContext& context)
      : regex_(regex), context_(context), seen_at_(regex.states.size() + 1) {}

  /// False for text that is not UTF-8.
  bool matches_whole(std::string_view text);

 private:
  /// Takes the pending states as far as they go without a character. `before` and `after` are bytes, or -1.
  void advance(int before, int after);
  bool passes(RegexState::Kind kind, int before, int after) const;

  const Regex& regex_;
  const RunContext& context_;
  CharSet word_{kWordCharacters};
  std::vector<int> pending_;
  std::vector<int> waiting_;
  std::vector<size_t> seen_at_;
  size_t clock_ = 0;
};

}  // namespace tercel
