#include "kernels/pool.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pool.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fold-inl.h"
#include "kernels/long_sum.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {
namespace {

struct MaxPooler {
  static constexpr float kNeutral = -std::numeric_limits<float>::infinity();

  /// A lane with all bits set is a NaN.
  static HWY_INLINE Vec join(Vec so_far, Vec x) {
    return hn::Or(at_least(so_far, x), hn::VecFromMask(kFloats, hn::IsNaN(x)));
  }
  static HWY_INLINE Vec finish(Vec joined, float /*scale*/) { return joined; }
};

struct AveragePooler {
  static constexpr float kNeutral = 0;

  static HWY_INLINE Vec join(Vec so_far, Vec x) { return hn::Add(so_far, x); }
  static HWY_INLINE Vec finish(Vec joined, float scale) { return hn::Mul(joined, splat(scale)); }
};

/// The channels that four accumulators hold.
constexpr int64_t kPoolBlock = 4 * kLanes;

/// Four independent accumulators.
template <class Pooler>
struct PoolBlock {
  Vec a, b, c, d;

  static HWY_INLINE PoolBlock neutral() {
    const Vec start = splat(Pooler::kNeutral);
    return {start, start, start, start};
  }
  /// Joins `count` blocks that start `step` floats apart.
  HWY_INLINE void join(const float* x, int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; ++i) {
      const float* from = x + i * step;
      join({load(from), load(from + kLanes), load(from + 2 * kLanes), load(from + 3 * kLanes)});
    }
  }
  HWY_INLINE void join(const PoolBlock& other) {
    a = Pooler::join(a, other.a);
    b = Pooler::join(b, other.b);
    c = Pooler::join(c, other.c);
    d = Pooler::join(d, other.d);
  }
  HWY_INLINE void finish(float scale, float* y) const {
    store(Pooler::finish(a, scale), y);
    store(Pooler::finish(b, scale), y + kLanes);
    store(Pooler::finish(c, scale), y + 2 * kLanes);
    store(Pooler::finish(d, scale), y + 3 * kLanes);
  }
};

/// Joins `count` vectors of up to `width` floats that start `step` floats apart.
template <class Pooler>
HWY_INLINE Vec pool_vectors(Vec so_far, const float* x, int64_t count, int64_t step, int64_t width) {
  for (int64_t i = 0; i < count; ++i) so_far = Pooler::join(so_far, load_up_to(x + i * step, width));
  return so_far;
}

HWY_NOINLINE void average_large_window(const PoolRowLayout& layout, int64_t rows, int64_t taps, float scale,
                                       const float* x, float* y) {
  for (int64_t c = 0; c < layout.channels; c += kLanes) {
    auto sum = blocked_sum();
    for (int64_t r = 0; r < rows; ++r) {
      for (int64_t i = 0; i < taps; ++i)
        sum.add(load_up_to(x + r * layout.row_step + i * layout.column_step + c, layout.channels - c));
    }
    store_up_to(AveragePooler::finish(sum.total(), scale), y + c, layout.channels - c);
  }
}

/// One window of any size.
template <class Pooler>
HWY_NOINLINE void pool_any_window(const PoolRowLayout& shared, int64_t rows, int64_t taps, float scale,
                                  const float* x, float* y) {
  if (std::is_same_v<Pooler, AveragePooler> && is_long_sum(rows * taps))
    return average_large_window(shared, rows, taps, scale, x, y);
  // Copies, because a vector store may alias anything.
  const auto [channels, row_step, column_step, columns] = shared;
  int64_t c = 0;
  for (; c + kPoolBlock <= channels; c += kPoolBlock) {
    auto block = PoolBlock<Pooler>::neutral();
    for (int64_t r = 0; r < rows; ++r) block.join(x + r * row_step + c, taps, column_step);
    block.finish(scale, y + c);
  }
  for (; c < channels; c += kLanes) {
    Vec joined = splat(Pooler::kNeutral);
    for (int64_t r = 0; r < rows; ++r) {
      joined = pool_vectors<Pooler>(joined, x + r * row_step + c, taps, column_step, channels - c);
    }
    store_up_to(Pooler::finish(joined, scale), y + c, channels - c);
  }
}

/// A small window as a tree without loops.
template <class Pooler, int kRows, int kTaps>
HWY_INLINE Vec pool_small_window(const float* x, int64_t row_step, int64_t column_step) {
  if constexpr (kRows > 1) {
    return Pooler::join(pool_small_window<Pooler, 1, kTaps>(x, row_step, column_step),
                        pool_small_window<Pooler, kRows - 1, kTaps>(x + row_step, row_step, column_step));
  } else if constexpr (kTaps > 1) {
    return Pooler::join(load(x),
                        pool_small_window<Pooler, 1, kTaps - 1>(x + column_step, row_step, column_step));
  } else {
    return load(x);
  }
}

