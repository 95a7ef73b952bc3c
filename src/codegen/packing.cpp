#include "codegen/packing.h"

#include <algorithm>
#include <array>
#include <compare>
#include <numeric>
#include <tuple>

#include "base/arithmetic.h"
#include "runtime/arena.h"

namespace tercel {
namespace {

/// A block, or what is left of it beside a result that overwrites a part. `depth` counts from its end of the
/// arena.
struct HeldRange {
  size_t block = 0;
  bool from_top = false;
  int64_t depth = 0;
  int64_t size = 0;

  auto operator<=>(const HeldRange&) const = default;
};

struct PackingChoice {
  HeldRange range;
  bool in_place = false;
  /// The choice for the block before, or -1.
  int64_t previous = -1;
};

/// One way to place the blocks so far.
struct PartialPacking {
  std::array<ArenaLayout, 2> ends{ArenaLayout(1), ArenaLayout(1)};
  std::vector<HeldRange> held;
  int64_t extent = 0;
  int64_t peak = 0;
  int64_t last_choice = -1;

  void measure() {
    std::array<int64_t, 2> depths{};
    for (const HeldRange& range : held) {
      depths[range.from_top] = std::max(depths[range.from_top], range.depth + range.size);
    }
    extent = depths[0] + depths[1];
    peak = std::max(peak, extent);
  }
};

/// A block that overwrites an input adds nothing while that input is there.
std::vector<int64_t> use_by_layer(std::span<const ArenaBlock> blocks, const std::vector<bool>& in_place,
                                  int64_t layers) {
  std::vector<int64_t> use(layers + 1);
  for (size_t i = 0; i < blocks.size(); ++i) {
    use[blocks[i].first + (in_place[i] ? 1 : 0)] += blocks[i].size;
    use[blocks[i].last + 1] -= blocks[i].size;
  }
  std::partial_sum(use.begin(), use.end(), use.begin());
  return use;
}

/// A beam search. In a chain, it finds that layers should write to the two ends by turns.
class ArenaPacker {
 public:
  ArenaPacker(std::span<const ArenaBlock> blocks, int64_t layers)
      : blocks_(blocks), layers_(layers), beam_(1) {
    // No packing beats this, so a peak below it is no merit.
    std::vector<bool> in_place;
    for (const ArenaBlock& block : blocks) in_place.push_back(!block.in_place.empty());
    const std::vector<int64_t> least = use_by_layer(blocks, in_place, layers);
    beam_.front().peak = *std::max_element(least.begin(), least.end());
  }

  ArenaPacking pack() {
    std::vector<size_t> order(blocks_.size());
    std::iota(order.begin(), order.end(), 0);
    // What stays longest goes nearest to an end.
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
      return std::tie(blocks_[a].first, blocks_[b].last, a) < std::tie(blocks_[b].first, blocks_[a].last, b);
    });
    for (const size_t block : order) {
      advance_to(blocks_[block].first);
      std::vector<PartialPacking> next;
      for (const PartialPacking& packing : beam_) {
        for (const ArenaBlock::InPlace& input : blocks_[block].in_place)
          next.push_back(over_input(packing, block, input));
        for (const bool from_top : {false, true}) next.push_back(at_end(packing, block, from_top));
      }
      beam_ = std::move(next);
    }
    advance_to(layers_);
    return result_of(beam_.front());
  }

 private:
  /// Frees what has ended before `layer`, and keeps the best packings, best first.
  void advance_to(int64_t layer) {
    constexpr size_t kRangesInBeam = 256;
    for (PartialPacking& packing : beam_) {
      const auto has_ended = [&](const HeldRange& range) { return blocks_[range.block].last < layer; };
      for (const HeldRange& range : packing.held) {
        if (has_ended(range)) packing.ends[range.from_top].release(range.depth, range.size);
      }
      std::erase_if(packing.held, has_ended);
      packing.measure();
    }
    const auto key = [](const PartialPacking& each) { return std::tie(each.peak, each.extent, each.held); };
    std::stable_sort(beam_.begin(), beam_.end(),
                     [&](const auto& a, const auto& b) { return key(a) < key(b); });
    const auto same = [&](const auto& a, const auto& b) { return key(a) == key(b); };
    beam_.erase(std::unique(beam_.begin(), beam_.end(), same), beam_.end());
    beam_.resize(std::min(beam_.size(), 1 + kRangesInBeam / (beam_.front().held.size() + 1)));
  }

