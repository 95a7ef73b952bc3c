// Fixed and extensible arrays, which index the chunks of a data set with no unlimited axis, or with one.
#pragma once

#include "base/function_ref.h"
#include "formats/hdf5/image.h"

namespace tercel {

/// Is given the elements of the blocks and pages that have been written.
using Hdf5ElementVisitor = FunctionRef<void(uint64_t index, Hdf5Cursor element)>;

void for_each_fixed_array_element(Hdf5Image& image, uint64_t address, Hdf5ElementVisitor visit);
void for_each_extensible_array_element(Hdf5Image& image, uint64_t address, Hdf5ElementVisitor visit);

}  // namespace tercel
