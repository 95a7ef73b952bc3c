// How far one list of numbers is from another.
#pragma once

#include <cstdint>
#include <span>

namespace tercel {

/// Running totals. `a` is the reference. Numbers that are not finite agree only with the same.
class Difference {
 public:
  void add(double a, double b);
  template <class T>
  void add(std::span<const T> a, std::span<const T> b) {
    for (std::size_t i = 0; i < a.size(); ++i) add(a[i], b[i]);
  }

  std::int64_t count() const { return count_; }
  double largest() const { return largest_; }
  double mean_absolute() const { return count_ > 0 ? absolute_ / static_cast<double>(count_) : 0; }
  /// The root mean square of the difference, over that of `a`, or that of `b` if `a` is all zeros.
  double relative() const;
  double cosine() const;
  /// The cosine once each list has lost its mean, so that a common offset does not flatter it.
  double correlation() const;

 private:
  std::int64_t count_ = 0;
  double largest_ = 0;
  double absolute_ = 0;
  double squared_ = 0;
  double a_ = 0;
  double b_ = 0;
  double aa_ = 0;
  double ab_ = 0;
  double bb_ = 0;
};

/// The position of the highest score. One score means class 1 from `threshold` up. NaN gives -1.
std::int64_t best_class(std::span<const double> scores, double threshold);

}  // namespace tercel
