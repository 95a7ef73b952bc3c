#pragma once

#include "tercel/model.h"

namespace tercel {

/// Throws if the output is a sequence or a map, or an optional one.
void refuse_container_output(const ValueSpec& spec);

}  // namespace tercel
