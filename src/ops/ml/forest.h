// The decision trees behind the three tree ensemble operators.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tercel {

class Forest {
 public:
  /// These two have TreeEnsemble's numbers.
  enum class Test : std::uint8_t { LessOrEqual, Less, GreaterOrEqual, Greater, Equal, NotEqual, Member };
  enum class Aggregate { Average, Sum, Min, Max };

  /// The position of a branch, or the complement (~) of a leaf's.
  using Link = std::int64_t;

  struct Branch {
    /// For `Member`, the position of its set.
    double threshold = 0;
    std::int64_t feature = 0;
    Link if_true = 0;
    Link if_false = 0;
    Test test = Test::LessOrEqual;
    bool missing_is_true = false;
  };

  struct Vote {
    std::int64_t leaf = 0;
    std::int64_t target = 0;
    double weight = 0;
  };

  /// Every link and every vote's leaf must be in range.
  struct Parts {
    std::vector<Link> roots;
    std::vector<Branch> branches;
    std::int64_t leaf_count = 0;
    std::vector<Vote> votes;
    /// Each is sorted.
    std::vector<std::vector<double>> sets;
  };

  /// Refuses a cycle, a negative feature, and a vote for a target that is out of range.
  Forest(Parts parts, std::int64_t targets, Aggregate aggregate);

  std::int64_t tree_count() const { return std::ssize(parts_.roots); }
  /// One more than the last feature that is tested.
  std::int64_t feature_count() const { return feature_count_; }
  /// The most tests and votes that one sample can meet.
  std::int64_t most_steps() const { return most_steps_; }
  std::span<const Vote> votes() const { return parts_.votes; }
  std::span<const Vote> votes_of_leaf(std::int64_t leaf) const {
    return votes().subspan(vote_starts_[leaf], vote_starts_[leaf + 1] - vote_starts_[leaf]);
  }
  const Parts& parts() const { return parts_; }
  Aggregate aggregate() const { return aggregate_; }

  /// Sets a score for each target: 0 if it gets no vote. `work` is as long as `scores`.
  void score(const double* features, std::span<double> scores, std::span<double> work) const;

 private:
  /// Each branch comes before its children. Refuses a cycle.
  std::vector<Link> ordered_branches() const;
  void group_votes_by_leaf();
  std::int64_t count_most_steps() const;
  bool passes(const Branch& branch, double value) const;
  std::span<const Vote> votes_of_tree(Link root, const double* features) const;

  Parts parts_;
  Aggregate aggregate_;
  std::int64_t feature_count_ = 0;
  std::int64_t most_steps_ = 0;
  /// Where each leaf's votes start, and last their count.
  std::vector<std::int64_t> vote_starts_;
};

}  // namespace tercel
