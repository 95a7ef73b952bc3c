// The innermost loops of the 8-bit GEMM. What differs by instruction set is a `Steps`, which adds one run of
// each row to a tile of sums:
//
//     kPanel                       its `PanelLayout`
//     DotProduct                   a `Dot` that the same processors have
//     add(sums, rows, k, end, b)   for the bytes from `k` up to `end`, and the weights at `b`
#if defined(TERCEL_KERNELS_INT8_GEMM_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_GEMM_TILE_INL_H
#undef TERCEL_KERNELS_INT8_GEMM_TILE_INL_H
#else
#define TERCEL_KERNELS_INT8_GEMM_TILE_INL_H
#endif

#include <span>

#include "kernels/gemm_strip-inl.h"
#include "kernels/int8/finish-inl.h"
#include "kernels/int8/step_order-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// Goes down the panels, and meanwhile fetches a little of what comes next with each step.
struct WeightCursor {
  /// More than `kTileVectors` vectors span several panels.
  HWY_INLINE Ints load(int vector, int step = 0) const {
    return load_ints(quads + step * kStepBytes + vector / kTileVectors * panel_bytes +
                     vector % kTileVectors * 4 * kLanes);
  }
  HWY_INLINE void advance(int steps) {
    quads += steps * kStepBytes;
    fetch(steps);
  }
  HWY_INLINE void fetch(int steps) {
    __builtin_prefetch(ahead, 0, 2);
    ahead += steps * ahead_step;
  }

  const uint8_t* quads;
  int64_t panel_bytes;
  const char* ahead;
  int64_t ahead_step;
  /// What the panel holds between its quads and its end.
  const uint8_t* extra = nullptr;
};

template <class Dot>
struct QuadSteps {
  using DotProduct = Dot;
  static constexpr PanelLayout kPanel = quad_panel(4);

  template <int kRows, int kVectors>
  static HWY_INLINE void add(Ints (&sums)[kRows][kVectors], const uint8_t* const (&rows)[kRows], int64_t k,
                             int64_t end, WeightCursor& b) {
    for (; k != end; k += 4, b.advance(1)) {
      decltype(Dot::weights(Ints())) weights[kVectors];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = Dot::weights(b.load(v));
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
        const auto inputs = Dot::inputs(splat_quad(rows[r] + k));
        TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
            Dot::add(sums[r][v], inputs, weights[v]);
      }
    }
  }
};

#if defined(TERCEL_X86)
/// As step_order-inl.h has ordered them.
struct OrderedSteps {
  using DotProduct = PairDot;
  static constexpr PanelLayout kPanel = quad_panel(4, sizeof(OrderedStep));

  template <int kRows, int kVectors>
  static HWY_INLINE void add(Ints (&sums)[kRows][kVectors], const uint8_t* const (&rows)[kRows], int64_t k,
                             int64_t end, WeightCursor& b) {
    const int64_t count = (end - k) / 4;
    add_panels<0>(sums, rows, k, count, b);
    b.quads += count * kStepBytes;
    b.extra += count * sizeof(OrderedStep);
  }

