#pragma once

#include "text.h"

namespace tercel {

/// `Profile`, `profile` and `report`.
void bind_profiles(nb::module_& module);

}  // namespace tercel