/// For a row of `kRows` taps and at least a vector of channels. Windows of `kTaps` columns go the quick way.
template <class Pooler, int kRows, int kTaps>
void pool_small_windows(const PoolRowLayout& shared, float row_scale, const float* line, float* y) {
  const auto [channels, row_step, column_step, columns] = shared;
  // The last vector overlaps the one before it, which is quicker than a partial one.
  const int64_t last = channels - kLanes;
  for (const PoolSpan column : columns) {
    const float* x = line + column.offset;
    const float scale = row_scale * column.scale;
    if (HWY_LIKELY(column.taps == kTaps)) {
      const auto pool_at = [&](int64_t c) HWY_ATTR {
        store(Pooler::finish(pool_small_window<Pooler, kRows, kTaps>(x + c, row_step, column_step), scale),
              y + c);
      };
      for (int64_t c = 0; c < last; c += kLanes) pool_at(c);
      pool_at(last);
    } else {
      pool_any_window<Pooler>(shared, kRows, column.taps, scale, x, y);
    }
    y += channels;
  }
}

/// One short window of one channel.
template <class Pooler>
HWY_INLINE float pool_singly(const float* x, int64_t rows, int64_t row_step, const PoolSpan& column,
                             int64_t column_step) {
  constexpr bool kIsMax = std::is_same_v<Pooler, MaxPooler>;
  float largest = Pooler::kNeutral;
  float sum = 0;
  bool has_nan = false;
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t i = 0; i < column.taps; ++i) {
      const float next = x[r * row_step + column.offset + i * column_step];
      largest = std::max(largest, next);
      has_nan |= std::isnan(next);
      sum += next;
    }
  }
  return !kIsMax ? sum : has_nan ? std::numeric_limits<float>::quiet_NaN() : largest;
}

/// A run of windows is as good as more channels.
template <class Pooler>
void pool_few_channels(const PoolRowLayout& layout, const PoolSpan& row, const float* line, float* y) {
  const std::span<const PoolSpan> columns = layout.columns;
  for (int64_t i = 0, count = 1; i < std::ssize(columns); i += count, y += count * layout.channels) {
    const PoolSpan& first = columns[i];
    count = std::min(first.run, std::ssize(columns) - i);
    const float scale = row.scale * first.scale;
    if (count * layout.channels > 1 || is_long_sum(row.taps * first.taps)) {
      pool_any_window<Pooler>({count * layout.channels, layout.row_step, layout.column_step}, row.taps,
                              first.taps, scale, line + first.offset, y);
    } else {
      *y = pool_singly<Pooler>(line, row.taps, layout.row_step, first, layout.column_step);
      if (std::is_same_v<Pooler, AveragePooler>) *y *= scale;
    }
  }
}

template <class Pooler>
void pool_row_with(const PoolRowLayout& layout, const PoolSpan& row, const float* image, float* y) {
  const float* line = image + row.offset;
  if (layout.channels < kLanes) return pool_few_channels<Pooler>(layout, row, line, y);
  if (!layout.columns.empty()) {
    const int64_t taps = layout.columns[layout.columns.size() / 2].taps;
    if (row.taps == 1 && taps == 2) return pool_small_windows<Pooler, 1, 2>(layout, row.scale, line, y);
    if (row.taps == 1 && taps == 3) return pool_small_windows<Pooler, 1, 3>(layout, row.scale, line, y);
    if (row.taps == 2 && taps == 2) return pool_small_windows<Pooler, 2, 2>(layout, row.scale, line, y);
    if (row.taps == 3 && taps == 3) return pool_small_windows<Pooler, 3, 3>(layout, row.scale, line, y);
  }
  for (const PoolSpan& column : layout.columns) {
    pool_any_window<Pooler>(layout, row.taps, column.taps, row.scale * column.scale, line + column.offset, y);
    y += layout.channels;
  }
}

}  // namespace

void pool_row_simd(Pooling pooling, const PoolRowLayout& layout, const PoolSpan& row, const float* image,
                   float* y) {
  const auto pool = pooling == Pooling::Max ? pool_row_with<MaxPooler> : pool_row_with<AveragePooler>;
  pool(layout, row, image, y);
}

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tercel::kernels {

HWY_EXPORT(pool_row_simd);

void pool_row(Pooling pooling, const PoolRowLayout& layout, const PoolSpan& row, const float* image,
              float* y) {
  HWY_DYNAMIC_DISPATCH(pool_row_simd)(pooling, layout, row, image, y);
}

}  // namespace tercel::kernels
#endif
