// The weights of a .keras archive, which are filed by each layer's class and place, not by its name.
#pragma once

#include <span>

#include "formats/keras/layer.h"

namespace tercel {

/// `bytes` are those of model.weights.h5.
void read_archive_weights(std::span<const std::byte> bytes, KerasModel& model);

}  // namespace tercel
