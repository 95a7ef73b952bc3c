#include "formats/hdf5/object.h"

#include "base/excerpt.h"
#include "base/mapped_file.h"
#include "formats/hdf5/btree.h"
#include "formats/hdf5/fractal_heap.h"

namespace tercel {
namespace {

void add_hdf5_link(Hdf5Object& group, std::string_view name, std::optional<uint64_t> target) {
  if (!group.links.emplace(name, target).second)
    group.header.reject(fmt::format("has two links named {}", quoted_excerpt(name)));
}

void read_link_message(Hdf5Object& group, Hdf5Cursor link) {
  link.byte_in("version", 1, 1);
  const uint64_t flags = link.number(1);
  const bool is_hard = (flags & 8) == 0 || link.number(1) == 0;
  if ((flags & 4) != 0) link.skip(8);   // Its place in the order of creation.
  if ((flags & 16) != 0) link.skip(1);  // ASCII or UTF-8.
  const std::string_view name = as_text(link.take(link.number(size_t{1} << (flags & 3))));
  add_hdf5_link(group, name, is_hard ? std::optional(link.address()) : std::nullopt);
}

void read_attribute_message(Hdf5Object& object, Hdf5Cursor message) {
  const uint64_t version = message.byte_in("version", 1, 3);
  const uint64_t flags = message.number(1);
  const uint64_t name_size = message.number(2);
  const uint64_t datatype_size = message.number(2);
  const uint64_t dataspace_size = message.number(2);
  if (version == 3) message.skip(1);  // ASCII or UTF-8.
  const auto field = [&](uint64_t size, std::string_view what) {
    const Hdf5Cursor part = message.part(size, what);
    if (version == 1) message.align();
    return part;
  };
  std::string_view name = as_text(field(name_size, "attribute").take(name_size));
  name = name.substr(0, name.find('\0'));
  const Hdf5Attribute attribute{
      {Hdf5MessageType::Datatype, version > 1 && (flags & 1) != 0, field(datatype_size, "datatype")},
      {Hdf5MessageType::Dataspace, version > 1 && (flags & 2) != 0, field(dataspace_size, "dataspace")},
      message.part(message.left(), "attribute's value")};
  if (!object.attributes.emplace(name, attribute).second)
    object.header.reject(fmt::format("has two attributes named {}", quoted_excerpt(name)));
}

/// The part of a local heap that holds the names. Each name is claimed as it is read.
Hdf5Cursor read_local_heap(Hdf5Image& image, uint64_t address) {
  Hdf5Cursor heap = image.at(address, "local heap");
  heap.signature("HEAP");
  heap.byte_in("version", 0, 0);
  heap.skip(3);
  const uint64_t size = heap.length();
  heap.length();  // Its free list.
  const uint64_t names = heap.address();
  image.claim(heap);
  return image.at(names, "local heap's data").part(size);
}

std::string_view read_local_name(Hdf5Image& image, Hdf5Cursor names, uint64_t offset) {
  names.skip(offset);
  Hdf5Cursor name = names.part(names.left(), "link name");
  const size_t size = as_text(Hdf5Cursor(name).take(name.left())).find('\0');
  name.require(size != std::string_view::npos, "has no end");
  const std::string_view text = as_text(name.take(size));
  image.claim(name);
  return text;
}

/// The first form of a group: a B-tree of nodes, whose entries have their names in a local heap.
void read_symbol_table(Hdf5Image& image, Hdf5Object& group, Hdf5Cursor message) {
  constexpr uint64_t kSoftLinkCache = 2;
  const uint64_t tree = message.address();
  const Hdf5Cursor names = read_local_heap(image, message.address());
  const auto read_node = [&](const Hdf5Cursor& /*key*/, uint64_t address) {
    Hdf5Cursor node = image.at(address, "symbol table node");
    node.signature("SNOD");
    node.byte_in("version", 1, 1);
    node.skip(1);
    for (uint64_t count = node.number(2); count > 0; --count) {
      const std::string_view name = read_local_name(image, names, node.length());
      const uint64_t target = node.address();
      add_hdf5_link(group, name, node.number(4) == kSoftLinkCache ? std::nullopt : std::optional(target));
      node.skip(20);  // Padding, and a copy of what the target's header says.
    }
    image.claim(node);
  };
  for_each_btree1_child(image, tree, Hdf5NodeType::Group, message.widths().length, read_node);
}

/// Dense storage: the messages are in a fractal heap, and a B-tree of their names lists them.
void read_dense_storage(Hdf5Image& image, Hdf5Object& object, const Hdf5Message& message) {
  const bool has_links = message.type == Hdf5MessageType::LinkInfo;
  Hdf5Cursor info = message.own_body();
  info.byte_in("version", 0, 0);
  if ((info.number(1) & 1) != 0) info.skip(has_links ? 8 : 2);  // The last place in the order of creation.
  const uint64_t heap_address = info.address();
  if (heap_address == kHdf5Undefined) return;
  Hdf5FractalHeap heap(image, heap_address);
  if (has_links) {
    for_each_btree2_record(image, info.address(), Hdf5RecordType::LinkName, [&](Hdf5Cursor record) {
      record.skip(4);  // The name's hash.
      read_link_message(object, heap.take_object(record, "link"));
    });
    return;
  }
  for_each_btree2_record(image, info.address(), Hdf5RecordType::AttributeName, [&](Hdf5Cursor record) {
    const Hdf5Cursor body = record.part(8);
    Hdf5Cursor id = Hdf5Message{message.type, (record.number(1) & kHdf5SharedFlag) != 0, body}.own_body();
    read_attribute_message(object, heap.take_object(id, "attribute"));
  });
}

}  // namespace

const Hdf5Message& Hdf5Object::message(Hdf5MessageType type, std::string_view what) const {
  const auto found = messages.find(type);
  header.require(found != messages.end(), "has no {}", what);
  return found->second;
}

Hdf5Object read_hdf5_object(Hdf5Image& image, uint64_t address) {
  using enum Hdf5MessageType;
  Hdf5Object object{image.at(address, "object header")};
  for (const Hdf5Message& message : read_object_header(image, address)) {
    switch (message.type) {
      case Link: read_link_message(object, message.own_body()); break;
      case Attribute: read_attribute_message(object, message.own_body()); break;
      case SymbolTable: read_symbol_table(image, object, message.own_body()); break;
      case LinkInfo:
      case AttributeInfo: read_dense_storage(image, object, message); break;
      default:
        message.body.require(object.messages.emplace(message.type, message).second, "is its object's second");
    }
  }
  return object;
}

}  // namespace tercel
