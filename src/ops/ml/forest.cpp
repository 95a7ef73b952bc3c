#include "ops/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/operator.h"

namespace tercel {

Forest::Forest(Parts parts, int64_t targets, Aggregate aggregate)
    : parts_(std::move(parts)), aggregate_(aggregate) {
  require(targets > 0, "'n_targets' is {}, but must be at least 1", targets);
  for (const Branch& branch : parts_.branches) {
    require(branch.feature >= 0, "'nodes_featureids' holds the negative feature {}", branch.feature);
    feature_count_ = std::max(feature_count_, checked_add(branch.feature, 1));
  }
  for (const Vote& vote : parts_.votes) {
    require(vote.target >= 0 && vote.target < targets,
            "a leaf has a weight for class or target {}, but those run from 0 to {}", vote.target,
            targets - 1);
  }
  group_votes_by_leaf();
  most_steps_ = count_most_steps();
}

/// Takes away branches that nothing leads to, until only cycles and what hangs from them could be left.
std::vector<Forest::Link> Forest::ordered_branches() const {
  std::vector<int64_t> parents(parts_.branches.size());
  for (const Branch& branch : parts_.branches) {
    for (const Link child : {branch.if_true, branch.if_false}) {
      if (child >= 0) ++parents[child];
    }
  }
  std::vector<Link> removed;
  for (Link i = 0; i < std::ssize(parents); ++i) {
    if (parents[i] == 0) removed.push_back(i);
  }
  for (size_t next = 0; next < removed.size(); ++next) {
    const Branch& branch = parts_.branches[removed[next]];
    for (const Link child : {branch.if_true, branch.if_false}) {
      if (child >= 0 && --parents[child] == 0) removed.push_back(child);
    }
  }
  require(removed.size() == parents.size(),
          "'nodes_truenodeids' and 'nodes_falsenodeids' form a cycle, but every path must end in a leaf");
  return removed;
}

int64_t Forest::count_most_steps() const {
  std::vector<int64_t> longest(parts_.branches.size());
  const auto steps_from = [&](Link link) {
    return link >= 0 ? longest[link] : vote_starts_[~link + 1] - vote_starts_[~link];
  };
  std::vector<Link> order = ordered_branches();
  std::reverse(order.begin(), order.end());
  for (const Link link : order) {
    const Branch& branch = parts_.branches[link];
    longest[link] = 1 + std::max(steps_from(branch.if_true), steps_from(branch.if_false));
  }
  int64_t steps = 0;
  for (const Link root : parts_.roots) steps += steps_from(root);
  return steps;
}

void Forest::group_votes_by_leaf() {
  vote_starts_.resize(parts_.leaf_count + 1);
  for (const Vote& vote : parts_.votes) ++vote_starts_[vote.leaf + 1];
  std::partial_sum(vote_starts_.begin(), vote_starts_.end(), vote_starts_.begin());
  std::vector<int64_t> next = vote_starts_;
  std::vector<Vote> grouped(parts_.votes.size());
  for (const Vote& vote : parts_.votes) grouped[next[vote.leaf]++] = vote;
  parts_.votes = std::move(grouped);
}

bool Forest::passes(const Branch& branch, double value) const {
  if (std::isnan(value)) return branch.missing_is_true;
  switch (branch.test) {
    case Test::LessOrEqual: return value <= branch.threshold;
    case Test::Less: return value < branch.threshold;
    case Test::GreaterOrEqual: return value >= branch.threshold;
    case Test::Greater: return value > branch.threshold;
    case Test::Equal: return value == branch.threshold;
    case Test::NotEqual: return value != branch.threshold;
    case Test::Member: break;
  }
  const std::vector<double>& set = parts_.sets[static_cast<size_t>(branch.threshold)];
  return std::binary_search(set.begin(), set.end(), value);
}

std::span<const Forest::Vote> Forest::votes_of_tree(Link root, const double* features) const {
  Link link = root;
  while (link >= 0) {
    const Branch& branch = parts_.branches[link];
    link = passes(branch, features[branch.feature]) ? branch.if_true : branch.if_false;
  }
  return votes_of_leaf(~link);
}

void Forest::score(const double* features, std::span<double> scores, std::span<double> work) const {
  const bool adds = aggregate_ == Aggregate::Sum || aggregate_ == Aggregate::Average;
  const std::span<double> counts = work;
  std::fill(scores.begin(), scores.end(), 0);
  std::fill(counts.begin(), counts.end(), 0);
  for (const Link root : parts_.roots) {
    for (const Vote& vote : votes_of_tree(root, features)) {
      double& score = scores[vote.target];
      if (adds || counts[vote.target]++ == 0) {
        score += vote.weight;
      } else {
        score = aggregate_ == Aggregate::Min ? std::min(score, vote.weight) : std::max(score, vote.weight);
      }
    }
  }
  if (aggregate_ != Aggregate::Average || tree_count() == 0) return;
  for (double& score : scores) score /= static_cast<double>(tree_count());
}

}  // namespace tercel
