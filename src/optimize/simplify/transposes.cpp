#include <algorithm>

#include "optimize/match.h"
#include "optimize/rules.h"

namespace tercel {

bool merge_transposes(const Node& node, Rewriter& rewriter) {
  const Node* before = is_op(node, "Transpose") ? rewriter.producer(node.inputs[0], "Transpose") : nullptr;
  if (!before) return false;
  const std::vector<int64_t> first = permutation_of(*before, rewriter);
  std::vector<int64_t> merged = permutation_of(node, rewriter);
  if (first.empty() || first.size() != merged.size()) return false;
  for (int64_t& axis : merged) axis = first[axis];
  if (std::is_sorted(merged.begin(), merged.end())) return rewriter.forward(before->inputs[0]);
  rewriter.add_absorbing(
      make_node("Transpose", before->inputs, node.outputs[0], {ints_attribute("perm", merged)}));
  return true;
}

}  // namespace tercel
