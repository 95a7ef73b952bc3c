// Each channel of the input is copied into a padded grid. With the grid flattened, a tap is one shift for all
// outputs. Those that fall between the grid's lines are computed too, and dropped.

#include "ops/conv/planar_conv.h"

#include "base/aligned_buffer.h"
#include "base/work.h"
#include "kernels/long_sum.h"
#include "kernels/shifted_sums.h"
#include "ops/conv/phases.h"

namespace tercel {
namespace {

using kernels::ShiftedSums;

/// A strided convolution has a grid for each remainder that its taps leave, so that outputs read neighbours.
/// Cell `i` of grid `g` holds the input at `starts[g] + i * step`.
struct GridAxis {
  int64_t input = 0;
  int64_t cells = 0;
  int64_t step = 1;
  std::vector<int64_t> starts;
};

/// Along one axis, outputs that have the same taps. Output `j` reads cell `j + shift` of a tap's grid.
struct AxisPass {
  struct Tap {
    int64_t number;
    int64_t grid;
    int64_t shift;
  };

  int64_t first_output = 0;
  int64_t outputs = 0;
  std::vector<Tap> taps;
};

struct PlanarAxis {
  GridAxis grid;
  std::vector<AxisPass> passes;
  int64_t kernel;
  int64_t output;
  int64_t output_step;
};

PlanarAxis forward_axis(const WindowAxis& axis) {
  const int64_t cells = axis.output + (axis.kernel - 1) * axis.dilation / axis.stride;
  PlanarAxis result{{axis.input, cells, axis.stride}, {{0, axis.output}}, axis.kernel, axis.output, 1};
  std::vector<int64_t>& starts = result.grid.starts;
  for (int64_t k = 0; k < axis.kernel; ++k) {
    const int64_t start = k * axis.dilation % axis.stride - axis.pad_begin;
    const int64_t grid = std::ranges::find(starts, start) - starts.begin();
    if (grid == std::ssize(starts)) starts.push_back(start);
    result.passes[0].taps.push_back({k, grid, k * axis.dilation / axis.stride});
  }
  return result;
}

PlanarAxis transposed_axis(const WindowAxis& axis) {
  const WindowAxis padded = padded_input_axis(axis);
  int64_t cells = padded.pad_begin + padded.input + padded.pad_end;
  std::vector<AxisPass> passes;
  for (int64_t remainder = 0; remainder < axis.stride; ++remainder) {
    const AxisPhase phase(axis, remainder);
    if (phase.outputs == 0) continue;
    // A phase without taps reads nothing, but its outputs need cells all the same.
    cells = std::max(cells, phase.outputs);
    AxisPass& pass = passes.emplace_back(AxisPass{phase.first_output, phase.outputs});
    for (const int64_t k : taps_of_phase(axis, remainder))
      pass.taps.push_back({k, 0, phase.reaches[pass.taps.size()] + padded.pad_begin});
  }
  return {
      {padded.input, cells, 1, {-padded.pad_begin}}, std::move(passes), axis.kernel, axis.input, axis.stride};
}

class PlanarConv {
 public:
  PlanarConv(const InferContext& context, std::vector<PlanarAxis> axes, int64_t groups, bool is_transposed)
      : axes_(std::move(axes)),
        images_(context.sizes(0)[0]),
        groups_(groups),
        channels_(context.sizes(0)[1] / groups),
        filters_(context.output_sizes(0)[1] / groups) {
    passes_.push_back({.taps = {{0, 0}}});
    for (size_t a = axes_.size(); a-- > 0;) add_outer_axis(axes_[a]);
    for (Pass& pass : passes_) {
      for (size_t i = 0; i < pass.taps.size(); ++i) pass.taps[i].shift += pass.grids[i] * grid_cells_;
    }
    const auto is_whole = [](const PlanarAxis& axis) {
      return axis.grid.step == 1 && axis.grid.starts[0] == 0 && axis.grid.cells == axis.grid.input;
    };
    const auto is_long = [](const Pass& pass) { return pass.last_cell >= kChunk; };
    reads_in_place_ = std::ranges::all_of(axes_, is_whole) && std::ranges::all_of(passes_, is_long);
    filter_weights_ = is_transposed ? taps_ : channels_ * taps_;
    channel_weights_ = is_transposed ? filters_ * taps_ : taps_;
  }

