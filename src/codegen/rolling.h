// Rolling rows: neighbouring layers take turns on a few rows each, so the images between them are never
// whole.
#pragma once

#include <optional>
#include <span>

#include "codegen/memory.h"

namespace tercel {

/// Joins layers into groups that roll, and shrinks their buffers to rings. `kept` are read after the last
/// layer.
///
/// By default it takes the least RAM that costs up to a twentieth more instructions. With `most_bytes`, it
/// takes the fewest instructions within that, or the least RAM if nothing fits. Both are by its own estimate.
void plan_rolling(std::span<CLayer> layers, std::span<const CPointer> kept, FirmwareMemory& memory,
                  std::optional<std::int64_t> most_bytes);

}  // namespace tercel
