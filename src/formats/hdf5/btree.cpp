#include "formats/hdf5/btree.h"

#include <bit>
#include <vector>

namespace tercel {
namespace {

/// A signature, a version, a type and a checksum.
constexpr uint64_t kBtree2NodeOverhead = 10;
/// Each level at least doubles the records, whose number has 64 bits.
constexpr uint64_t kDeepestBtree2 = 64;

struct Btree2Node {
  uint64_t address;
  uint64_t records;
  uint64_t depth;
};

/// A pointer to a child has an address, the child's number of records, and the number in its whole subtree.
/// The file leaves the widths of those numbers to be worked out from how many records could fit.
struct Btree2PointerWidths {
  size_t records;
  /// By the child's depth. A leaf has no such field.
  std::vector<size_t> subtree{0};
};

Btree2PointerWidths btree2_pointer_widths(const Hdf5Cursor& header, uint64_t node_size, uint64_t record_size,
                                          uint64_t depth) {
  header.require(record_size > 0 && node_size >= kBtree2NodeOverhead + record_size,
                 "has nodes of {} bytes for records of {}", node_size, record_size);
  header.require(depth <= kDeepestBtree2, "is {} levels deep", depth);
  const uint64_t room = node_size - kBtree2NodeOverhead;
  uint64_t in_subtree = room / record_size;
  Btree2PointerWidths widths{hdf5_width_for(in_subtree)};
  while (widths.subtree.size() < depth) {
    const uint64_t pointer = header.widths().address + widths.records + widths.subtree.back();
    header.require(room >= pointer, "has nodes of only {} bytes", node_size);
    const uint64_t in_node = (room - pointer) / (record_size + pointer);
    in_subtree = (in_node + 1) * in_subtree + in_node;
    widths.subtree.push_back(hdf5_width_for(in_subtree));
  }
  return widths;
}

}  // namespace

size_t hdf5_width_for(uint64_t most) { return (std::bit_width(most | 1) + 7) / 8; }

void for_each_btree1_child(Hdf5Image& image, uint64_t address, Hdf5NodeType type, size_t key_size,
                           FunctionRef<void(Hdf5Cursor, uint64_t)> visit) {
  for (std::vector<uint64_t> pending{address}; !pending.empty();) {
    Hdf5Cursor node = image.at(pending.back(), "B-tree node");
    pending.pop_back();
    node.signature("TREE");
    node.byte_in("type", static_cast<uint64_t>(type), static_cast<uint64_t>(type));
    const bool is_leaf = node.number(1) == 0;
    const uint64_t count = node.number(2);
    node.skip(2 * node.widths().address);  // Its siblings.
    Hdf5Cursor entries = node.part(count * (key_size + node.widths().address));
    image.claim(node);
    while (entries.left() > 0) {
      const Hdf5Cursor key = entries.part(key_size, "B-tree key");
      if (is_leaf) {
        visit(key, entries.address());
      } else {
        pending.push_back(entries.address());
      }
    }
  }
}

void for_each_btree2_record(Hdf5Image& image, uint64_t address, Hdf5RecordType type,
                            FunctionRef<void(Hdf5Cursor)> visit) {
  const auto open = [&](uint64_t start, std::string_view what, std::string_view signature) {
    Hdf5Cursor block = image.at(start, what);
    block.signature(signature);
    block.byte_in("version", 0, 0);
    block.byte_in("type", static_cast<uint64_t>(type), static_cast<uint64_t>(type));
    return block;
  };
  Hdf5Cursor header = open(address, "B-tree header", "BTHD");
  const uint64_t node_size = header.number(4);
  const uint64_t record_size = header.number(2);
  const uint64_t depth = header.number(2);
  header.skip(2);  // When to split and to merge.
  const Btree2Node root{header.address(), header.number(2), depth};
  header.length();  // The number of all records.
  header.checksum();
  image.claim(header);
  if (root.address == kHdf5Undefined) return;

  const Btree2PointerWidths widths = btree2_pointer_widths(header, node_size, record_size, depth);
  for (std::vector<Btree2Node> pending{root}; !pending.empty();) {
    const Btree2Node next = pending.back();
    pending.pop_back();
    Hdf5Cursor node = open(next.address, "B-tree node", next.depth == 0 ? "BTLF" : "BTIN");
    Hdf5Cursor records = node.part(next.records * record_size);
    for (uint64_t child = 0; next.depth > 0 && child <= next.records; ++child) {
      pending.push_back({node.address(), node.number(widths.records), next.depth - 1});
      node.skip(widths.subtree[next.depth - 1]);
    }
    node.checksum();
    image.claim(node);
    while (records.left() > 0) visit(records.part(record_size, "B-tree record"));
  }
}

}  // namespace tercel
