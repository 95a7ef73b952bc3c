// The whole-model HDF5 file (.h5, .hdf5), which lists the weights of each top-level layer.
#pragma once

#include <span>

#include "formats/keras/layer.h"

namespace tercel {

KerasModel read_h5_model(std::span<const std::byte> bytes);

}  // namespace tercel
