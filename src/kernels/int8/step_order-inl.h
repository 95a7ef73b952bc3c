// x86 without VNNI. Its quickest product of bytes, `vpmaddubsw`, adds pairs in 16 bits and saturates. But the
// weights are known, so each step of a panel gets the quickest of three ways that no input can make inexact.
#if defined(TERCEL_KERNELS_INT8_STEP_ORDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_KERNELS_INT8_STEP_ORDER_INL_H
#undef TERCEL_KERNELS_INT8_STEP_ORDER_INL_H
#else
#define TERCEL_KERNELS_INT8_STEP_ORDER_INL_H
#endif

#include <span>

#include "kernels/int8/panel-inl.h"

#if defined(TERCEL_X86)
HWY_BEFORE_NAMESPACE();
namespace tercel::kernels::HWY_NAMESPACE {

/// A segment's steps are taken in this order.
enum StepKind : uint32_t {
  /// Two steps whose products fit 16 bits together, and are widened once.
  kJoinedSteps,
  /// One that fits alone. A pair of large weights of one sign fits if its second input is complemented, and
  /// the
  /// weights of that input are negated.
  kSingleStep,
  /// Any other takes `ExactDot`.
  kWideStep,
};

/// These follow a panel's quads, one for each step.
struct OrderedStep {
  StepKind kind() const { return static_cast<StepKind>(place & 3); }

  /// The bytes of the inputs' quad that are complemented.
  uint32_t flips;
  /// Where its quad lies in the segment, plus its kind.
  uint32_t place;
};

/// Orders the steps of one segment.
class StepOrderer {
 public:
  /// Adds to `errors`, which has a lane for each of the panel's columns.
  static void order(uint8_t* quads, std::span<OrderedStep> steps, bool may_negate, int32_t* errors) {
    // Until the last step is placed: the joined ones, those that wait for a partner, a gap, and the others.
    OrderedStep* joined_end = steps.data();
    OrderedStep* waiting_end = steps.data();
    OrderedStep* others = steps.data() + steps.size();
    for (uint32_t k = 0; k < 4 * steps.size(); k += 4) {
      uint8_t* step = quads + int64_t{k} * kPanelWidth;
      const Loads loads = loads_of(step, 0);
      if (const uint32_t overflowing = loads.overflowing_pairs(); overflowing == 0) {
        OrderedStep* partner = find_partner(loads, quads, joined_end, waiting_end);
        *waiting_end++ = {0, k + kSingleStep};
        if (!partner) continue;
        for (OrderedStep* each : {partner, waiting_end - 1}) {
          each->place = each->place - kSingleStep + kJoinedSteps;
          std::swap(*each, *joined_end++);
        }
      } else if (may_negate && can_flip(step, overflowing)) {
        flip(step, overflowing, errors);
        *--others = {overflowing, k + kSingleStep};
      } else {
        add_errors<ExactDot>(step, 0, errors);
        *--others = {0, k + kWideStep};
      }
    }
    std::partition(others, steps.data() + steps.size(),
                   [](const OrderedStep& step) { return step.kind() == kSingleStep; });
  }

 private:
  using ShortTag = hn::ScalableTag<int16_t>;
  using SignedTag = hn::ScalableTag<int8_t>;

  /// For each pair: the sums of its positive weights, and of its negative ones.
  struct Loads {
    /// The flips of the second inputs of the pairs that could leave 16 bits in some column.
    HWY_INLINE uint32_t overflowing_pairs() const {
      auto most = hn::Zero(ShortTag());
      TERCEL_UNROLL for (const auto& sums : sides) most = hn::Max(most, sums);
      const Ints overflows =
          hn::BitCast(kInts, hn::VecFromMask(ShortTag(), hn::Gt(most, hn::Set(ShortTag(), 32767 / 255))));
      const auto flips_if = [&](uint32_t flips) HWY_ATTR {
        return hn::AllTrue(kInts,
                           hn::Eq(hn::And(overflows, splat_int(static_cast<int32_t>(flips))), splat_int(0)))
                   ? 0
                   : flips;
      };
      return flips_if(0x0000FF00) | flips_if(0xFF000000);
    }

    hn::Vec<ShortTag> sides[2 * kTileVectors];
  };

  static HWY_INLINE Ints negated(Ints quads, uint32_t flips) {
    const auto mask = hn::BitCast(SignedTag(), splat_int(static_cast<int32_t>(flips)));
    return hn::BitCast(kInts, hn::Sub(hn::Xor(hn::BitCast(SignedTag(), quads), mask), mask));
  }

  static HWY_INLINE Loads loads_of(const uint8_t* step, uint32_t flips) {
    Loads loads;
    TERCEL_UNROLL for (int v = 0; v < kTileVectors; ++v) {
      const Ints quads = negated(load_ints(step + v * 4 * kLanes), flips);
      loads.sides[2 * v] = hn::BitCast(ShortTag(), pair_sums(splat_bytes(1), positive_bytes(quads)));
      loads.sides[2 * v + 1] =
          hn::Sub(loads.sides[2 * v], hn::BitCast(ShortTag(), pair_sums(splat_bytes(1), quads)));
    }
    return loads;
  }

  static HWY_INLINE bool can_flip(const uint8_t* step, uint32_t flips) {
    TERCEL_UNROLL for (int v = 0; v < kTileVectors; ++v) {
      // -128 has no negative.
      const Ints flipped = hn::And(load_ints(step + v * 4 * kLanes), splat_int(static_cast<int32_t>(flips)));
      if (!hn::AllFalse(kBytes, hn::Eq(hn::BitCast(kBytes, flipped), hn::Set(kBytes, 0x80)))) return false;
    }
    return loads_of(step, flips).overflowing_pairs() == 0;
  }

  static HWY_INLINE void flip(uint8_t* step, uint32_t flips, int32_t* errors) {
    for (uint8_t* at = step; at < step + kStepBytes; at += 4 * kLanes)
      store_ints(negated(load_ints(at), flips), at);
    add_errors<PairDot>(step, flips, errors);
  }

  template <class Dot>
  static HWY_INLINE void add_errors(const uint8_t* step, uint32_t flips, int32_t* errors) {
    TERCEL_UNROLL for (int64_t lane = 0; lane < kPanelWidth; lane += kLanes) {
      store_ints(Dot::add(load_ints(errors + lane), splat_int(static_cast<int32_t>(flips)),
                          Dot::weights(load_ints(step + 4 * lane))),
                 errors + lane);
    }
  }

  /// Tries only the last few, as a longer search would slow loading for little gain.
  static HWY_INLINE OrderedStep* find_partner(const Loads& loads, const uint8_t* quads, OrderedStep* begin,
                                              OrderedStep* end) {
    constexpr std::ptrdiff_t kMostTries = 8;
    for (OrderedStep* partner = end - std::min(kMostTries, end - begin); partner != end; ++partner) {
      Loads both = loads_of(quads + int64_t{partner->place - kSingleStep} * kPanelWidth, 0);
      TERCEL_UNROLL for (int i = 0; i < 2 * kTileVectors; ++i) both.sides[i] =
          hn::Add(both.sides[i], loads.sides[i]);
      if (both.overflowing_pairs() == 0) return partner;
    }
    return nullptr;
  }
};

}  // namespace tercel::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
