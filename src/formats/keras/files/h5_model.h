// The whole-model HDF5 file (.h5, .hdf5), which lists the weights of each top-level layer.
#pragma once

#include <span>

#include "formats/hdf5/file.h"
#include "formats/keras/layer.h"

namespace tercel {

KerasModel read_h5_model(std::span<const std::byte> bytes);

/// In either layout, with or without a model.
bool holds_keras_weights(const Hdf5Object& root);
/// For a model that is described elsewhere. `file` is from Keras 2's `save_weights`, or is a whole model.
void read_named_weights(Hdf5File& file, KerasModel& model);

}  // namespace tercel
