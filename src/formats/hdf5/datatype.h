// The type and the shape of the elements of a data set or an attribute.
#pragma once

#include <vector>

#include "formats/hdf5/cursor.h"
#include "tercel/data_type.h"

namespace tercel {

struct Hdf5Datatype {
  /// `String` for text of either kind, and `Undefined` for what is neither text nor a number.
  DataType element = DataType::Undefined;
  /// The bytes that each element takes in the file. Never 0.
  uint64_t size = 1;
  bool is_big_endian = false;
  /// If so, an element refers to a string in the global heap.
  bool has_variable_length = false;
};

struct Hdf5Dataspace {
  /// Empty for a scalar, and {0} for a null dataspace.
  std::vector<uint64_t> sizes;
  /// What each axis may grow to. `kHdf5Undefined` means without limit.
  std::vector<uint64_t> limits;
};

Hdf5Datatype read_hdf5_datatype(Hdf5Cursor message);
Hdf5Dataspace read_hdf5_dataspace(Hdf5Cursor message);

/// The product of `sizes`, or the largest number if it is larger.
uint64_t saturating_product(std::span<const uint64_t> sizes);

}  // namespace tercel
