// A group or a data set with its links and attributes, in whichever of their forms the file stores them.
#pragma once

#include <map>
#include <optional>

#include "formats/hdf5/object_header.h"

namespace tercel {

/// Its type and shape are left undecoded, so that an attribute which nobody reads may be of any kind.
struct Hdf5Attribute {
  Hdf5Message datatype;
  Hdf5Message dataspace;
  Hdf5Cursor data;
};

/// The names point into the file's bytes.
struct Hdf5Object {
  Hdf5Cursor header;
  /// The address that each hard link leads to. A soft or external link has none.
  std::map<std::string_view, std::optional<uint64_t>> links;
  std::map<std::string_view, Hdf5Attribute> attributes;
  /// The other messages.
  std::map<Hdf5MessageType, Hdf5Message> messages;

  /// Throws if there is none. `what` names it in the error.
  const Hdf5Message& message(Hdf5MessageType type, std::string_view what) const;
};

Hdf5Object read_hdf5_object(Hdf5Image& image, uint64_t address);

}  // namespace tercel