  /// Each panel has an order of its own. This takes those from vector `kFirst` on.
  template <int kFirst, int kRows, int kVectors>
  static HWY_INLINE void add_panels(Ints (&sums)[kRows][kVectors], const uint8_t* const (&rows)[kRows],
                                    int64_t start, int64_t count, WeightCursor& b) {
    constexpr int kCount = std::min(kTileVectors, kVectors - kFirst);
    const uint8_t* const quads = b.quads + kFirst / kTileVectors * b.panel_bytes;
    const auto* step = reinterpret_cast<const OrderedStep*>(b.extra + kFirst / kTileVectors * b.panel_bytes);
    const OrderedStep* const end = step + count;
    const auto weights_at = [&](int64_t k, int v)
                                HWY_ATTR { return load_ints(quads + k * kPanelWidth + v * 4 * kLanes); };
    for (; step != end && step->kind() == kJoinedSteps; step += 2, b.fetch(2)) {
      const int64_t k[2]{step[0].place - kJoinedSteps, step[1].place - kJoinedSteps};
      Ints weights[2][kCount];
      TERCEL_UNROLL for (int i = 0; i < 2 * kCount; ++i) weights[i % 2][i / 2] = weights_at(k[i % 2], i / 2);
      const int64_t at[2]{opaque(start + k[0]), opaque(start + k[1])};
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
        TERCEL_UNROLL for (int v = 0; v < kCount; ++v) {
          Ints& sum = sums[r][kFirst + v];
          sum = PairDot::add(sum, splat_quad(rows[r] + at[0]), weights[0][v], splat_quad(rows[r] + at[1]),
                             weights[1][v]);
        }
      }
    }
    const auto add_step = [&]<class Dot>(Dot /*dot*/, int64_t k, Ints flips) HWY_ATTR
        __attribute__((always_inline)) {
          decltype(Dot::weights(Ints())) weights[kCount];
          TERCEL_UNROLL for (int v = 0; v < kCount; ++v) weights[v] = Dot::weights(weights_at(k, v));
          const int64_t at = opaque(start + k);
          TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
            const Ints inputs = hn::Xor(splat_quad(rows[r] + at), flips);
            TERCEL_UNROLL for (int v = 0; v < kCount; ++v) sums[r][kFirst + v] =
                Dot::add(sums[r][kFirst + v], inputs, weights[v]);
          }
        };
    for (; step != end && step->kind() == kSingleStep; ++step, b.fetch(1))
      add_step(PairDot(), int64_t{step->place} - kSingleStep, splat_int(static_cast<int32_t>(step->flips)));
    for (; step != end; ++step, b.fetch(1))
      add_step(ExactDot(), int64_t{step->place} - kWideStep, splat_int(0));
    if constexpr (kFirst + kTileVectors < kVectors)
      add_panels<kFirst + kTileVectors>(sums, rows, start, count, b);
  }
};
#elif defined(TERCEL_NEON)
/// `sdot` multiplies by any one quad of a register, so one load from each row serves four steps.
struct LaneSteps : QuadSteps<NativeDot> {
  template <int kRows, int kVectors>
  static HWY_INLINE void add(Ints (&sums)[kRows][kVectors], const uint8_t* const (&rows)[kRows], int64_t k,
                             int64_t end, WeightCursor& b) {
    for (; k + 16 <= end; k += 16, b.advance(4)) {
      int8x16_t inputs[kRows];
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) inputs[r] =
          NativeDot::inputs(Ints(vreinterpretq_s32_u8(vld1q_u8(rows[r] + k))));
      add_lanes<0>(sums, inputs, b);
    }
    QuadSteps::add(sums, rows, k, end, b);
  }

  template <int kLane, int kRows, int kVectors>
  static HWY_INLINE void add_lanes(Ints (&sums)[kRows][kVectors], const int8x16_t (&inputs)[kRows],
                                   WeightCursor& b) {
    TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const int8x16_t weights = NativeDot::weights(b.load(v, kLane));
      TERCEL_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] =
          NativeDot::add_lane<kLane>(sums[r][v], inputs[r], weights);
    }
    if constexpr (kLane < 3) add_lanes<kLane + 1>(sums, inputs, b);
  }
};

/// For `usmmla`. Of two steps, the first holds the eight weights of each vector's first two columns, and the
/// second those of its other two.
struct MatrixSteps {
  using DotProduct = NativeDot;
  static constexpr PanelLayout kPanel = quad_panel(8);

