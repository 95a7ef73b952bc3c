#pragma once

#include "text.h"

namespace tercel {

/// What is behind the functions of `tercel._jobs`, which checks their arguments.
void bind_jobs(nb::module_& module);

}  // namespace tercel
