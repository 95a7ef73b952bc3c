#pragma once

#include "formats/hdf5/file.h"

namespace tercel {

/// The data set at `path` as float32, unless it is float64. Nothing if it does not hold numbers.
std::optional<Tensor> read_stored_weight(Hdf5File& file, const Hdf5Object& group, std::string_view path);

}  // namespace tercel
