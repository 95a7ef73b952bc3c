// Reads what h5py writes, as the HDF5 File Format Specification describes it: groups, text attributes and
// data sets of numbers. It never opens another file.
#pragma once

#include <optional>
#include <string>

#include "formats/hdf5/dataset.h"
#include "formats/hdf5/global_heap.h"
#include "tercel/tensor.h"

namespace tercel {

/// A file in memory, of which each object is read when it is first asked for. The bytes must outlive it.
class Hdf5File {
 public:
  explicit Hdf5File(std::span<const std::byte> bytes);

  const Hdf5Object& root() { return object_at(image_.root()); }
  /// Null if there is nothing at `path`. Refuses a soft or external link.
  const Hdf5Object* find(const Hdf5Object& group, std::string_view path);
  const Hdf5Object& open(const Hdf5Object& group, std::string_view path);

  /// An attribute that holds one text or a list of them.
  std::vector<std::string> texts(const Hdf5Object& object, std::string_view name);
  /// Nothing if the attribute is absent.
  std::optional<std::string> text(const Hdf5Object& object, std::string_view name);
  /// A data set in its stored type, with bool as int8. Nothing if it does not hold numbers.
  std::optional<Tensor> numbers(const Hdf5Object& object);

 private:
  const Hdf5Object& object_at(uint64_t address);
  Hdf5Datatype datatype_of(const Hdf5Message& message);
  void count_read(uint64_t bytes, const Hdf5Cursor& place);
  void count_unpacked(const Hdf5Dataset& dataset, const Hdf5Cursor& place);

  Hdf5Image image_;
  Hdf5GlobalHeap global_heap_;
  /// By address. Several links may lead to one object, whose bytes can be claimed only once.
  std::map<uint64_t, Hdf5Object> objects_;
  std::map<const Hdf5Object*, Hdf5Dataset> datasets_;
  /// Counting down stops what is read again and again from adding up to more than the file.
  uint64_t unread_bytes_;
  uint64_t most_unpacked_bytes_;
  uint64_t unpacked_bytes_ = 0;
};

}  // namespace tercel
