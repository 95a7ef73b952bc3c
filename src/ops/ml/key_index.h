#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "ops/common/number_index.h"
#include "ops/operator.h"

namespace tercel {

/// Finds strings or numbers in a list. NaN matches NaN, and of equal keys the last one counts.
class KeyIndex {
 public:
  static constexpr int64_t kAbsent = NumberIndex::kAbsent;

  explicit KeyIndex(const Tensor& keys);

  /// The position of each element of `queries`, in scratch memory. They must be strings if the keys are.
  /// Floats are truncated to be found among integers.
  std::span<const int64_t> find(const Tensor& queries, RunContext& context) const;

 private:
  bool has_float_keys_;
  std::unordered_map<std::string, int64_t> strings_;
  /// Integers, or the bits of doubles.
  NumberIndex numbers_;
};

}  // namespace tercel
