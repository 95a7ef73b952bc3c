#include "codegen/row_group.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"

namespace tercel {
namespace {

class RowScheduler {
 public:
  RowScheduler(std::span<const CLayer> layers, const BufferUses& buffers, RowGroup& group)
      : layers_(layers.subspan(group.first, group.end - group.first)), buffers_(buffers), group_(group) {}

  bool schedule(int64_t band, int64_t delay) {
    constexpr int64_t kMostTicks = 2048;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (!set_pace(i, band)) return false;
    }
    group_.paces.back().lag += delay * group_.paces.back().period;
    for (const CPace& pace : group_.paces)
      group_.ticks = std::max(group_.ticks, (pace.lag + (pace.height - 1) * pace.period) / band + 1);
    if (group_.ticks > kMostTicks) return false;
    size_rings();
    find_input_to_overwrite();
    int64_t largest_scratch = 0;
    for (size_t i = 0; i < layers_.size(); ++i) {
      const CPointer& scratch = rows(i).scratch;
      const int64_t bytes = scratch.memory == CPointer::Memory::Arena ? buffers_.at(scratch.index).bytes : 0;
      group_.saved_bytes += std::min(bytes, largest_scratch);
      largest_scratch = std::max(bytes, largest_scratch);
      group_.instructions += estimated_instructions(layers_[i], &group_.paces[i], group_.ticks);
    }
    return true;
  }

 private:
  const CRows& rows(size_t i) const { return *layers_[i].rows; }

  /// The layer of the group that makes an input.
  std::optional<size_t> maker(const CRows::Input& input) const {
    const auto found =
        input.start.memory == CPointer::Memory::Arena ? makers_.find(input.start.index) : makers_.end();
    return found == makers_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A row is due as soon as the last row that it reads is.
  bool set_pace(size_t i, int64_t band) {
    CPace pace = whole_pace(rows(i));
    pace.band = band;
    pace.period = 0;
    for (const CRows::Input& input : rows(i).inputs) {
      const std::optional<size_t> from = maker(input);
      if (!from) continue;
      const CPace& source = group_.paces[*from];
      if (input.start.offset != 0 || input.height != source.height || input.line != rows(*from).line ||
          (pace.period != 0 && pace.period != source.period * input.stride)) {
        return false;
      }
      pace.period = source.period * input.stride;
      pace.lag =
          std::max(pace.lag, source.lag + source.period * std::max<int64_t>(input.reach - 1 - input.pad, 0));
    }
    if (i == 0) pace.period = rows(i).inputs[0].stride;
    if (pace.period == 0) {
      // All its inputs are whole, as a shortcut's is. It keeps step with a layer of its own height.
      const auto peer = std::ranges::find(group_.paces, pace.height, &CPace::height);
      if (peer == group_.paces.end()) return false;
      pace.period = peer->period;
      pace.lag = peer->lag;
    }
    if (pace.period > INT16_MAX) return false;
    group_.paces.push_back(pace);
    if (rows(i).output.memory == CPointer::Memory::Arena) makers_[rows(i).output.index] = i;
    return true;
  }

  void size_rings() {
    std::vector<int64_t> needed(layers_.size());
    for (size_t i = 0; i < layers_.size(); ++i) {
      for (const CRows::Input& input : rows(i).inputs) {
        const std::optional<size_t> from = maker(input);
        if (!from) continue;
        const CPace& source = group_.paces[*from];
        const int64_t ahead = ceil_div(group_.paces[i].lag - source.lag + source.band, source.period);
        needed[*from] = std::max(needed[*from], ahead + std::max<int64_t>(input.pad, 0));
      }
    }
    for (size_t i = 0; i < layers_.size(); ++i) {
      CPace& pace = group_.paces[i];
      if (needed[i] > 0 && buffers_.at(rows(i).output.index).last < group_.end) {
        pace.y_rows = std::min(needed[i], pace.height);
        group_.saved_bytes += (pace.height - pace.y_rows) * rows(i).line;
      }
      for (size_t k = 0; k < rows(i).inputs.size(); ++k) {
        if (const std::optional<size_t> from = maker(rows(i).inputs[k]))
          (k == 0 ? pace.x_rows : pace.z_rows) = group_.paces[*from].y_rows;
      }
    }
  }

  /// True if the last layer never writes over a row of `image` that is still to be read.
  bool stays_behind(const CRows::Input& image) const {
    const size_t last = layers_.size() - 1;
    for (size_t i = 0; i <= last; ++i) {
      for (const CRows::Input& input : rows(i).inputs) {
        if (input.start.memory != CPointer::Memory::Arena || input.start.index != image.start.index) continue;
        if (input.start.offset != 0) return false;
        if (i == last && rows(i).may_trail && input.line * input.stride >= rows(i).line) continue;
        for (int64_t tick = 0; tick < group_.ticks; ++tick) {
          const int64_t next = group_.paces[i].rows_before(i == last ? tick : tick + 1);
          const int64_t written = group_.paces[last].rows_before(tick + 1) * rows(last).line;
          const int64_t unread = std::max<int64_t>(next * input.stride - input.pad, 0) * input.line;
          if (next < group_.paces[i].height && written > unread) return false;
        }
      }
    }
    return true;
  }

  void find_input_to_overwrite() {
    const CRows& last = rows(layers_.size() - 1);
    const int64_t bytes = last.height * last.line;
    if (bytes == 0 || last.output.memory != CPointer::Memory::Arena) return;
    for (size_t i = 0; i < layers_.size(); ++i) {
      for (const CRows::Input& input : rows(i).inputs) {
        if (input.start.memory != CPointer::Memory::Arena || maker(input)) continue;
        const BufferUse& use = buffers_.at(input.start.index);
        if (use.last >= group_.end || input.height * input.line < bytes || !stays_behind(input)) continue;
        group_.overwritten = input;
        group_.saved_bytes += bytes;
        return;
      }
    }
  }

  std::span<const CLayer> layers_;
  const BufferUses& buffers_;
  RowGroup& group_;
  std::map<int64_t, size_t> makers_;
};

}  // namespace

std::optional<RowGroup> row_group(std::span<const CLayer> layers, const BufferUses& buffers, size_t first,
                                  size_t end, int64_t band, int64_t delay) {
  RowGroup group{first, end};
  return RowScheduler(layers, buffers, group).schedule(band, delay) ? std::optional(std::move(group))
                                                                    : std::nullopt;
}

int64_t estimated_instructions(const CLayer& layer, const CPace* pace, int64_t ticks) {
  // Roughly as on a Cortex-M4.
  constexpr int64_t kForTick = 80;
  constexpr int64_t kForResult = 12;
  if (!layer.rows) return 3 * layer.multiply_adds;
  const CRows& rows = *layer.rows;
  int64_t work =
      layer.multiply_adds + kForResult * rows.height * std::max(rows.line, rows.inputs[0].line / 4);
  if (rows.tiled_pixels > 0) {
    // Pixels that do not fill a tile of four take half as long again.
    const int64_t at_once =
        pace ? std::clamp<int64_t>(pace->band / pace->period, 1, rows.height) : rows.height;
    const int64_t pixels = at_once * rows.tiled_pixels;
    work += work / 2 / pixels * (pixels % 4);
  }
  return work + ticks * kForTick;
}

}  // namespace tercel
