#include "codegen/forest_tables.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

#include "base/error.h"

namespace tercel {
namespace {

/// The bits of a leaf's weights, which unlike floats have an order.
using LeafBits = std::vector<uint32_t>;

/// The kernel's two tests: at most the threshold, or equal to it. No number passes a threshold of NaN.
struct FloatTest {
  float threshold;
  bool is_equality = false;
};

constexpr float kNoThreshold = std::numeric_limits<float>::quiet_NaN();
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

float float_at_most(double bound) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const auto nearest = static_cast<float>(std::isinf(bound) ? bound : std::clamp(bound, -kLargest, kLargest));
  return nearest > bound ? std::nextafter(nearest, -kFloatInfinity) : nearest;
}

float float_below(double bound) {
  const float most = float_at_most(bound);
  if (most != bound) return most;
  return most == -kFloatInfinity ? kNoThreshold : std::nextafter(most, -kFloatInfinity);
}

FloatTest equality_with(double value) {
  return {float_at_most(value) == value ? static_cast<float>(value) : kNoThreshold, true};
}

/// A branch as tests of which a feature must pass any, or if they are `inverted` none.
struct FloatBranch {
  std::vector<FloatTest> tests;
  bool inverted = false;
};

FloatBranch float_branch(const Forest::Branch& branch, const Forest::Parts& parts) {
  using enum Forest::Test;
  const double bound = branch.threshold;
  switch (branch.test) {
    case LessOrEqual: return {{{float_at_most(bound)}}};
    case Less: return {{{float_below(bound)}}};
    case GreaterOrEqual: return {{{float_below(bound)}}, !std::isnan(bound)};
    case Greater: return {{{float_at_most(bound)}}, !std::isnan(bound)};
    case Equal: return {{equality_with(bound)}};
    case NotEqual: return {{equality_with(bound)}, true};
    case Member: break;
  }
  FloatBranch any;
  for (const double member : parts.sets[static_cast<size_t>(bound)])
    any.tests.push_back(equality_with(member));
  if (any.tests.empty()) any.tests.push_back({kNoThreshold});
  return any;
}

class ForestWriter {
 public:
  using Link = Forest::Link;

  explicit ForestWriter(const Forest& forest) : forest_(forest), parts_(forest.parts()) {}

  ForestTables write() {
    for (const Link root : parts_.roots) add_tree(root);
    return std::move(tables_);
  }

 private:
  /// Trees may share nodes, and a leaf has a weight for each target, so the tables can dwarf the file.
  static void require_room(size_t entries) {
    constexpr size_t kMostEntries = size_t{1} << 26;
    if (entries > kMostEntries)
      unsupported("a forest's table needs {} entries, but to compile to C it may have {}", entries,
                  kMostEntries);
  }

  /// All that `root` leads to, with each branch before its children.
  std::vector<Link> nodes_under(Link root) {
    std::vector<Link> order;
    std::vector<std::pair<Link, bool>> pending{{root, false}};
    places_.clear();
    while (!pending.empty()) {
      const auto [link, is_finished] = pending.back();
      pending.pop_back();
      if (is_finished) {
        order.push_back(link);
      } else if (places_.emplace(link, 0).second) {
        pending.emplace_back(link, true);
        if (link < 0) continue;
        pending.emplace_back(parts_.branches[link].if_true, false);
        pending.emplace_back(parts_.branches[link].if_false, false);
      }
    }
    std::reverse(order.begin(), order.end());
    return order;
  }

  LeafBits leaf_bits(Link leaf, int64_t first, int64_t width) const {
    const Forest::Aggregate aggregate = forest_.aggregate();
    const bool adds = aggregate == Forest::Aggregate::Sum || aggregate == Forest::Aggregate::Average;
    std::vector<double> weights(width, adds ? 0 : kNoThreshold);
    for (const Forest::Vote& vote : forest_.votes_of_leaf(~leaf)) {
      double& weight = weights[vote.target - first];
      weight = adds                                  ? weight + vote.weight
               : aggregate == Forest::Aggregate::Min ? std::fmin(weight, vote.weight)
                                                     : std::fmax(weight, vote.weight);
    }
    LeafBits bits;
    for (const double weight : weights) bits.push_back(std::bit_cast<uint32_t>(static_cast<float>(weight)));
    return bits;
  }

  /// Numbers the tree's leaves, and adds what `trees` says of them.
  void add_leaves(const std::vector<Link>& leaves) {
    int64_t first = INT64_MAX;
    int64_t end = 0;
    for (const Link leaf : leaves) {
      for (const Forest::Vote& vote : forest_.votes_of_leaf(~leaf)) {
        first = std::min(first, vote.target);
        end = std::max(end, vote.target + 1);
      }
    }
    first = std::min(first, end);
    require_room(tables_.leaves.size() + leaves.size() * (end - first));
    std::map<LeafBits, std::vector<Link>> alike;
    for (const Link leaf : leaves) alike[leaf_bits(leaf, first, end - first)].push_back(leaf);
    LeafBits all;
    int64_t number = 0;
    for (const auto& [bits, links] : alike) {
      all.insert(all.end(), bits.begin(), bits.end());
      for (const Link leaf : links) places_[leaf] = number;
      ++number;
    }
    const auto [stored, is_new] = leaf_starts_.try_emplace(all, std::ssize(tables_.leaves));
    for (size_t i = 0; is_new && i < all.size(); ++i) tables_.leaves.push_back(std::bit_cast<float>(all[i]));
    tables_.trees.insert(tables_.trees.end(), {stored->second, first, end - first});
  }

  int64_t entry_for(Link link) const {
    return link < 0 ? 2 * places_.at(link) + 1 : 2 * (places_.at(link) - std::ssize(tables_.thresholds));
  }

  void add_branch(const Forest::Branch& branch) {
    const auto [tests, inverted] = float_branch(branch, parts_);
    const Link passed = inverted ? branch.if_false : branch.if_true;
    const Link failed = inverted ? branch.if_true : branch.if_false;
    for (const FloatTest& test : tests) {
      const int64_t flags = (test.is_equality ? 2 : 0) + (branch.missing_is_true != inverted ? 1 : 0);
      tables_.entries.insert(tables_.entries.end(), {4 * branch.feature + flags, entry_for(passed),
                                                     &test == &tests.back() ? entry_for(failed) : 2});
      tables_.thresholds.push_back(test.threshold);
    }
  }

  void add_tree(Link root) {
    std::vector<Link> leaves;
    std::vector<Link> branches;
    for (const Link link : nodes_under(root)) (link < 0 ? leaves : branches).push_back(link);
    int64_t place = std::ssize(tables_.thresholds);
    tables_.trees.push_back(place);
    add_leaves(leaves);
    for (const Link link : branches) {
      places_[link] = place;
      place += std::ssize(float_branch(parts_.branches[link], parts_).tests);
      require_room(place);
    }
    // The kernel starts each tree at a branch.
    if (branches.empty()) add_branch({.if_true = root, .if_false = root});
    for (const Link link : branches) add_branch(parts_.branches[link]);
  }

  const Forest& forest_;
  const Forest::Parts& parts_;
  ForestTables tables_;
  /// For the tree at hand: each branch's place in the tables, and each leaf's number.
  std::unordered_map<Link, int64_t> places_;
  std::map<LeafBits, int64_t> leaf_starts_;
};

}  // namespace

ForestTables forest_tables(const Forest& forest) { return ForestWriter(forest).write(); }

}  // namespace tercel
