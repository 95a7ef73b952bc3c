// Regular expressions in RE2's syntax, matched in time linear in the text.
#pragma once

#include <optional>
#include <string_view>
#include <utility>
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
  /// Where the first match from `from` on begins and ends. Of those that begin there, it is the longest.
  std::optional<std::pair<size_t, size_t>> find(std::string_view text, size_t from);

 private:
  /// A state that some path has reached, and where in the text that path began.
  struct Path {
    int state = 0;
    size_t begin = 0;
  };

  /// Moves the waiting paths over a character, if they began by `latest_begin`.
  void take(char32_t code, size_t latest_begin);
  /// Takes the pending states as far as they go without a character. `before` and `after` are bytes, or -1.
  /// Returns the earliest beginning of a path that is accepted.
  std::optional<size_t> advance(int before, int after);
  bool passes(RegexState::Kind kind, int before, int after) const;

  const Regex& regex_;
  const RunContext& context_;
  CharSet word_{kWordCharacters};
  /// The path that began first is last in one, and first in the other.
  std::vector<Path> pending_;
  std::vector<Path> waiting_;
  std::vector<size_t> seen_at_;
  size_t clock_ = 0;
};

}  // namespace tercel
