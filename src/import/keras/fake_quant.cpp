#include "import/keras/fake_quant.h"

#include <algorithm>
#include <cmath>

#include "import/builder/qdq.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// Levels are counted from 0, and int8 from -128.
constexpr int32_t kSignedLevelOffset = 128;

float real_of_level(const FakeQuantGrid& grid, int32_t level) {
  return static_cast<float>(level - grid.zero) * grid.scale;
}

/// TensorFlow rounds halves up.
int32_t level_of_real(const FakeQuantGrid& grid, float value) {
  require(!std::isnan(value), "a weight is NaN, which cannot be quantised");
  const float least = real_of_level(grid, grid.lowest);
  const float shifted = std::clamp(value, least, real_of_level(grid, grid.highest)) - least;
  return std::min(grid.lowest + static_cast<int32_t>(std::floor(shifted * (1 / grid.scale) + 0.5F)),
                  grid.highest);
}

}  // namespace

FakeQuantGrid fake_quant_grid(float least, float most, int64_t bits, bool is_narrow) {
  if (bits < 2 || bits > 8) unsupported("it quantises to {} bits; use 2 to 8", bits);
  // An untrained range, for which TensorFlow gives zeros.
  if (least == 0 && most == 0)
    return {.lowest = kSignedLevelOffset, .highest = kSignedLevelOffset, .zero = kSignedLevelOffset};
  FakeQuantGrid grid{.lowest = is_narrow ? 1 : 0, .highest = (1 << bits) - 1};
  const auto lowest = static_cast<float>(grid.lowest);
  const auto highest = static_cast<float>(grid.highest);
  grid.scale = (most - least) / (highest - lowest);
  require(grid.scale >= 1e-37F && grid.scale < 1e35F, "it cannot quantise to the range from {} to {}", least,
          most);
  grid.zero = static_cast<int32_t>(std::round(std::clamp(lowest - least / grid.scale, lowest, highest)));
  return grid;
}

GraphValue FakeQuantizer::rounded(const GraphValue& x, const FakeQuantGrid& grid) {
  if (x.type != DataType::Float32) unsupported("it quantises {}; train it in float32", x.type);
  GraphValue y = x;
  if (grid.lowest > 0 || grid.highest < UINT8_MAX) {
    y = graph_.node("Clip", {x, graph_.constant("min", scalar_tensor(real_of_level(grid, grid.lowest))),
                             graph_.constant("max", scalar_tensor(real_of_level(grid, grid.highest)))});
  }
  const Quantization how{.type = DataType::UInt8, .scales = {grid.scale}, .zero_points = {grid.zero}};
  y = dequantized(graph_, quantized(graph_, y, how), how);
  levels_[y.name] = {grid};
  return y;
}

void FakeQuantizer::note_moved(const GraphValue& moved, const GraphValue& source) {
  if (const auto found = levels_.find(source.name); found != levels_.end())
    levels_.emplace(moved.name, Levels{found->second.grid, true});
}

GraphValue FakeQuantizer::dequantized_again(const GraphValue& x) {
  const auto found = levels_.find(x.name);
  if (found == levels_.end() || !found->second.is_moved || x.type != DataType::Float32) return x;
  const FakeQuantGrid& grid = found->second.grid;
  return rounded(x, {.scale = grid.scale, .highest = UINT8_MAX, .zero = grid.zero});
}

GraphValue quantized_weight(GraphBuilder& graph, std::string_view role, const Tensor& weight,
                            const std::vector<FakeQuantGrid>& grids) {
  if (weight.type() != DataType::Float32) unsupported("it quantises {}; train it in float32", weight.type());
  Quantization how{.type = DataType::Int8};
  if (grids.size() > 1) how.axis = 0;
  const int64_t rows = how.axis ? weight.shape().front() : 1;
  const std::vector<float> values = to_vector<float>(weight);
  const auto row_length = static_cast<size_t>(weight.size() / rows);
  std::vector<int8_t> stored;
  stored.reserve(values.size());
  for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
    const FakeQuantGrid& grid = grids[row % grids.size()];
    how.scales.push_back(grid.scale);
    how.zero_points.push_back(grid.zero - kSignedLevelOffset);
    for (const float value : std::span(values).subspan(row * row_length, row_length))
      stored.push_back(static_cast<int8_t>(level_of_real(grid, value) - kSignedLevelOffset));
  }
  return dequantized(graph, graph.constant(role, vector_tensor(stored).reshape(weight.shape())), how);
}

}  // namespace tercel
