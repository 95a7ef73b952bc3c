// What keeps a small file from taking much time, memory or stack. docs/reliability.md lists it for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tercel {

struct Attribute;
struct Function;
struct ModelDef;
struct Node;

/// Of graphs and types in a file of either syntax, and of graphs and function calls once it is read.
inline constexpr int kDeepestNesting = 64;

/// Refuses more axes than NumPy allows.
void check_rank_limit(std::size_t rank);

/// What the engine may still make of a model, beyond what the file holds. It starts at a fixed amount, and
/// `allowance_for` adds some in proportion to the model.
struct ModelAllowance {
  /// What a node counts as, besides its names and attributes.
  static constexpr std::int64_t kNodeBytes = 1024;

  /// For the nodes that functions and decompositions expand to.
  std::int64_t expansion_bytes = 100'000 * kNodeBytes;
  /// For folded constants, and sparse tensors made dense.
  std::int64_t constant_bytes = std::int64_t{128} << 20;
  /// For folding, as `count_work` counts it.
  std::int64_t operations = std::int64_t{1} << 28;
};

ModelAllowance allowance_for(const ModelDef& model);

/// About what a copy takes, which shares its tensors' elements with the original.
std::int64_t copied_bytes(const Function& function);
std::int64_t copied_bytes(const Attribute& attribute);
std::int64_t copied_bytes(const Node& node);
std::int64_t copied_bytes(const ModelDef& model);

/// The memory of a model's text and tensors, apart from those in a mapped file or in the caller's bytes.
std::int64_t held_bytes(const ModelDef& model);

}  // namespace tercel
