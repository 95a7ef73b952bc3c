#include "ops/microsoft/block_quantized.h"

#include "ops/operator.h"

namespace tercel {

BlockLayout product_block_layout(const NodeContext& node) {
  const BlockLayout layout{.bits = node.get_int("bits", 4),
                           .block = node.get_int("block_size"),
                           .depth = node.get_int("K"),
                           .columns = node.get_int("N")};
  if (layout.bits != 2 && layout.bits != 4 && layout.bits != 8)
    unsupported("weights of {} bits are not supported; quantise to 2, 4 or 8", layout.bits);
  require(layout.block >= 16 && layout.block % 16 == 0 && layout.block <= INT32_MAX,
          "'block_size' is {}, but must be 16, 32, 64 or the like", layout.block);
  require(layout.depth > 0 && layout.depth <= INT32_MAX && layout.columns > 0,
          "'K' and 'N' must be positive sizes, but are {} and {}", layout.depth, layout.columns);
  return layout;
}

std::optional<BlockLayout> table_block_layout(const NodeContext& node) {
  const Tensor* table = node.constant(0);
  if (!table || table->rank() != 2 || !is_integer(table->type()) || !node.constant(2) ||
      (node.has_input(3) && !node.constant(3)) || resolve_axis(node.get_int("gather_axis", 0), 2) != 0 ||
      resolve_axis(node.get_int("quantize_axis", 1), 2) != 1) {
    return std::nullopt;
  }
  const bool is_packed = table->type() == DataType::UInt8;
  const int64_t bits = is_packed ? node.get_int("bits", 4) : bit_width(table->type());
  return BlockLayout{.storage = is_packed ? BlockLayout::Storage::Packed : BlockLayout::Storage::ByColumn,
                     .bits = bits,
                     .block = node.get_int("block_size", 128),
                     .depth = table->shape()[1] * (is_packed ? 8 / bits : 1),
                     .columns = table->shape()[0]};
}

}  // namespace tercel
