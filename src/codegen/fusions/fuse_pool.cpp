#include "codegen/emitters/products.h"
#include "codegen/fusions/fusions.h"
#include "steps/packed_matmul.h"

namespace tercel {
namespace {

/// True if the function may as well follow a max pool as precede it.
bool keeps_order(const kernels::Activation& activation) {
  using Kind = kernels::Activation::Kind;
  const Kind kind = activation.kind;
  if (kind == Kind::LeakyRelu || kind == Kind::HardSigmoid) return activation.alpha > 0;
  return kind == Kind::Sigmoid || kind == Kind::Tanh || kind == Kind::Exp || kind == Kind::Erf;
}

/// True if each result belongs to at most one window, whose number is a division away.
bool has_adjacent_windows(const WindowAxis& axis, bool may_overhang) {
  return axis.pad_begin == 0 && axis.dilation == 1 && (axis.stride == axis.kernel || axis.output == 1) &&
         (may_overhang || axis.output * axis.kernel <= axis.input);
}

/// The kernel applies a clamp before it pools, and any other activation afterwards.
bool can_pool_after(const kernels::Activation& activation, Pooling pooling) {
  return activation.fits_in_registers() || (pooling == Pooling::Max && keeps_order(activation));
}

}  // namespace

bool fuse_pool(const Node& node, Rewriter& rewriter) {
  const auto* pool = spec_of<PoolSpec>(node);
  const Node* producer = pool ? rewriter.sole_producer(node.inputs[0]) : nullptr;
  const EpilogueSpec* epilogue = epilogue_of(producer);
  if (!epilogue || epilogue->pool || !can_pool_after(epilogue->activation, pool->pooling)) return false;
  const std::optional<Shape> shape = static_shape(rewriter.info(node.inputs[0]));
  if (!shape) return false;

  const ImageWindow window =
      pool_windows(*pool, shape->front(), IntSpan(*shape).subspan(1, shape->size() - 2));
  const bool is_max = pool->pooling == Pooling::Max;
  if (!has_adjacent_windows(window.vertical, is_max) || !has_adjacent_windows(window.horizontal, is_max))
    return false;
  // A fused pool adds up in the output, which is float.
  if (!is_max && window.taps() > kMostFloatTerms) return false;
  // A product is compiled as a convolution of one line, unless it has a single row.
  const bool is_one_line = window.images == 1 && window.vertical.input == 1 && window.horizontal.input > 1;
  if (spec_of<MatMulSpec>(producer) && !is_one_line) return false;

  Node fused = *producer;
  EpilogueSpec pooling = *epilogue;
  pooling.pool = *pool;
  fused.step = producer->step->with_epilogue(pooling);
  rewriter.add_fused(std::move(fused));
  return true;
}

}  // namespace tercel
