#include "formats/hdf5/global_heap.h"

#include "base/mapped_file.h"

namespace tercel {

std::string_view Hdf5GlobalHeap::text(Hdf5Image& image, Hdf5Cursor element) {
  const uint64_t size = element.number(4);
  const uint64_t address = element.address();
  const uint64_t index = element.number(4);
  if (size == 0) return {};
  if (!collections_.contains(address)) collections_.emplace(address, read_collection(image, address));
  const Collection& collection = collections_.at(address);
  const auto found = collection.find(index);
  element.require(found != collection.end(), "names object {} of a global heap that lacks it", index);
  Hdf5Cursor object = found->second;
  element.require(object.left() == size, "says that it has {} bytes, but the global heap has {} for it", size,
                  object.left());
  return as_text(object.take(size));
}

Hdf5GlobalHeap::Collection Hdf5GlobalHeap::read_collection(Hdf5Image& image, uint64_t address) {
  Hdf5Cursor header = image.at(address, "global heap");
  header.signature("GCOL");
  header.byte_in("version", 1, 1);
  header.skip(3);
  Hdf5Cursor heap = image.claim(address, header.length(), "global heap");
  header.align();
  heap.skip(header.consumed());

  Collection objects;
  // An object's header is as large as the collection's. Less than that at the end is free space.
  while (heap.left() >= header.consumed()) {
    const uint64_t index = heap.number(2);
    if (index == 0) break;  // Free space too.
    heap.skip(6);           // A count of references, and padding.
    const uint64_t size = heap.length();
    heap.align();
    heap.require(objects.emplace(index, heap.part(size)).second, "has object {} twice", index);
    heap.align();
  }
  return objects;
}

}  // namespace tercel
