// Running totals of how right a model is. Their memory does not grow with the rows.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "formats/dataset/data_set.h"

namespace tercel {

/// A row that the model got wrong.
struct MissedRow {
  RowPlace place;
  /// How far the predicted class scored above the right one, or the largest error of a target. Infinite if
  /// the model gave no answer.
  double badness = 0;
  /// Classes or targets. The prediction is NaN if there is none.
  double expected = 0;
  double predicted = 0;
  /// That of the predicted class, if the model gives scores.
  std::optional<double> score;
};

/// The worst few, worst first. Of equals, the earlier stays.
class WorstRows {
 public:
  void offer(const MissedRow& miss);
  const std::vector<MissedRow>& rows() const { return rows_; }

 private:
  std::vector<MissedRow> rows_;
};

/// A ratio with nothing to divide by is 0, as in scikit-learn.
struct ClassFigures {
  std::int64_t samples = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

class Confusion {
 public:
  /// From the right class and the predicted one to their count. Few pairs occur among many classes.
  using Cells = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

  explicit Confusion(std::int64_t classes = 0) : actual_(classes), predicted_(classes) {}

  void add(std::int64_t actual, std::optional<std::int64_t> predicted);

  std::int64_t correct() const { return correct_; }
  std::int64_t count(std::int64_t actual, std::int64_t predicted) const;
  const Cells& cells() const { return cells_; }
  ClassFigures figures(std::int64_t label) const;

 private:
  Cells cells_;
  std::vector<std::int64_t> actual_;
  std::vector<std::int64_t> predicted_;
  std::int64_t correct_ = 0;
};

/// MAE and RMSE are over all targets. R² is the mean of each target's own.
class RegressionErrors {
 public:
  void add(std::span<const double> targets, std::span<const double> predictions);

  double mae() const;
  double rmse() const;
  /// NaN for a single row. A constant target gives 1 if it is met exactly, and otherwise 0.
  double r2() const;

 private:
  /// Means are kept in Welford's way, which a large offset in the targets does not spoil.
  struct Target {
    double mean = 0;
    double squared_deviations = 0;
    double absolute_errors = 0;
    double squared_errors = 0;
  };

  double mean_of(double Target::* sum) const;

  std::vector<Target> targets_;
  double rows_ = 0;
};

}  // namespace tercel