  template <int kRows, int kVectors>
  static HWY_INLINE void add(Ints (&sums)[kRows][kVectors], const uint8_t* const (&rows)[kRows], int64_t k,
                             int64_t end, WeightCursor& b) {
    constexpr int kPairs = (kRows + 1) / 2;
    const auto second = [](int pair) { return std::min(2 * pair + 1, kRows - 1); };
    Ints blocks[kPairs][kVectors][2];
    TERCEL_UNROLL for (int i = 0; i < kPairs * kVectors; ++i) {
      const auto [p, v] = std::pair(i / kVectors, i % kVectors);
      blocks[p][v][0] = hn::ConcatLowerLower(kInts, sums[second(p)][v], sums[2 * p][v]);
      blocks[p][v][1] = hn::ConcatUpperUpper(kInts, sums[second(p)][v], sums[2 * p][v]);
    }
    for (; k != end; k += 8, b.advance(2)) {
      TERCEL_UNROLL for (int p = 0; p < kPairs; ++p) {
        const Bytes inputs(vcombine_u8(vld1_u8(rows[2 * p] + k), vld1_u8(rows[second(p)] + k)));
        TERCEL_UNROLL for (int i = 0; i < 2 * kVectors; ++i) {
          Ints& block = blocks[p][i / 2][i % 2];
          block = add_matrix_product(block, inputs, b.load(i / 2, i % 2));
        }
      }
    }
    TERCEL_UNROLL for (int i = 0; i < kPairs * kVectors; ++i) {
      const auto [p, v] = std::pair(i / kVectors, i % kVectors);
      sums[second(p)][v] = hn::ConcatUpperUpper(kInts, blocks[p][v][1], blocks[p][v][0]);
      sums[2 * p][v] = hn::ConcatLowerLower(kInts, blocks[p][v][1], blocks[p][v][0]);
    }
  }
};
#endif

/// What the tiles of one strip share, whatever their size and their dot product.
class Int8Strip {
 public:
  static constexpr int kMostVectors = 8;
  static constexpr int kMostRows = 8;

  HWY_NOINLINE Int8Strip(const Strip<uint8_t>& strip, const PanelLayout& layout, int64_t vectors)
      : a(strip.problem.a),
        depth((a.depth + layout.depth_group - 1) & -layout.depth_group),
        segments(a.segment_offsets ? a.segment_offsets : &kNoOffset, a.segments),
        panel_bytes(layout.bytes(a.segments * depth)),
        panel(static_cast<const uint8_t*>(strip.problem.packed_b) + strip.column / kPanelWidth * panel_bytes),
        output(strip.problem.epilogue, strip.problem.c, strip.problem.c_stride, strip.column,
               strip.problem.columns),
        integers_(strip.problem.epilogue.integers),
        column_(strip.column) {
    for (int64_t v = 0; v < vectors; ++v) {
      const PanelEnd& end =
          reinterpret_cast<const PanelEnd*>(panel + (v / kTileVectors + 1) * panel_bytes)[-1];
      const int64_t lane = v % kTileVectors * kLanes;
      store_ints(first_sums(integers_, column_ + v * kLanes, load_ints(&end.errors[lane]),
                            load_ints(&end.totals[lane])),
                 &starts[v * kLanes]);
    }
    // The next strip would otherwise start by waiting for these.
    const int64_t next_end = (ceil_div(vectors, kTileVectors) + 1) * panel_bytes - int64_t{sizeof(PanelEnd)};
    for (int64_t at = 0; at < 2 * kStepBytes; at += kCacheLineBytes)
      __builtin_prefetch(panel + next_end + at);
  }

  bool has_weight_zero_points() const { return integers_.constants->weight_zero_points != nullptr; }

  /// With those, each row's sums start from values of their own. `out` is [rows, vectors, lanes].
  template <class Dot>
  HWY_NOINLINE void start_rows(std::span<const uint8_t* const> rows, int64_t vectors, int32_t* out) const {
    const int32_t* zero_points = integers_.constants->weight_zero_points + integers_.first_channel + column_;
    const int64_t count = std::ssize(rows);
    const uint8_t* tile[kMostRows];
    TERCEL_UNROLL for (int64_t r = 0; r < kMostRows; ++r) tile[r] = rows[std::min(r, count - 1)];
    Ints totals[kMostRows];
    const Ints centre = add_up<Dot>(tile, totals);
    for (int64_t i = 0; i < vectors * kLanes; i += kLanes) {
      const Ints zero_point = load_ints(zero_points + i);
      const Ints start = hn::Add(load_ints(&starts[i]), hn::Mul(centre, zero_point));
      TERCEL_UNROLL for (int r = 0; r < kMostRows; ++r) {
        if (r < count)
          store_ints(hn::Sub(start, hn::Mul(totals[r], zero_point)), out + r * vectors * kLanes + i);
      }
    }
  }

  const GemmRows& a;
  /// Of a segment, with its padding.
  int64_t depth;
  std::span<const int64_t> segments;
  int64_t panel_bytes;
  const uint8_t* panel;
  TileOutput output;
  alignas(64) std::array<int32_t, kMostVectors * kLanes> starts;

