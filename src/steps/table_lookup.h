// Embeddings that are read from the columns of a packed matrix, which a product may use too.
#pragma once

#include "steps/blocks/block_matmul.h"

namespace tercel {

/// A GatherBlockQuantized of whole rows. Its inputs are the indices, the table, its scales and its zero
/// points.
struct BlockLookupSpec {
  BlockLayout layout;
  /// See `BlockMatMulSpec::shared`. It is never null.
  std::shared_ptr<std::optional<BlockMatrix>> shared;

  static std::string_view name() { return "BlockLookup"; }
  static std::string_view familiar_type() { return "GatherBlockQuantized"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const BlockLookupSpec&) const = default;
};

/// A Gather of whole rows from a table of floats that a product packs. Its one input is the indices.
struct PackedLookupSpec {
  DataType type = DataType::Float32;
  int64_t rows = 0;
  int64_t width = 0;
  /// See `MatMulSpec::shared`.
  std::shared_ptr<PackedMatrix> shared;

  static std::string_view name() { return "PackedLookup"; }
  static std::string_view familiar_type() { return "Gather"; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const PackedLookupSpec&) const = default;
};

}  // namespace tercel
