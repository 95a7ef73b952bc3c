#pragma once

#include <memory>
#include <optional>

#include "steps/blocks/block_matrix.h"
#include "steps/fused.h"

namespace tercel {

inline constexpr size_t kFusedBlockScales = 7;
inline constexpr size_t kFusedBlockZeroPoints = 8;

/// A product by one constant matrix that is quantised in blocks. It has the inputs of fused.h, and those two.
struct BlockMatMulSpec {
  BlockLayout layout;
  /// The model allows the data to be quantised to bytes.
  bool in_bytes = false;
  EpilogueSpec epilogue;
  /// Set if other steps have the same weights. The first to need them packs them.
  std::shared_ptr<std::optional<BlockMatrix>> shared;

  static std::string_view name() { return "BlockMatMul"; }
  static std::string_view familiar_type() { return "MatMul"; }
  static Traits traits() { return kHidesRounding; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const BlockMatMulSpec&) const = default;
};

}  // namespace tercel
