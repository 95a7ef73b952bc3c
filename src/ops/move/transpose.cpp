#include <algorithm>

#include "base/text.h"
#include "ops/common/int_list.h"
#include "ops/common/sharing.h"
#include "ops/common/strided_copy.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Transpose final : public RearrangingOperator, public SharesMemory {
 public:
  explicit Transpose(const NodeContext& node)
      : permutation_(node.get_ints("perm")), is_view_(node.input(0).shape && keeps_order(node.shape(0))) {}

  void infer_shapes(InferContext& context) const override {
    Dims shape;
    for (const int64_t axis : permutation(context.rank(0))) shape.push_back(context.shape(0)[axis]);
    set_result(context, std::move(shape));
  }

  bool is_view() const override { return is_view_; }

  /// For sizes that turn out to be 1 only when the inputs come.
  Sharing sharing(const InferContext& context) const override {
    return keeps_order(context.shape(0)) ? Sharing{Sharing::Kind::OutputsInInput, {0}} : Sharing();
  }

 protected:
  CopyLayout layout(IntSpan input, IntSpan /*output*/) const override {
    return CopyLayout::permuting(input, permutation(std::ssize(input)));
  }

 private:
  SmallInts permutation(int64_t rank) const {
    if (permutation_.empty()) {
      SmallInts axes = first_axes(rank);
      std::reverse(axes.begin(), axes.end());
      return axes;
    }
    if (std::ssize(permutation_) != rank) {
      reject("'perm' is {}, but the input has rank {}", list_text(permutation_), rank);
    }
    return distinct_axes(permutation_, rank);
  }

  /// True if only axes of size 1 change places with others.
  bool keeps_order(const Dims& shape) const {
    int64_t previous = -1;
    for (const int64_t axis : permutation(std::ssize(shape))) {
      if (shape[axis].is(1)) continue;
      if (axis < previous) return false;
      previous = axis;
    }
    return true;
  }

  std::vector<int64_t> permutation_;
  bool is_view_;
};

}  // namespace

void register_transpose(OpRegistry& registry) {
  registry.add<Transpose>("Transpose", {.traits = kMovesData});
}

}  // namespace tercel
