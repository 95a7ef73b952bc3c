// A forest as the tables that kernels/forest.c reads.
#pragma once

#include <vector>

#include "ops/ml/forest.h"

namespace tercel {

struct ForestTables {
  std::vector<std::int64_t> trees;
  std::vector<float> thresholds;
  std::vector<std::int64_t> entries;
  std::vector<float> leaves;
};

/// For features that are floats. Equal leaves of a tree are stored once, and so are equal sets of leaves.
ForestTables forest_tables(const Forest& forest);

}  // namespace tercel
