#include "ops/math/reduce_task.h"

#include "kernels/activation.h"
#include "kernels/binary.h"
#include "kernels/element_loops.h"
#include "kernels/unary.h"
#include "ops/math/axis_task.h"

namespace tercel {
namespace {

using kernels::Reduction;

/// One pass for each run of neighbouring reduced axes, the innermost first.
std::vector<AxisSplit> reduction_passes(IntSpan shape, IntSpan kept) {
  std::vector<AxisSplit> passes;
  int64_t outer = element_count(shape);
  int64_t inner = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    outer /= shape[axis];
    if (kept[axis] == shape[axis]) {
      inner *= shape[axis];
    } else if (!passes.empty() && passes.back().inner == inner) {
      passes.back() = {outer, passes.back().length * shape[axis], inner};
    } else {
      passes.push_back({outer, shape[axis], inner});
    }
  }
  return passes;
}

void finish_reduced_floats(ReduceFinish finish, float terms, float* y, int64_t count) {
  switch (finish) {
    case ReduceFinish::Nothing: return;
    case ReduceFinish::DivideByCount:
      return kernels::combine(kernels::Binary::Div, {.inputs = {{{.step = 1}}}, .columns = count}, y, &terms,
                              y);
    case ReduceFinish::SquareRoot: return kernels::activate({kernels::Activation::Kind::Sqrt}, y, y, count);
    case ReduceFinish::Logarithm: return kernels::apply_unary(kernels::Unary::Log, y, y, count);
  }
}

/// `join` takes a row into the results, where `fold` cannot be used.
template <class T>
void run_typed_pass(WatchedPool& pool, T (*fold)(const T*, int64_t), kernels::ElementLoop join,
                    const AxisSplit& split, const T* x, T* y) {
  share_columns(pool, split, 8, [&](int64_t outer, int64_t column, int64_t columns) {
    const T* first = x + outer * split.length * split.inner + column;
    T* results = y + outer * split.inner + column;
    if (split.inner == 1) {
      *results = fold(first, split.length);
      return;
    }
    std::copy_n(first, columns, results);
    for (int64_t row = 1; row < split.length; ++row)
      join(std::array<const void*, 2>{first + row * split.inner, results}.data(), results, columns);
  });
}

}  // namespace

void run_reduction_pass(WatchedPool& pool, Reduction reduction, const AxisSplit& split, const float* x,
                        float* y) {
  if (has_short_rows(split)) {
    return share_short_rows(pool, split, x, [&](float* block, int64_t first, int64_t count) {
      kernels::reduce_columns(reduction, block, split.length, count, count, y + first);
    });
  }
  if (split.inner == 1) {
    pool.parallel_for(split.outer, 4 * split.length, [&](int64_t begin, int64_t end, int /*thread*/) {
      kernels::reduce_rows(reduction, x + begin * split.length, end - begin, split.length, y + begin);
    });
    return;
  }
  share_columns(pool, split, 4, [&](int64_t outer, int64_t column, int64_t columns) {
    kernels::reduce_columns(reduction, x + outer * split.length * split.inner + column, split.length,
                            split.inner, columns, y + outer * split.inner + column);
  });
}

Task typed_reduce_task(DataType type, Reduction reduction, bool averages, IntSpan shape, IntSpan kept) {
  using enum kernels::ElementFunction;
  const bool sums = reduction == Reduction::Sum;
  const bool is_max = reduction == Reduction::Max;
  const int64_t terms = element_count(shape) / element_count(kept);
  // The plain mean of integers sums in 64 bits.
  if (terms <= 1 || (!sums && !is_max && reduction != Reduction::Min) || (averages && element_size(type) < 8))
    return {};
  return with_axis_loops(type, [&]<class T>(const kernels::AxisLoops<T>& loops) {
    return [=,
            fold = sums     ? loops.sum
                   : is_max ? loops.greatest
                            : loops.least,
            join = kernels::element_loop(sums     ? Add
                                         : is_max ? Max
                                                  : Min,
                                         type),
            passes = reduction_passes(shape, kept)](RunContext& run) {
      const T* x = run.read<T>(0).data();
      const std::span<T> results = run.write<T>(0);
      for (const AxisSplit& pass : passes) {
        T* y = &pass == &passes.back() ? results.data() : run.scratch<T>(pass.outer * pass.inner).data();
        run_typed_pass(run.pool(), fold, join, pass, x, y);
        x = y;
      }
      if (!averages) return;
      for (T& result : results) result /= static_cast<T>(terms);
    };
  });
}

Task reduce_task(Reduction reduction, ReduceFinish finish, IntSpan shape, IntSpan kept) {
  const int64_t count = element_count(kept);
  const int64_t terms = element_count(shape) / count;
  if (terms <= 1) return {};
  return [=, passes = reduction_passes(shape, kept)](RunContext& run) {
    const float* x = run.floats(0);
    Reduction current = reduction;
    for (const AxisSplit& pass : passes) {
      float* y =
          &pass == &passes.back() ? run.output_floats(0) : run.scratch<float>(pass.outer * pass.inner).data();
      run_reduction_pass(run.pool(), current, pass, x, y);
      x = y;
      if (current == Reduction::SumOfSquares || current == Reduction::SumOfSizes) current = Reduction::Sum;
    }
    finish_reduced_floats(finish, static_cast<float>(terms), run.output_floats(0), count);
  };
}

}  // namespace tercel
