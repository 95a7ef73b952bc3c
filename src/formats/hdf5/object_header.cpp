#include "formats/hdf5/object_header.h"

namespace tercel {
namespace {

/// How a header's version and flags shape the prefix of each message.
struct MessageFraming {
  bool is_version1;
  /// Padding in version 1, and otherwise the message's place in the order of creation, if that is tracked.
  size_t trailing_bytes;

  size_t type_width() const { return is_version1 ? 2 : 1; }
  size_t prefix_size() const { return type_width() + 3 + trailing_bytes; }
};

struct FirstHeaderBlock {
  MessageFraming framing;
  Hdf5Cursor messages;
};

[[noreturn]] void fail_shared_message() { fail_hdf5_feature("shares header messages between objects"); }

/// Empty for a message that says nothing about names or values.
std::string_view hdf5_message_name(Hdf5MessageType type) {
  using enum Hdf5MessageType;
  switch (type) {
    case Dataspace: return "dataspace";
    case LinkInfo: return "link info message";
    case Datatype: return "datatype";
    case FillValue: return "fill value";
    case Link: return "link";
    case ExternalFiles: return "list of external files";
    case Layout: return "data layout";
    case Filters: return "filter pipeline";
    case Attribute: return "attribute";
    case Continuation: return "continuation message";
    case SymbolTable: return "symbol table message";
    case AttributeInfo: return "attribute info message";
  }
  return {};
}

FirstHeaderBlock read_header_prefix1(Hdf5Cursor& header) {
  header.byte_in("version", 1, 1);
  header.skip(7);  // The numbers of messages and of links to it.
  const uint64_t size = header.number(4);
  header.align();
  return {{.is_version1 = true, .trailing_bytes = 3}, header.part(size)};
}

FirstHeaderBlock read_header_prefix2(Hdf5Cursor& header) {
  header.signature("OHDR");
  header.byte_in("version", 2, 2);
  const uint64_t flags = header.number(1);
  if ((flags & 32) != 0) header.skip(16);  // Times.
  if ((flags & 16) != 0) header.skip(4);   // When attributes move to dense storage, and back.
  const Hdf5Cursor messages = header.part(header.number(size_t{1} << (flags & 3)));
  header.checksum();
  return {{.is_version1 = false, .trailing_bytes = (flags & 4) != 0 ? 2U : 0U}, messages};
}

Hdf5Cursor read_continuation(Hdf5Image& image, Hdf5Cursor message, const MessageFraming& framing) {
  const uint64_t address = message.address();
  Hdf5Cursor block = image.claim(address, message.length(), "object header continuation");
  if (framing.is_version1) return block;
  block.signature("OCHK");
  block.require(block.left() >= 4, "has no room for its checksum");
  const Hdf5Cursor messages = block.part(block.left() - 4);
  block.checksum();
  return messages;
}

}  // namespace

Hdf5Cursor Hdf5Message::own_body() const {
  if (is_shared) fail_shared_message();
  return body;
}

std::vector<Hdf5Message> read_object_header(Hdf5Image& image, uint64_t address) {
  constexpr uint64_t kLastMessageType = 24;
  Hdf5Cursor header = image.at(address, "object header");
  const bool is_version2 = Hdf5Cursor(header).number(1) == 'O';
  const auto [framing, first] = is_version2 ? read_header_prefix2(header) : read_header_prefix1(header);
  image.claim(header);

  std::vector<Hdf5Message> messages;
  for (std::vector<Hdf5Cursor> pending{first}; !pending.empty();) {
    Hdf5Cursor block = pending.back();
    pending.pop_back();
    while (block.left() >= framing.prefix_size()) {
      const uint64_t number = block.number(framing.type_width());
      // Passing over an unknown message could lose a damaged one that matters, such as a data set's filters.
      block.require(number <= kLastMessageType, "has a message of the unknown type {}", number);
      const auto type = static_cast<Hdf5MessageType>(number);
      const uint64_t size = block.number(2);
      const bool is_shared = (block.number(1) & kHdf5SharedFlag) != 0;
      block.skip(framing.trailing_bytes);
      const std::string_view name = hdf5_message_name(type);
      const Hdf5Cursor body = block.part(size, name);
      if (type == Hdf5MessageType::Continuation) {
        pending.push_back(read_continuation(image, body, framing));
      } else if (!name.empty()) {
        messages.push_back({type, is_shared, body});
      }
    }
  }
  return messages;
}

uint64_t named_type_address(Hdf5Cursor shared) {
  constexpr uint64_t kInSharedMessageHeap = 1;
  const uint64_t version = shared.byte_in("version", 2, 3);
  if (shared.number(1) == kInSharedMessageHeap && version == 3) fail_shared_message();
  return shared.address();
}

}  // namespace tercel