 private:
  /// Gives each lane of a total the sum of that row's bytes. Returns the same for a row of zero points.
  template <class Dot>
  HWY_INLINE Ints add_up(const uint8_t* const (&rows)[kMostRows], Ints (&totals)[kMostRows]) const {
    Ints centre = splat_int(0);
    TERCEL_UNROLL for (Ints& total : totals) total = centre;
    const auto add = [&](int64_t k, const auto& load_at) HWY_ATTR __attribute__((always_inline)) {
      const auto ones = Dot::weights(splat_int(0x01010101 >> (8 * std::max<int64_t>(k + 4 - a.depth, 0))));
      for (const int64_t start : segments) {
        centre = Dot::add(centre, Dot::inputs(splat_bytes(integers_.input.zero_point)), ones);
        TERCEL_UNROLL for (int r = 0; r < kMostRows; ++r) totals[r] =
            Dot::add(totals[r], Dot::inputs(load_at(rows[r] + start + k)), ones);
      }
    };
    int64_t k = 0;
    for (; k + 4 * kLanes <= a.depth; k += 4 * kLanes)
      add(k, [](const uint8_t* at) HWY_ATTR { return load_ints(at); });
    if (k > 0) {
      centre = hn::SumOfLanes(kInts, centre);
      TERCEL_UNROLL for (Ints& total : totals) total = hn::SumOfLanes(kInts, total);
    }
    // A repeated quad needs no sum across lanes, which would cost a short row more than its products.
    for (; k < a.depth; k += 4) add(k, [](const uint8_t* at) HWY_ATTR { return splat_quad(at); });
    return centre;
  }

  const IntegerEpilogue& integers_;
  int64_t column_;
};

template <class Steps, int kRows, int kVectors>
void multiply_quads(const Strip<uint8_t>& strip) {
  static_assert(kRows <= Int8Strip::kMostRows);
  const Int8Strip shared(strip, Steps::kPanel, kVectors);
  const int64_t depth = shared.depth;
  const bool has_zero_points = shared.has_weight_zero_points();
  const bool stores_from_registers = shared.output.takes_registers();
  alignas(64) std::array<int32_t, kRows * kVectors * kLanes> in_memory;
  const int32_t* const starts = has_zero_points ? in_memory.data() : shared.starts.data();
  const int64_t starts_step = has_zero_points ? kVectors * kLanes : 0;
  const Prefetch& prefetch = strip.prefetch;
  WeightCursor b{
      nullptr, shared.panel_bytes,
      prefetch.start ? prefetch.start + prefetch.done : reinterpret_cast<const char*>(shared.panel),
      4 * prefetch.step};
  for (int64_t first = 0; first < strip.tiles * kRows; first += kRows) {
    if (HWY_UNLIKELY(has_zero_points))
      shared.start_rows<typename Steps::DotProduct>({strip.rows + first, kRows}, kVectors, in_memory.data());
    Ints sums[kRows][kVectors];
    const uint8_t* rows[kRows];
    TERCEL_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = strip.rows[first + r];
      TERCEL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
          load_ints(starts + r * starts_step + v * kLanes);
    }
    b.quads = shared.panel;
    b.extra = shared.panel + std::ssize(shared.segments) * depth * kPanelWidth;
    for (const int64_t segment : shared.segments) Steps::add(sums, rows, segment, segment + depth, b);
    if (HWY_LIKELY(stores_from_registers)) {
      shared.output.store_bytes(sums, strip.first_row + first);
    } else {
      spill(sums, in_memory.data());
      shared.output.store_any(in_memory.data(), strip.first_row + first, kRows, kVectors);
    }
  }
}

/// The `Tile` of gemm_loops-inl.h for 8-bit integers.
template <class Steps, int kTallest>
struct Int8Tile : ReadsPanels {
  using Input = uint8_t;
  static constexpr PanelLayout kPanel = Steps::kPanel;

  static constexpr int most_rows(int64_t vectors) {
    return vectors > kTileVectors ? kTallest * kTileVectors / (kTileVectors + 1) : kTallest;
  }

  template <int kRows, int kVectors>
  static constexpr StripFunction<uint8_t> kMultiply = multiply_quads<Steps, kRows, kVectors>;
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
