#include <algorithm>

#include "kernels/top_k.h"
#include "ops/common/int_list.h"
#include "ops/math/axis_task.h"
#include "ops/move/indexing.h"
#include "ops/move/sort_keys.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// A key and a position. The lowest comes first, so ties go to the lower position.
using RankedElement = std::pair<uint64_t, int64_t>;

void sort_first(std::span<RankedElement> lane, int64_t k) {
  std::nth_element(lane.begin(), lane.begin() + k, lane.end());
  std::sort(lane.begin(), lane.begin() + k);
}

/// Keeps a heap of the best so far, and skips with vectors to the next element that beats the worst of them.
template <class T>
void select_few(const kernels::AxisLoops<T>& loops, const T* x, int64_t length, bool largest,
                std::span<RankedElement> best) {
  const uint64_t flip = largest ? ~uint64_t{0} : 0;
  const int64_t k = std::ssize(best);
  for (int64_t i = 0; i < k; ++i) best[i] = {sort_key(x[i]) ^ flip, i};
  std::make_heap(best.begin(), best.end());
  const auto find = largest ? loops.find_above : loops.find_below;
  for (int64_t i = k; (i += find(x + i, length - i, x[best.front().second])) < length; ++i) {
    const RankedElement next{sort_key(x[i]) ^ flip, i};
    if (best.front() < next) continue;
    std::pop_heap(best.begin(), best.end());
    best.back() = next;
    std::push_heap(best.begin(), best.end());
  }
  std::sort_heap(best.begin(), best.end());
}

/// NaN counts as the largest. The results are sorted even if `sorted` leaves their order open.
class TopKOperator final : public Operator {
 public:
  explicit TopKOperator(const NodeContext& node)
      : axis_(node.get_int("axis", -1)), largest_(node.get_flag("largest", true)) {
    node.ignore({"sorted"});
    if (node.opset() < 10) k_ = node.get_int("k");
    require(node.has_input(1) == !k_, "K is an input from opset 10, and an attribute before that");
  }

  void infer_types(InferContext& context) const override {
    context.require_number(0);
    require_index_type(context, 1);
    context.set_type(1, DataType::Int64);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(1, "K");
    const Dim k = k_ ? *k_ : scalar_element(context, 1);
    Dims shape = context.shape(0);
    Dim& length = shape[resolve_axis(axis_, context.rank(0))];
    require(!k.known() || (k.value() >= 0 && (!length.known() || k.value() <= length.value())),
            "K is {}, but must be from 0 to the size of the axis, {}", k, length);
    length = k;
    context.set_shape(0, shape);
    context.set_shape(1, shape);
  }

  void run(RunContext& context) const override {
    constexpr int64_t kElementCost = 64;
    const Tensor& input = context.input(0);
    const AxisSplit split = split_at_axis(input.shape(), axis_);
    const int64_t k = split_at_axis(context.output(0).shape(), axis_).length;
    const std::span<const uint64_t> keys = sort_keys(context, 0);
    const uint64_t flip = largest_ ? ~uint64_t{0} : 0;
    const std::span<int64_t> indices = context.write<int64_t>(1);
    const std::span<int64_t> offsets = context.scratch<int64_t>(std::ssize(indices));
    const auto lanes = context.scratch<RankedElement>(checked_mul(split.length, context.pool().threads()));
    const auto select = [&](int64_t begin, int64_t end, int thread) {
      const std::span<RankedElement> lane = lanes.subspan(thread * split.length, split.length);
      for (int64_t item = begin; item < end; ++item) {
        const int64_t from = item / split.inner * split.length * split.inner + item % split.inner;
        const int64_t to = item / split.inner * k * split.inner + item % split.inner;
        for (int64_t i = 0; i < split.length; ++i) lane[i] = {keys[from + i * split.inner] ^ flip, i};
        sort_first(lane, k);
        for (int64_t i = 0; i < k; ++i) {
          indices[to + i * split.inner] = lane[i].second;
          offsets[to + i * split.inner] = from + lane[i].second * split.inner;
        }
      }
    };
    context.pool().parallel_for(split.outer * split.inner, split.length * kElementCost, select);
    gather_slices(input, {1, input.size(), 1}, offsets, context.output(0), context.pool());
  }

