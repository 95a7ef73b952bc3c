#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace tercel {

/// A map from integers to positions. The small keys that most models have are looked up in a table.
class NumberIndex {
 public:
  static constexpr std::int64_t kAbsent = -1;

  /// `count` is about how many keys there will be.
  explicit NumberIndex(std::int64_t count = 0) : table_(4 * count + 64, kAbsent) {}

  void set(std::int64_t key, std::int64_t position) {
    (is_small(key) ? table_[key] : others_[key]) = position;
  }

  std::int64_t find(std::int64_t key) const {
    if (is_small(key)) return table_[key];
    const auto found = others_.find(key);
    return found == others_.end() ? kAbsent : found->second;
  }

 private:
  bool is_small(std::int64_t key) const { return static_cast<std::uint64_t>(key) < table_.size(); }

  std::vector<std::int64_t> table_;
  std::map<std::int64_t, std::int64_t> others_;
};

}  // namespace tercel
