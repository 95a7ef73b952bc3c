#pragma once

#include "tercel/model.h"

namespace tercel {

/// The model that `compile` takes in place of `model`, whose inputs and outputs may have types that C lacks.
///
/// - A ZipMap gives its scores as they are.
/// - A class that is a string becomes its number, and the strings become the labels, unless there are some.
/// - Float16 and bfloat16 become float. Weights stay narrow behind a Cast, and the model's own Casts still
/// round.
Model with_c_types(const Model& model);

}  // namespace tercel
