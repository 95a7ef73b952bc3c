// One way for some neighbouring layers to roll together, and what it costs.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "codegen/memory.h"

namespace tercel {

/// By the index of a buffer in the arena.
struct BufferUse {
  std::int64_t bytes = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};
using BufferUses = std::unordered_map<std::int64_t, BufferUse>;

struct RowGroup {
  std::size_t first = 0;
  std::size_t end = 0;
  std::int64_t ticks = 1;
  /// By layer.
  std::vector<CPace> paces;
  /// An input of the group that its last layer's result may overwrite.
  std::optional<CRows::Input> overwritten;
  /// Against whole images, each in its own memory.
  std::int64_t saved_bytes = 0;
  std::int64_t instructions = 0;
};

/// Nothing if the layers from `first` up to `end` cannot roll. A tick lasts `band` rows of the first one's
/// input. The last layer lags by `delay` more rows than it must, which may let it overwrite an input.
std::optional<RowGroup> row_group(std::span<const CLayer> layers, const BufferUses& buffers,
                                  std::size_t first, std::size_t end, std::int64_t band, std::int64_t delay);

/// For a layer that runs whole, or at this pace.
std::int64_t estimated_instructions(const CLayer& layer, const CPace* pace = nullptr, std::int64_t ticks = 1);

}  // namespace tercel
