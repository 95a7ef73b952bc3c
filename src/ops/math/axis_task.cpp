#include "ops/math/axis_task.h"

#include <cmath>
#include <limits>

#include "base/aligned_buffer.h"
#include "kernels/transpose.h"
#include "ops/math/lines.h"

namespace tercel {
namespace {

constexpr int64_t kLongestShortRow = 15;

template <class T>
int64_t extreme_in_row(const kernels::AxisLoops<T>& loops, const T* x, int64_t length, bool greatest,
                       bool takes_last) {
  const T extreme = (greatest ? loops.greatest : loops.least)(x, length);
  if (std::isnan(extreme)) {
    return takes_last ? length - 1 - position_of_extreme(x + length - 1, length, -1, greatest)
                      : position_of_extreme(x, length, 1, greatest);
  }
  int64_t found = loops.find_equal(x, length, extreme);
  for (int64_t next = found; takes_last && next < length;
       next += 1 + loops.find_equal(x + next + 1, length - next - 1, extreme)) {
    found = next;
  }
  return found;
}

template <class T>
void find_extremes(const kernels::AxisLoops<T>& loops, const AxisSplit& split, bool greatest, bool takes_last,
                   RunContext& run, int64_t* positions) {
  const T* x = static_cast<const T*>(run.input(0).data());
  const auto locate = [&](const T* first, int64_t stride, int64_t columns, int64_t* y) {
    const int64_t last = split.length - 1;
    (greatest ? loops.locate_greatest : loops.locate_least)(
        takes_last ? first + last * stride : first, split.length, takes_last ? -stride : stride, columns, y);
    for (int64_t i = 0; takes_last && i < columns; ++i) y[i] = last - y[i];
  };
  if constexpr (std::is_same_v<T, float>) {
    if (has_short_rows(split)) {
      return share_short_rows(run.pool(), split, x, [&](float* block, int64_t first, int64_t count) {
        locate(block, count, count, positions + first);
      });
    }
  }
  if (split.inner > 1) {
    return share_columns(run.pool(), split, 8, [&](int64_t outer, int64_t column, int64_t columns) {
      locate(x + outer * split.length * split.inner + column, split.inner, columns,
             positions + outer * split.inner + column);
    });
  }
  run.pool().parallel_for(split.outer, 8 * split.length, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t row = begin; row < end; ++row)
      positions[row] = extreme_in_row(loops, x + row * split.length, split.length, greatest, takes_last);
  });
}

}  // namespace

ExtremeFinder extreme_finder(DataType type, const AxisSplit& split, bool greatest, bool takes_last) {
  if (split.length > std::numeric_limits<int32_t>::max()) return {};
  return with_axis_loops<ExtremeFinder>(type, [&](const auto& loops) {
    return [=, &loops](RunContext& run, int64_t* positions) {
      find_extremes(loops, split, greatest, takes_last, run, positions);
    };
  });
}

bool has_short_rows(const AxisSplit& split) {
  return split.inner == 1 && split.length <= kLongestShortRow && split.outer >= 32;
}

void share_short_rows(WatchedPool& pool, const AxisSplit& split, const float* x,
                      FunctionRef<void(float* block, int64_t first, int64_t count)> body) {
  share_elements(pool, split.outer, 16 * split.length, [&](int64_t begin, int64_t end) {
    constexpr int64_t kRows = 256;
    alignas(kAlignment) std::array<float, kRows * kLongestShortRow> block;
    for (int64_t first = begin; first < end; first += kRows) {
      const int64_t count = std::min(kRows, end - first);
      kernels::transpose(x + first * split.length, split.length, block.data(), count, count, split.length);
      body(block.data(), first, count);
    }
  });
}

}  // namespace tercel