  void operator()(RunContext& run) const {
    const int64_t plane = grids_ * grid_cells_;
    const float* cells = reads_in_place_ ? run.floats(0) : fill_grids(run);
    const int64_t tiles = ceil_div(filters_, ShiftedSums::kMostFilters);
    const int64_t chunks = ceil_div(grid_cells_, kChunk);
    const int64_t passes = std::ssize(passes_);
    const int64_t cost = std::min(kChunk, grid_cells_) * (2 * channels_ * ceil_div(taps_, passes) + 16) *
                         (filters_ / tiles + 1);
    run.pool().parallel_for(images_ * groups_ * chunks * tiles * passes, cost,
                            [&](int64_t begin, int64_t end, int /*thread*/) {
                              for (int64_t i = begin; i < end; ++i) {
                                const int64_t tile = i / passes % tiles;
                                const int64_t group = i / passes / tiles / chunks;
                                convolve(run, cells + group * channels_ * plane, group, passes_[i % passes],
                                         i / passes / tiles % chunks * kChunk, filters_ * tile / tiles,
                                         filters_ * (tile + 1) / tiles);
                              }
                            });
  }

 private:
  static constexpr int64_t kChunk = 8 * ShiftedSums::kPositionGroup;

  struct Pass {
    std::vector<ShiftedSums::Tap> taps;
    std::vector<int64_t> grids{0};
    /// By axis, the innermost first.
    SmallInts outputs;
    int64_t first_output = 0;
    int64_t last_cell = 0;
  };

  void add_outer_axis(const PlanarAxis& axis) {
    std::vector<Pass> passes;
    for (const AxisPass& outer : axis.passes) {
      for (const Pass& inner : passes_) {
        Pass pass{{},
                  {},
                  inner.outputs,
                  inner.first_output + outer.first_output * output_size_,
                  inner.last_cell + (outer.outputs - 1) * grid_cells_};
        pass.outputs.push_back(outer.outputs);
        for (const AxisPass::Tap& tap : outer.taps) {
          for (size_t i = 0; i < inner.taps.size(); ++i) {
            pass.taps.push_back(
                {inner.taps[i].shift + tap.shift * grid_cells_, inner.taps[i].weight + tap.number * taps_});
            pass.grids.push_back(inner.grids[i] + tap.grid * grids_);
          }
        }
        passes.push_back(std::move(pass));
      }
    }
    passes_ = std::move(passes);
    grids_ *= std::ssize(axis.grid.starts);
    grid_cells_ *= axis.grid.cells;
    taps_ *= axis.kernel;
    input_size_ *= axis.grid.input;
    output_size_ *= axis.output;
  }

  /// The cells of one grid that hold inputs, along one axis, and the distances along it.
  struct Filled {
    int64_t first;
    int64_t end;
    int64_t input_step;
    int64_t cell_step;
  };

  const float* fill_grids(RunContext& run) const {
    const int64_t planes = images_ * groups_ * channels_;
    const int64_t plane = grids_ * grid_cells_;
    const std::span<float> cells = run.scratch<float>(planes * plane + ShiftedSums::kPositionGroup);
    std::ranges::fill(cells.last(ShiftedSums::kPositionGroup), 0.0F);
    run.pool().parallel_for(
        planes * grids_, 16 * grid_cells_, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t i = begin; i < end; ++i)
            fill_grid(i % grids_, run.floats(0) + i / grids_ * input_size_, &cells[i * grid_cells_]);
        });
    return cells.data();
  }

  void fill_grid(int64_t number, const float* x, float* y) const {
    SmallVector<Filled, 3> filled(axes_.size());
    bool is_padded = false;
    for (int64_t a = std::ssize(axes_) - 1, inputs = 1, cells = 1; a >= 0; --a) {
      const GridAxis& axis = axes_[a].grid;
      const int64_t start = axis.starts[number % std::ssize(axis.starts)];
      const int64_t first = std::clamp<int64_t>(ceil_div(-start, axis.step), 0, axis.cells);
      filled[a] = {first, std::clamp(ceil_div(axis.input - start, axis.step), first, axis.cells),
                   axis.step * inputs, cells};
      if (filled[a].end == first) return std::fill(y, y + grid_cells_, 0.0F);
      is_padded = is_padded || filled[a].end - first < axis.cells;
      x += (start + first * axis.step) * inputs;
      number /= std::ssize(axis.starts);
      inputs *= axis.input;
      cells *= axis.cells;
    }
    if (is_padded) std::fill_n(y, grid_cells_, 0.0F);
    copy_cells(filled, x, y);
  }

  static void copy_cells(std::span<const Filled> axes, const float* x, float* y) {
    const Filled axis = axes.front();
    if (axes.size() > 1) {
      for (int64_t i = axis.first; i < axis.end; ++i)
        copy_cells(axes.subspan(1), x + (i - axis.first) * axis.input_step, y + i * axis.cell_step);
    } else if (axis.input_step == 1) {
      std::copy_n(x, axis.end - axis.first, y + axis.first);
    } else {
#pragma GCC unroll 4
      for (int64_t i = axis.first; i < axis.end; ++i) y[i] = x[(i - axis.first) * axis.input_step];
    }
  }

