#include "codegen/rolling.h"

#include <algorithm>
#include <numeric>

#include "codegen/row_group.h"

namespace tercel {
namespace {

bool can_roll(const CLayer& layer) { return layer.rows && layer.calls.size() == 1; }

/// Tries each group, and then finds the best way to cut the layers into groups.
class RollingPlanner {
 public:
  RollingPlanner(std::span<CLayer> layers, std::span<const CPointer> kept, FirmwareMemory& memory)
      : layers_(layers),
        memory_(memory),
        started_(layers.size() + 1),
        ended_(layers.size() + 2),
        choices_(layers.size() + 1) {
    for (size_t i = 0; i < layers.size(); ++i) {
      for (CCall& call : layers[i].calls)
        visit_pointers(call, [&](CPointer& pointer) { note_use(pointer, i); });
    }
    for (const CPointer& pointer : kept) note_use(pointer, layers.size());
    for (const auto& [index, use] : buffers_) {
      started_[use.first] += use.bytes;
      ended_[use.last + 1] += use.bytes;
    }
    std::partial_sum(started_.begin(), started_.end(), started_.begin());
    std::partial_sum(ended_.begin(), ended_.end(), ended_.begin());
    for (size_t first = 0; first < layers.size(); ++first) add_choices_from(first);
  }

  void plan(std::optional<int64_t> most_bytes) {
    const int64_t fewest = instructions_of(best_within(started_.back()));
    int64_t low = most_bytes.value_or(0);
    for (int64_t high = std::max(low, started_.back()); low < high;) {
      const int64_t middle = low + (high - low) / 2;
      const std::vector<const RowGroup*> groups = best_within(middle);
      if (!groups.empty() && (most_bytes || instructions_of(groups) <= fewest + fewest / 20)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    for (const RowGroup* group : best_within(low)) {
      if (group->end - group->first > 1) apply(*group);
    }
  }

 private:
  void note_use(const CPointer& pointer, size_t layer) {
    if (pointer.memory != CPointer::Memory::Arena) return;
    buffers_.try_emplace(pointer.index, BufferUse{memory_.bytes_of(pointer), layer}).first->second.last =
        layer;
  }

  int64_t bytes_of(const RowGroup& group) const {
    return started_[group.end - 1] - ended_[group.first] - group.saved_bytes;
  }

  void add_choices_from(size_t first) {
    constexpr size_t kLongestGroup = 40;
    constexpr int64_t kLongestDelay = 2;
    const CLayer& layer = layers_[first];
    const int64_t height = can_roll(layer) ? layer.rows->inputs[0].height : 0;
    const std::optional<RowGroup> alone =
        height > 0 ? row_group(layers_, buffers_, first, first + 1,
                               layer.rows->height * layer.rows->inputs[0].stride, 0)
                   : std::nullopt;
    choices_[first + 1].push_back({.first = first,
                                   .end = first + 1,
                                   .saved_bytes = alone ? alone->saved_bytes : 0,
                                   .instructions = estimated_instructions(layer)});
    for (size_t end = first + 2; height > 1 && end <= std::min(first + kLongestGroup, layers_.size());
         ++end) {
      if (!can_roll(layers_[end - 1])) return;
      for (int64_t band = 1; band < height; band *= 2) {
        for (int64_t delay = 0; delay <= kLongestDelay; ++delay) {
          std::optional<RowGroup> group = row_group(layers_, buffers_, first, end, band, delay);
          if (!group) break;
          const bool is_in_place = group->overwritten.has_value();
          if (delay == 0 || is_in_place) choices_[end].push_back(std::move(*group));
          if (is_in_place) break;
        }
      }
    }
  }

  /// The quickest groups that each take at most `bytes`, from last to first. None if there is no such way.
  std::vector<const RowGroup*> best_within(int64_t bytes) const {
    std::vector<const RowGroup*> last(choices_.size());
    std::vector<int64_t> instructions(choices_.size());
    for (size_t end = 1; end < choices_.size(); ++end) {
      for (const RowGroup& group : choices_[end]) {
        const int64_t total = instructions[group.first] + group.instructions;
        if (bytes_of(group) > bytes || (group.first > 0 && !last[group.first]) ||
            (last[end] && total >= instructions[end]))
          continue;
        last[end] = &group;
        instructions[end] = total;
      }
    }
    std::vector<const RowGroup*> groups;
    for (const RowGroup* group = last.back(); group; group = last[group->first]) groups.push_back(group);
    return groups;
  }

  static int64_t instructions_of(const std::vector<const RowGroup*>& groups) {
    int64_t total = 0;
    for (const RowGroup* group : groups) total += group->instructions;
    return total;
  }

  void apply(const RowGroup& group) {
    std::vector<CPointer> scratches;
    for (size_t i = group.first; i < group.end; ++i) {
      CLayer& layer = layers_[i];
      const CRows& rows = *layer.rows;
      layer.rolling = {group.first, group.ticks, group.paces[i - group.first]};
      const CPace& pace = layer.rolling->pace;
      std::vector<CArgument>& arguments = layer.calls.front().arguments;
      arguments.end()[-2] = pace.argument();
      arguments.back() = CName{"tick"};
      memory_.allow_overwriting(rows.output, {});
      if (pace.y_rows < pace.height) memory_.shrink(rows.output, pace.y_rows * rows.line);
      if (rows.scratch.memory == CPointer::Memory::Arena) scratches.push_back(rows.scratch);
    }
    memory_.share(scratches);
    if (const auto& input = group.overwritten) {
      memory_.allow_overwriting(
          layers_[group.end - 1].rows->output,
          std::array{FirmwareMemory::Read{input->start, input->height * input->line, true}});
    }
  }

  std::span<CLayer> layers_;
  FirmwareMemory& memory_;
  BufferUses buffers_;
  /// The bytes of the buffers that have come into use by each layer, and of those that have gone before it.
  std::vector<int64_t> started_;
  std::vector<int64_t> ended_;
  /// By their end.
  std::vector<std::vector<RowGroup>> choices_;
};

}  // namespace

void plan_rolling(std::span<CLayer> layers, std::span<const CPointer> kept, FirmwareMemory& memory,
                  std::optional<int64_t> most_bytes) {
  if (std::ranges::any_of(layers, can_roll)) RollingPlanner(layers, kept, memory).plan(most_bytes);
}

}  // namespace tercel
