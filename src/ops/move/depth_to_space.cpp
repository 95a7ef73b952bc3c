// DepthToSpace and SpaceToDepth: transpositions of the input seen with six axes.

#include "ops/common/strided_copy.h"
#include "ops/registry.h"

namespace tercel {
namespace {

int64_t block_size_of(const NodeContext& node) {
  const int64_t size = node.get_int("blocksize");
  require(size >= 1 && size <= std::numeric_limits<int32_t>::max(),
          "'blocksize' is {}, but must be from 1 to 2147483647", size);
  return size;
}

/// Which varies more slowly along the channels of the deep side: the place in the block, or the channel.
enum class DepthOrder { BlockFirst, ChannelFirst };

DepthOrder depth_order_of(const NodeContext& node) {
  return node.get_choice<DepthOrder>("mode", {"DCR", "CRD"});
}

Dim whole_blocks(const Dim& size, int64_t block, std::string_view role) {
  require(!size.known() || size.value() % block == 0, "the {} is {}, but must be a multiple of {}", role,
          size, block);
  return floor_div(size, Dim(block));
}

class DepthToSpace final : public RearrangingOperator {
 public:
  explicit DepthToSpace(const NodeContext& node)
      : block_(block_size_of(node)), order_(depth_order_of(node)) {}

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 4);
    const Dims& x = context.shape(0);
    set_result(context, {x[0], whole_blocks(x[1], block_ * block_, "number of channels"), x[2] * block_,
                         x[3] * block_});
  }

 protected:
  CopyLayout layout(IntSpan x, IntSpan y) const override {
    if (order_ == DepthOrder::BlockFirst) {
      return CopyLayout::permuting(SmallInts{x[0], block_, block_, y[1], x[2], x[3]},
                                   SmallInts{0, 3, 4, 1, 5, 2});
    }
    return CopyLayout::permuting(SmallInts{x[0], y[1], block_, block_, x[2], x[3]},
                                 SmallInts{0, 1, 4, 2, 5, 3});
  }

 private:
  int64_t block_;
  DepthOrder order_;
};

class SpaceToDepth final : public RearrangingOperator {
 public:
  explicit SpaceToDepth(const NodeContext& node)
      : block_(block_size_of(node)),
        order_(node.opset() >= 28 ? depth_order_of(node) : DepthOrder::BlockFirst) {}

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 4);
    const Dims& x = context.shape(0);
    set_result(context, {x[0], x[1] * (block_ * block_), whole_blocks(x[2], block_, "height"),
                         whole_blocks(x[3], block_, "width")});
  }

 protected:
  CopyLayout layout(IntSpan x, IntSpan y) const override {
    return CopyLayout::permuting(
        SmallInts{x[0], x[1], y[2], block_, y[3], block_},
        order_ == DepthOrder::BlockFirst ? SmallInts{0, 3, 5, 1, 2, 4} : SmallInts{0, 1, 3, 5, 2, 4});
  }

 private:
  int64_t block_;
  DepthOrder order_;
};

}  // namespace

void register_depth_to_space(OpRegistry& registry) {
  registry.add<DepthToSpace>("DepthToSpace", {.traits = kMovesData});
  registry.add<SpaceToDepth>("SpaceToDepth", {.traits = kMovesData});
}

}  // namespace tercel
