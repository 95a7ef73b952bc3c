// NumPy's broadcasting, for shape rules and for plain implementations.
#pragma once

#include <span>

#include "ops/operator.h"

namespace tercel {

/// Refuses shapes that cannot be broadcast together.
Dims broadcast_shapes(std::span<const Dim> a, std::span<const Dim> b);

/// Refuses a shape that cannot be broadcast to `target` without changing it.
void require_broadcasts_to(std::span<const Dim> shape, std::span<const Dim> target, std::string_view role);
/// The same for an input. It passes for an omitted one.
void require_broadcasts_to(const InferContext& context, size_t input, std::span<const Dim> target,
                           std::string_view role);

/// The strides that read a tensor of `shape` as one of shape `target`: 0 along the axes that it repeats.
SmallInts broadcast_strides(IntSpan shape, IntSpan target);

}  // namespace tercel
