#include "optimize/lower/layout.h"

#include "optimize/match.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

std::vector<int64_t> to_channels_first(int64_t rank) {
  std::vector<int64_t> permutation;
  for (int64_t axis = 0; axis < rank; ++axis) permutation.push_back(channels_last_axis(axis, rank));
  return permutation;
}

}  // namespace

int64_t channels_last_axis(int64_t axis, int64_t rank) {
  axis = resolve_axis(axis, rank);
  return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

const std::string* channels_last_source(const std::string& name, const Rewriter& rewriter) {
  const Node* transpose = rewriter.producer(name, "Transpose");
  const int64_t rank = transpose ? rewriter.rank(name) : 0;
  if (rank != 3 && rank != 4) return nullptr;
  return permutation_of(*transpose, rewriter) == to_channels_first(rank) ? &transpose->inputs.front()
                                                                         : nullptr;
}

std::string add_to_channels_last(const std::string& name, int64_t rank, Rewriter& rewriter) {
  std::vector<int64_t> permutation(rank);
  for (int64_t axis = 0; axis < rank; ++axis) permutation[channels_last_axis(axis, rank)] = axis;
  std::string result = rewriter.fresh(name);
  rewriter.add(make_node("Transpose", {name}, result, {ints_attribute("perm", permutation)}));
  return result;
}

void add_with_channels_last_outputs(Node node, int64_t rank, Rewriter& rewriter, bool absorbing) {
  std::vector<Node> transposes;
  for (std::string& output : node.outputs) {
    if (output.empty()) continue;
    const std::string original = std::exchange(output, rewriter.fresh(output));
    transposes.push_back(
        make_node("Transpose", {output}, original, {ints_attribute("perm", to_channels_first(rank))}));
  }
  // At rank 3 the Transpose into channels-last is also the one out of it, and would be sunk back without end.
  rewriter.add_final(std::move(node), absorbing);
  for (Node& transpose : transposes) rewriter.add(std::move(transpose));
}

}  // namespace tercel
