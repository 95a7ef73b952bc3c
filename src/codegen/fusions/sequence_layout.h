#pragma once

#include <optional>
#include <vector>

#include "ops/node_context.h"
#include "ops/recurrent/sweep.h"

namespace tercel {

/// For a recurrent node whose shapes are known.
RecurrentLayout compiled_layout(const NodeContext& node);

/// Where a recurrent layer writes its sequence. It can write the axes in any order, and one step alone, so it
/// absorbs the nodes that only rearrange the sequence or pick a step of it.
class SequenceLayout {
 public:
  enum Axis { Time, Direction, Item, Unit };

  explicit SequenceLayout(const RecurrentLayout& layout);

  /// Takes in what `reader` does to the sequence, or returns false if it cannot.
  bool follow(const NodeContext& reader);

  /// In floats. It is 0 for an axis that has one position, or none left.
  int64_t stride(Axis axis) const;
  std::optional<int64_t> only_step() const { return only_step_; }

 private:
  using Axes = std::vector<Axis>;

  /// Which of our axes each axis of `shape` is made of. Nothing if one of ours is split.
  std::optional<std::vector<Axes>> axes_within(const Shape& shape) const;
  bool follow_transpose(const NodeContext& node);
  bool follow_gather(const NodeContext& node);

  std::array<int64_t, 4> sizes_;
  /// The axes that have more than one position, outermost first.
  Axes order_;
  std::optional<int64_t> only_step_;
};

}  // namespace tercel