  /// `group` counts through all images.
  void convolve(RunContext& run, const float* x, int64_t group, const Pass& pass, int64_t first_cell,
                int64_t first_filter, int64_t filter_end) const {
    const int64_t count = std::min(kChunk, pass.last_cell + 1 - first_cell);
    if (count <= 0) return;
    // The input has no slack, so a last part starts early instead.
    const int64_t early = reads_in_place_ ? round_up(count, ShiftedSums::kPositionGroup) - count : 0;
    alignas(kAlignment) std::array<float, ShiftedSums::kMostFilters * kChunk> sums;
    const float* bias = run.floats(2);
    const int64_t filters = filter_end - first_filter;
    kernels::sum_shifted({.x = x + first_cell - early,
                          .channels = channels_,
                          .channel_stride = grids_ * grid_cells_,
                          .taps = pass.taps,
                          .weights = run.floats(1) + group % groups_ * filters_ * channels_ * taps_ +
                                     first_filter * filter_weights_,
                          .filters = filters,
                          .filter_weights = filter_weights_,
                          .channel_weights = channel_weights_,
                          .bias = bias ? bias + group % groups_ * filters_ + first_filter : nullptr,
                          .positions = early + count,
                          .y = sums.data(),
                          .y_stride = kChunk});
    float* y = run.output_floats(0) + (group * filters_ + first_filter) * output_size_ + pass.first_output;
    const int64_t width = axes_.back().grid.cells;
    const int64_t step = axes_.back().output_step;
    for (int64_t line = first_cell / width; line * width < first_cell + count; ++line) {
      const int64_t first = std::max<int64_t>(first_cell - line * width, 0);
      const int64_t length = std::min(pass.outputs[0], first_cell + count - line * width) - first;
      const int64_t start = line_start(pass, line);
      for (int64_t f = 0; f < filters && start >= 0 && length > 0; ++f) {
        const float* from = &sums[f * kChunk + early + line * width + first - first_cell];
        float* to = y + f * output_size_ + start + first * step;
        if (step == 1) std::copy_n(from, length, to);
        for (int64_t i = 0; step > 1 && i < length; ++i) to[i * step] = from[i];
      }
    }
  }

  /// Where a line of the grid lies among a pass's outputs, or -1 if it is none of them.
  int64_t line_start(const Pass& pass, int64_t line) const {
    int64_t start = 0;
    int64_t stride = axes_.back().output;
    for (size_t i = 1; i < axes_.size(); ++i) {
      const PlanarAxis& axis = axes_[axes_.size() - 1 - i];
      if (line % axis.grid.cells >= pass.outputs[i]) return -1;
      start += line % axis.grid.cells * axis.output_step * stride;
      line /= axis.grid.cells;
      stride *= axis.output;
    }
    return start;
  }

  std::vector<PlanarAxis> axes_;
  std::vector<Pass> passes_;
  int64_t images_;
  int64_t groups_;
  /// These two are of one group.
  int64_t channels_;
  int64_t filters_;
  /// These are of one channel.
  int64_t grids_ = 1;
  int64_t grid_cells_ = 1;
  int64_t taps_ = 1;
  int64_t input_size_ = 1;
  int64_t output_size_ = 1;
  int64_t filter_weights_ = 0;
  int64_t channel_weights_ = 0;
  bool reads_in_place_ = false;
};

}  // namespace

Task planar_conv_task(const InferContext& context, const WindowAxes& axes, int64_t groups,
                      bool is_transposed) {
  const Shape x = context.sizes(0);
  const Shape weights = context.sizes(1);
  if (context.type(0) != DataType::Float32 || element_count(x) == 0 ||
      kernels::is_long_sum(element_count(IntSpan(weights).subspan(2)))) {
    return {};
  }
  constexpr double kMostPhases = 4096;
  double phases = 1;
  for (const WindowAxis& axis : axes) phases *= is_transposed ? static_cast<double>(axis.stride) : 1;
  if (phases > kMostPhases) return {};

  std::vector<PlanarAxis> planar;
  double cells = work_of(x[0], x[1]);
  for (const WindowAxis& axis : axes) {
    const GridAxis& grid =
        planar.emplace_back(is_transposed ? transposed_axis(axis) : forward_axis(axis)).grid;
    cells *= work_of(grid.cells, grid.starts.size());
  }
  constexpr double kMostGrowth = 4;
  constexpr double kFewCells = 1 << 18;
  if (cells >
      kFewCells + kMostGrowth * (work_of(element_count(x)) + work_of(element_count(context.output_sizes(0)))))
    return {};
  return Task("planar", PlanarConv(context, std::move(planar), groups, is_transposed));
}

}  // namespace tercel
