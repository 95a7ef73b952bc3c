#include "codegen/fusions/sequence_layout.h"

#include <algorithm>

namespace tercel {

RecurrentLayout compiled_layout(const NodeContext& node) {
  const Shape x = node.sizes(RecurrentInput::X);
  const bool batch_first = node.get_flag("layout");
  const int64_t hidden = node.sizes(RecurrentInput::R)[2];
  const auto direction =
      node.get_choice<RecurrentDirection>("direction", {"forward", "reverse", "bidirectional"});
  return {x[batch_first ? 1 : 0], x[batch_first ? 0 : 1], hidden, hidden, direction, batch_first};
}

SequenceLayout::SequenceLayout(const RecurrentLayout& layout)
    : sizes_{layout.steps, layout.directions(), layout.batch, layout.hidden},
      order_(layout.batch_first ? Axes{Item, Time, Direction, Unit} : Axes{Time, Direction, Item, Unit}) {
  std::erase_if(order_, [&](Axis axis) { return sizes_[axis] == 1; });
}

bool SequenceLayout::follow(const NodeContext& reader) {
  const std::string& type = reader.node().op_type;
  if (type == "Transpose") return follow_transpose(reader);
  if (type == "Gather") return follow_gather(reader);
  return type == "Squeeze" || type == "Unsqueeze" || type == "Reshape" || type == "Flatten";
}

int64_t SequenceLayout::stride(Axis axis) const {
  int64_t stride = 0;
  for (const Axis each : order_) stride = each == axis ? 1 : stride * sizes_[each];
  return stride;
}

std::optional<std::vector<SequenceLayout::Axes>> SequenceLayout::axes_within(const Shape& shape) const {
  std::vector<Axes> groups;
  auto next = order_.begin();
  for (const int64_t size : shape) {
    Axes& group = groups.emplace_back();
    int64_t covered = 1;
    for (; covered < size && next != order_.end(); ++next) {
      covered *= sizes_[*next];
      group.push_back(*next);
    }
    if (covered != size) return std::nullopt;
  }
  return groups;
}

bool SequenceLayout::follow_transpose(const NodeContext& node) {
  const auto groups = axes_within(node.sizes(0));
  const std::vector<int64_t> permutation = node.get_ints("perm");
  if (!groups || permutation.size() != groups->size()) return false;
  Axes order;
  for (const int64_t axis : permutation) {
    const Axes& group = (*groups)[axis < 0 ? axis + node.rank(0) : axis];
    order.insert(order.end(), group.begin(), group.end());
  }
  // A state is written as one run.
  if (sizes_[Unit] > 1 && order.back() != Unit) return false;
  order_ = order;
  return true;
}

bool SequenceLayout::follow_gather(const NodeContext& node) {
  const auto groups = axes_within(node.sizes(0));
  const auto indices = node.constant_ints(1);
  if (!groups || !indices || indices->size() != 1) return false;
  const int64_t axis = node.get_int("axis", 0);
  const int64_t step = indices->front() < 0 ? indices->front() + sizes_[Time] : indices->front();
  if ((*groups)[axis < 0 ? axis + node.rank(0) : axis] != Axes{Time} || step < 0 || step >= sizes_[Time])
    return false;
  only_step_ = step;
  std::erase(order_, Time);
  return true;
}

}  // namespace tercel
