// An object header is a list of messages, which together describe a group, a data set or a named type.
#pragma once

#include <vector>

#include "formats/hdf5/image.h"

namespace tercel {

/// Those that Tercel reads.
enum class Hdf5MessageType {
  Dataspace = 1,
  LinkInfo = 2,
  Datatype = 3,
  FillValue = 5,
  Link = 6,
  ExternalFiles = 7,
  Layout = 8,
  Filters = 11,
  Attribute = 12,
  Continuation = 16,
  SymbolTable = 17,
  AttributeInfo = 21,
};

struct Hdf5Message {
  Hdf5MessageType type;
  /// If so, `body` only says where the message is.
  bool is_shared;
  Hdf5Cursor body;

  /// Refuses a shared message.
  Hdf5Cursor own_body() const;
};

/// The bit for `is_shared` among a message's flags.
constexpr uint64_t kHdf5SharedFlag = 2;

/// The messages of a header of either version, with those of its continuation blocks.
std::vector<Hdf5Message> read_object_header(Hdf5Image& image, uint64_t address);

/// The address of the named type that a shared datatype message refers to.
uint64_t named_type_address(Hdf5Cursor shared);

}  // namespace tercel
