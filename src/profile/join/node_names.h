#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tercel {

/// Finds the nodes that an operator's name is made of. Ascend's compiler runs the names of fused nodes
/// together and adds words of its own. All of a name must be accounted for, so "conv10" is never "conv1".
class NodeNames {
 public:
  /// Of nodes that share a name, the first stands for all.
  void add(std::string_view name, std::uint32_t node);

  std::optional<std::uint32_t> exactly(std::string_view name) const;
  /// In the order of the name, perhaps with repeats. Empty if it is not made of nodes.
  std::vector<std::uint32_t> within(std::string_view name) const;

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  /// The state after `letter`, or `kNone`.
  std::uint32_t next(std::uint32_t state, char letter) const;

  // A trie, whose root is state 0.
  std::unordered_map<std::uint64_t, std::uint32_t> edges_;
  std::vector<std::uint32_t> node_of_state_{kNone};
};

}  // namespace tercel
