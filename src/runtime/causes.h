// Why shapes are not fixed, in the user's words.
#pragma once

#include <string>

#include "optimize/analysis.h"

namespace tercel {

/// Why some operators are dynamic. Input axes that share a name are one cause.
struct CauseSummary {
  std::string text;
  /// The command-line option that removes the cause, if there is one: "--dim batch=N".
  std::string pin;
  int64_t operators = 0;
};

CauseSummary explain_cause(const Cause& cause, const Analysis& analysis);

/// "the input dimensions 'a' and 'b', and the data that reaches node 'n' (NonZero)". Inputs come first.
std::string causes_text(const Causes& causes, const Analysis& analysis);

/// That text for all that keeps the node's shapes open. Empty if its inputs and outputs are static.
std::string dynamic_cause_of(const Node& node, const Analysis& analysis);

}  // namespace tercel
