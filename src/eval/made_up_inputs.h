#pragma once

#include <functional>
#include <map>
#include <string>

#include "tercel/session.h"

namespace tercel {

/// Whether messages send the user to the command's options or to a function's argument `inputs`.
enum class InputAdvice { Options, Arguments };

/// Inputs for timing a model, the same on every call. An open dimension is taken as 1, with a note.
///
/// Floats are uniform in [0, 1). Integers and booleans are 1, which leaves everything unmasked and is an
/// index into nearly any table; if a trial run refuses that, they are 0.
std::map<std::string, Value> make_up_inputs(const Session& session,
                                            const std::function<void(std::string_view)>& on_note,
                                            InputAdvice advice = InputAdvice::Options);

}  // namespace tercel
