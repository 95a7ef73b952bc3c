#pragma once

#include <map>
#include <string>
#include <utility>

#include "optimize/analysis.h"
#include "profile/report.h"

namespace tercel {

/// Learns the sizes of a model's open input dimensions from the shapes in a profile.
class InputSizes {
 public:
  InputSizes(const Analysis& analysis, const TaskTable& table) : analysis_(analysis), table_(table) {}

  /// `task` starts with the work of `node`.
  void observe(const Node& node, const TaskRow& task);

  /// A size that was never seen, or not always the same, becomes a placeholder such as "<batch>".
  void write_options(ModelMatch& match) const;

 private:
  /// Axes that share a name are pinned together, so such a one is that name with an axis of -1.
  using Key = std::pair<std::string, int64_t>;

  static Key key_of(const Cause& cause);
  bool is_input(const std::string& value) const;
  void record(const Dims& dims, const Shape& seen);
  std::string sizes_text(const ValueInfo& input) const;

  const Analysis& analysis_;
  const TaskTable& table_;
  /// Absent once two sizes were seen.
  std::map<Key, std::optional<int64_t>> sizes_;
};

}  // namespace tercel
