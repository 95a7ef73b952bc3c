#pragma once

#include "text.h"

namespace tercel {

/// Adds what `tercel.keras_lite.save` needs.
void bind_keras_lite(nb::module_& module);

}  // namespace tercel
