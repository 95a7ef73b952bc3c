#pragma once

#include <string_view>

#include "tercel/error.h"
#include "text.h"

namespace tercel {

/// Makes each `Error`, and a lack of memory, reach Python as the fitting class of `tercel._errors`.
void translate_errors_to_python();

/// Raises "`what` must be `expected`, not int" as both a `tercel.Error` and a `TypeError`.
[[noreturn]] void fail_python_type(std::string_view what, std::string_view expected, nb::handle given);

}  // namespace tercel
