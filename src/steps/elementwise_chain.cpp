// Several element-wise operators on floats in one pass over memory: each block goes through all of them while
// it is in the first-level cache.

#include "base/aligned_buffer.h"
#include "ops/common/broadcast.h"
#include "ops/common/sharing.h"
#include "ops/math/elementwise.h"
#include "steps/chain_link.h"

namespace tercel {
namespace {

/// A chain for one set of shapes. The output is planes of rows, and a block is some rows or a part of one.
class ChainTask {
 public:
  ChainTask(const InferContext& context, std::span<const ChainLink> links) : links_(links) {
    merge_axes(context);
    block_columns_ = std::min(axes_[0].size, kBlock);
    block_rows_ = kBlock / block_columns_;
    blocks_in_row_ = ceil_div(axes_[0].size, block_columns_);
    blocks_in_plane_ = blocks_in_row_ * ceil_div(axes_[1].size, block_rows_);
    blocks_ = blocks_in_plane_;
    for (size_t axis = 2; axis < axes_.size(); ++axis) blocks_ *= axes_[axis].size;
  }

  void operator()(RunContext& run) const {
    const int64_t cost = 8 * std::ssize(links_) * block_columns_ * std::min(block_rows_, axes_[1].size);
    float* y = run.output_floats(0);
    run.pool().parallel_for(blocks_, cost, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t block = begin; block < end; ++block) run_block(run, block, y);
    });
  }

 private:
  static constexpr int64_t kBlock = 1024;

  struct Axis {
    int64_t size = 1;
    /// One for each input.
    std::array<int64_t, ChainLink::kMost + 1> strides{};
  };

  void merge_axes(const InferContext& context) {
    const Shape shape = context.output_sizes(0);
    std::vector<Axis> axes(shape.size());
    for (size_t i = 0; i < context.input_count(); ++i) {
      const SmallInts strides = broadcast_strides(context.sizes(i), shape);
      for (size_t axis = 0; axis < shape.size(); ++axis) axes[axis].strides.at(i) = strides[axis];
    }
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      const auto continues = [&](int64_t inner, int64_t outer) { return inner * axes_.back().size == outer; };
      const auto& strides = axes[axis].strides;
      if (!axes_.empty() &&
          std::equal(axes_.back().strides.begin(), axes_.back().strides.end(), strides.begin(), continues)) {
        axes_.back().size *= shape[axis];
      } else {
        axes_.push_back({shape[axis], strides});
      }
    }
    if (axes_.size() < 2) axes_.resize(2);
  }

  /// Where an input's elements for a plane start.
  int64_t plane_start(size_t input, int64_t plane) const {
    int64_t start = 0;
    for (size_t axis = 2; plane > 0; plane /= axes_[axis++].size) {
      start += plane % axes_[axis].size * axes_[axis].strides[input];
    }
    return start;
  }

  void run_block(const RunContext& run, int64_t index, float* y) const {
    const int64_t plane = index / blocks_in_plane_;
    const int64_t row = index % blocks_in_plane_ / blocks_in_row_ * block_rows_;
    const int64_t column = index % blocks_in_row_ * block_columns_;
    kernels::BroadcastBlock block{.rows = std::min(block_rows_, axes_[1].size - row),
                                  .columns = std::min(block_columns_, axes_[0].size - column)};
    alignas(kAlignment) std::array<float, ChainLink::kMost * kBlock> buffers;
    std::array<float*, ChainLink::kMost> results{};
    float* unused = buffers.data();
    const auto locate = [&](int64_t operand, kernels::BroadcastBlock::Walk& walk) -> const float* {
      if (operand < 0) {
        walk = {0, block.columns, 1};
        return results[~operand];
      }
      walk = {0, axes_[1].strides[operand], axes_[0].strides[operand]};
      return run.floats(operand) + plane_start(operand, plane) + walk.at(row, column);
    };
    for (size_t k = 0; k < links_.size(); ++k) {
      const ChainLink& link = links_[k];
      // Only the last link writes the output, which may be an input that the others still read.
      if (k + 1 == links_.size()) {
        results[k] = y + (plane * axes_[1].size + row) * axes_[0].size + column;
      } else if (const int64_t earlier = std::min(link.first, link.second); earlier < 0) {
        results[k] = results[~earlier];
      } else {
        results[k] = std::exchange(unused, unused + kBlock);
      }
      const float* first = locate(link.first, block.inputs[0]);
      const float* second = locate(link.second, block.inputs[1]);
      run_link(link, block, first, second, results[k]);
    }
  }

  static void run_link(const ChainLink& link, const kernels::BroadcastBlock& block, const float* first,
                       const float* second, float* y) {
    const int64_t count = block.rows * block.columns;
    if (const auto* activation = std::get_if<kernels::Activation>(&link.function)) {
      kernels::activate(*activation, first, y, count);
    } else if (const auto* unary = std::get_if<ChainLink::Unary>(&link.function)) {
      kernels::apply_unary(unary->kernel, first, y, count, unary->alpha, unary->beta);
    } else {
      kernels::combine(std::get<kernels::Binary>(link.function), block, first, second, y);
    }
  }

  std::span<const ChainLink> links_;
  /// The innermost first. There are at least two.
  std::vector<Axis> axes_;
  int64_t block_columns_ = 0;
  int64_t block_rows_ = 0;
  int64_t blocks_in_row_ = 0;
  int64_t blocks_in_plane_ = 0;
  int64_t blocks_ = 0;
};

class ElementwiseChain final : public StepOperator, public SharesMemory {
 public:
  explicit ElementwiseChain(const ChainSpec& spec) : links_(spec.links) {}

  /// Goes link by link, because a PRelu's slope may not widen its input, and the task relies on that.
  void infer_shapes(InferContext& context) const override {
    std::vector<Dims> results;
    const auto shape_of = [&](int64_t operand) -> const Dims& {
      return operand < 0 ? results[~operand] : context.shape(operand);
    };
    for (const ChainLink& link : links_) {
      const Dims& first = shape_of(link.first);
      const Dims& second = shape_of(link.second);
      const auto* binary = std::get_if<kernels::Binary>(&link.function);
      const bool keeps_shape = binary && *binary == kernels::Binary::PRelu;
      if (keeps_shape) require_broadcasts_to(second, first, "the slope");
      results.push_back(keeps_shape ? Dims(first) : broadcast_shapes(first, second));
    }
    context.set_shape(0, std::move(results.back()));
  }

  Task prepare(const InferContext& context) const override {
    return Task("chain", ChainTask(context, links_));
  }
  Sharing sharing(const InferContext& context) const override { return in_place_for_floats(context); }

 private:
  std::vector<ChainLink> links_;
};

}  // namespace

std::unique_ptr<Operator> ChainSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<ElementwiseChain>(*this);
}

}  // namespace tercel
