#include "eval/assignment.h"

#include <functional>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "base/run_watch.h"

namespace tercel {
namespace {

/// The Hungarian method, with Dijkstra's search for each row's augmenting path. A cost is a gain's negative.
/// Row i also has the spare column `size + i` at no cost, which stands for all the cells that are left out.
class AssignmentSolver {
 public:
  explicit AssignmentSolver(const std::vector<std::vector<AssignmentGain>>& rows)
      : rows_(rows),
        size_(std::ssize(rows)),
        column_of_(size_, kFree),
        row_of_(2 * size_, kFree),
        row_price_(size_),
        column_price_(2 * size_) {}

  std::vector<std::int64_t> solve() {
    for (std::int64_t row = 0; row < size_; ++row) add_row(row);
    std::int64_t unused = 0;
    for (std::int64_t& column : column_of_) {
      if (column < size_) continue;
      while (row_of_[unused] != kFree) ++unused;
      column = unused++;
    }
    return column_of_;
  }

 private:
  static constexpr std::int64_t kFree = -1;

  struct Path {
    std::int64_t length = 0;
    /// Of equal paths, one that ends the search goes first.
    bool is_taken = false;
    std::int64_t column = 0;
    std::int64_t from_row = 0;

    bool operator>(const Path& other) const {
      return std::tie(length, is_taken, column) > std::tie(other.length, other.is_taken, other.column);
    }
  };

  void add_row(std::int64_t start) {
    RunWatch::check_caller();
    std::priority_queue<Path, std::vector<Path>, std::greater<>> open;
    std::unordered_map<std::int64_t, Path> shortest;
    Path last;
    for (std::int64_t row = start; row != kFree; row = row_of_[last.column]) {
      const auto offer = [&](std::int64_t column, std::int64_t gain) {
        const std::int64_t length = last.length - gain - row_price_[row] - column_price_[column];
        if (!shortest.contains(column)) open.push({length, row_of_[column] != kFree, column, row});
      };
      for (const auto& [column, gain] : rows_[row]) offer(column, gain);
      offer(size_ + row, 0);
      while (shortest.contains(open.top().column)) open.pop();
      last = open.top();
      shortest.emplace(last.column, last);
    }
    row_price_[start] += last.length;
    for (const auto& [column, path] : shortest) {
      column_price_[column] -= last.length - path.length;
      if (path.is_taken) row_price_[row_of_[column]] += last.length - path.length;
    }
    for (std::int64_t column = last.column; column != kFree;) {
      const std::int64_t row = shortest.at(column).from_row;
      row_of_[column] = row;
      std::swap(column, column_of_[row]);
    }
  }

  const std::vector<std::vector<AssignmentGain>>& rows_;
  std::int64_t size_;
  std::vector<std::int64_t> column_of_;
  std::vector<std::int64_t> row_of_;
  std::vector<std::int64_t> row_price_;
  std::vector<std::int64_t> column_price_;
};

}  // namespace

std::vector<std::int64_t> best_assignment(const std::vector<std::vector<AssignmentGain>>& rows) {
  return AssignmentSolver(rows).solve();
}

}  // namespace tercel