  Task prepare(const InferContext& context) const override {
    constexpr int64_t kFewOfMany = 8;
    const AxisSplit split = split_at_axis(context.sizes(0), axis_);
    const int64_t k = split_at_axis(context.output_sizes(0), axis_).length;
    if (context.type(0) == DataType::Float32 && k <= kernels::kMostRanked && split.length <= INT32_MAX &&
        (split.inner >= kFewOfMany || has_short_rows(split))) {
      return [this, split, k](RunContext& run) { select_in_columns(split, k, run); };
    }
    if (k * kFewOfMany > split.length) return {};
    return with_axis_loops(context.type(0), [&](const auto& loops) {
      return [this, &loops, split, k](RunContext& run) { select_with(loops, split, k, run); };
    });
  }

 private:
  void select_in_columns(const AxisSplit& split, int64_t k, RunContext& run) const {
    const float* x = run.floats(0);
    float* values = run.output_floats(0);
    int64_t* indices = run.write<int64_t>(1).data();
    // Lines are `line_step` apart in the results.
    const auto select = [&](const float* block, int64_t stride, int64_t columns, int64_t to,
                            int64_t line_step) {
      constexpr int64_t kStrip = 64;
      std::array<int32_t, kernels::kMostRanked * kStrip> rows;
      for (int64_t first = 0; first < columns; first += kStrip) {
        const int64_t width = std::min(kStrip, columns - first);
        kernels::rank_columns(block + first, split.length, stride, width, k, largest_, rows.data());
        for (int64_t rank = 0; rank < k; ++rank) {
          for (int64_t i = 0; i < width; ++i) {
            const int64_t at = to + (first + i) * line_step + rank * split.inner;
            indices[at] = rows[rank * width + i];
            values[at] = block[indices[at] * stride + first + i];
          }
        }
      }
    };
    if (split.inner == 1) {
      return share_short_rows(run.pool(), split, x, [&](const float* block, int64_t first, int64_t count) {
        select(block, count, count, first * k, k);
      });
    }
    share_columns(run.pool(), split, 16 * k, [&](int64_t outer, int64_t column, int64_t columns) {
      select(x + outer * split.length * split.inner + column, split.inner, columns,
             outer * k * split.inner + column, 1);
    });
  }

  template <class T>
  void select_with(const kernels::AxisLoops<T>& loops, const AxisSplit& split, int64_t k,
                   RunContext& run) const {
    const T* x = run.read<T>(0).data();
    T* values = run.write<T>(0).data();
    int64_t* indices = run.write<int64_t>(1).data();
    const int threads = run.pool().threads();
    const auto heaps = run.scratch<RankedElement>(k * threads);
    T* copies = run.scratch<T>(split.inner > 1 ? checked_mul(split.length, threads) : 0).data();
    run.pool().parallel_for(
        split.outer * split.inner, 8 * split.length + 4096 * k, [&](int64_t begin, int64_t end, int thread) {
          const std::span<RankedElement> best = heaps.subspan(thread * k, k);
          for (int64_t item = begin; item < end; ++item) {
            const T* line = x + item / split.inner * split.length * split.inner + item % split.inner;
            if (split.inner > 1) {
              T* copy = copies + thread * split.length;
              for (int64_t i = 0; i < split.length; ++i) copy[i] = line[i * split.inner];
              line = copy;
            }
            // Two quick passes find a single one, for which the heap would change often.
            const T extreme = k == 1 ? (largest_ ? loops.greatest : loops.least)(line, split.length) : 0;
            if (k == 1 && !std::isnan(extreme)) {
              best[0].second = loops.find_equal(line, split.length, extreme);
            } else {
              select_few(loops, line, split.length, largest_, best);
            }
            const int64_t to = item / split.inner * k * split.inner + item % split.inner;
            for (int64_t i = 0; i < k; ++i) {
              indices[to + i * split.inner] = best[i].second;
              values[to + i * split.inner] = line[best[i].second];
            }
          }
        });
  }

  int64_t axis_;
  bool largest_;
  std::optional<int64_t> k_;
};

}  // namespace

void register_top_k(OpRegistry& registry) {
  registry.add<TopKOperator>("TopK", {.inputs = {1, 2}, .outputs = {2}});
}

}  // namespace tercel