  PartialPacking at_end(PartialPacking packing, size_t block, bool from_top) {
    const int64_t size = blocks_[block].size;
    hold(packing, {block, from_top, packing.ends[from_top].place(size), size}, /*in_place=*/false);
    return packing;
  }

  PartialPacking over_input(PartialPacking packing, size_t block, const ArenaBlock::InPlace& input) {
    const auto found = std::find_if(packing.held.begin(), packing.held.end(),
                                    [&](const HeldRange& range) { return range.block == input.block; });
    const HeldRange whole = *found;
    packing.held.erase(found);
    const int64_t size = blocks_[block].size;
    const int64_t before = whole.from_top ? whole.size - input.offset - size : input.offset;
    const int64_t after = whole.size - before - size;
    if (before > 0) packing.held.push_back({input.block, whole.from_top, whole.depth, before});
    if (after > 0) packing.held.push_back({input.block, whole.from_top, whole.depth + before + size, after});
    hold(packing, {block, whole.from_top, whole.depth + before, size}, /*in_place=*/true);
    return packing;
  }

  void hold(PartialPacking& packing, const HeldRange& range, bool in_place) {
    packing.held.push_back(range);
    packing.measure();
    choices_.push_back({range, in_place, packing.last_choice});
    packing.last_choice = std::ssize(choices_) - 1;
  }

  ArenaPacking result_of(const PartialPacking& packing) const {
    std::vector<int64_t> offsets(blocks_.size());
    std::vector<bool> in_place(blocks_.size());
    for (int64_t i = packing.last_choice; i >= 0; i = choices_[i].previous) {
      const HeldRange& range = choices_[i].range;
      offsets[range.block] = range.from_top ? packing.peak - range.depth - range.size : range.depth;
      in_place[range.block] = choices_[i].in_place;
    }
    return {packing.peak, std::move(offsets), use_by_layer(blocks_, in_place, layers_)};
  }

  std::span<const ArenaBlock> blocks_;
  int64_t layers_;
  std::vector<PartialPacking> beam_;
  std::vector<PackingChoice> choices_;
};

int64_t most_blocks_at_once(std::span<const ArenaBlock> blocks, int64_t layers) {
  std::vector<int64_t> alive(layers + 1);
  for (const ArenaBlock& block : blocks) {
    ++alive[block.first];
    --alive[block.last + 1];
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  return *std::max_element(alive.begin(), alive.end());
}

/// Layer by layer, from one end, and with nothing in place.
ArenaPacking pack_without_search(std::span<const ArenaBlock> blocks, int64_t layers) {
  std::vector<std::vector<size_t>> starting(layers);
  std::vector<std::vector<size_t>> ending(layers);
  for (size_t i = 0; i < blocks.size(); ++i) {
    starting[blocks[i].first].push_back(i);
    ending[blocks[i].last].push_back(i);
  }
  ArenaPacking packing{0, std::vector<int64_t>(blocks.size()),
                       use_by_layer(blocks, std::vector<bool>(blocks.size()), layers)};
  ArenaLayout layout(1);
  for (int64_t layer = 0; layer < layers; ++layer) {
    for (const size_t i : starting[layer]) {
      packing.offsets[i] = layout.place(blocks[i].size);
      packing.size = std::max(packing.size, packing.offsets[i] + blocks[i].size);
    }
    for (const size_t i : ending[layer]) layout.release(packing.offsets[i], blocks[i].size);
  }
  return packing;
}

}  // namespace

ArenaPacking pack_arena(std::span<const ArenaBlock> blocks, int64_t layers) {
  // Each step of the search copies all that is alive.
  constexpr int64_t kMostSearchedAtOnce = 1000;
  if (most_blocks_at_once(blocks, layers) > kMostSearchedAtOnce) return pack_without_search(blocks, layers);
  return ArenaPacker(blocks, layers).pack();
}

}  // namespace tercel
