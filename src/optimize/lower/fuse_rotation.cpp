// x * cosines + Concat(-x[..., half:], x[..., :half]) * sines

#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/attention/rotation.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Whether `name` is the first (0) or the second (1) half of `x` along its last axis.
bool is_half_of(const std::string& name, const std::string& x, size_t which, const Rewriter& rewriter) {
  const int64_t half = last_size_of(x, rewriter) / 2;
  const int64_t rank = rewriter.rank(x);
  const Node* cut = rewriter.producer(name);
  if (!cut || input_name(*cut, 0) != x || last_size_of(name, rewriter) != half) return false;
  if (is_op(*cut, "Split")) return cut->outputs.size() == 2 && cut->outputs[which] == name;
  const auto number = [&](size_t input) { return only_integer(input_name(*cut, input), rewriter); };
  return is_op(*cut, "Slice") && number(1) == (which == 0 ? 0 : half) &&
         (number(3) == -1 || number(3) == rank - 1) && (input_name(*cut, 4).empty() || number(4) == 1);
}

bool is_rotated_half(const std::string& name, const std::string& x, const Rewriter& rewriter) {
  const Node* joined = rewriter.sole_producer(name, "Concat");
  const Node* negated =
      joined && joined->inputs.size() == 2 ? rewriter.producer(joined->inputs[0], "Neg") : nullptr;
  const int64_t size = last_size_of(x, rewriter);
  return negated && size > 0 && size % 2 == 0 && last_size_of(name, rewriter) == size &&
         is_half_of(negated->inputs[0], x, 1, rewriter) && is_half_of(joined->inputs[1], x, 0, rewriter);
}

const Node* sole_product(const std::string& name, const Rewriter& rewriter) {
  const Node* product = rewriter.sole_producer(name, "Mul");
  return product && is_binary(*product, "Mul") ? product : nullptr;
}

}  // namespace

bool fuse_rotation(const Node& node, Rewriter& rewriter) {
  if (!is_binary(node, "Add") || !gives_floats(node, rewriter)) return false;
  for (const auto& [one, other] : either_order(node)) {
    const Node* straight = sole_product(one, rewriter);
    const Node* turned = sole_product(other, rewriter);
    if (!straight || !turned) return false;
    for (const auto& [x, cosines] : either_order(*straight)) {
      for (const auto& [halves, sines] : either_order(*turned)) {
        const int64_t size = last_size_of(x, rewriter);
        if (!is_rotated_half(halves, x, rewriter) || last_size_of(cosines, rewriter) != size ||
            last_size_of(sines, rewriter) != size) {
          continue;
        }
        rewriter.add_absorbing(make_step(RotationSpec{}, {x, cosines, sines}, node.outputs[0]));
        return true;
      }
    }
  }
  return false;
}

}  // namespace tercel
