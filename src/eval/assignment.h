#pragma once

#include <cstdint>
#include <vector>

namespace tercel {

struct AssignmentGain {
  std::int64_t column = 0;
  std::int64_t gain = 0;
};

/// Solves the assignment problem for a sparse square matrix of gains that are not negative: gives each row a
/// column of its own, so that their gains have the largest sum.
std::vector<std::int64_t> best_assignment(const std::vector<std::vector<AssignmentGain>>& rows);

}  // namespace tercel
