// HDF5's two kinds of B-tree. Both are walked whole, so their keys are never compared.
#pragma once

#include "base/function_ref.h"
#include "formats/hdf5/image.h"

namespace tercel {

enum class Hdf5NodeType { Group = 0, Chunk = 1 };

/// Visits each child of each leaf of a version 1 B-tree, with the key before it.
void for_each_btree1_child(Hdf5Image& image, uint64_t address, Hdf5NodeType type, size_t key_size,
                           FunctionRef<void(Hdf5Cursor key, uint64_t child)> visit);

enum class Hdf5RecordType { HugeObject = 1, LinkName = 5, AttributeName = 8, Chunk = 10, FilteredChunk = 11 };

/// Visits each record of a version 2 B-tree, in no certain order.
void for_each_btree2_record(Hdf5Image& image, uint64_t address, Hdf5RecordType type,
                            FunctionRef<void(Hdf5Cursor record)> visit);

/// The width of a field that holds numbers up to `most`.
size_t hdf5_width_for(uint64_t most);

}  // namespace tercel
