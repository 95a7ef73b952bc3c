#include "ops/conv/winograd_conv.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "base/cache_size.h"
#include "kernels/gemm.h"

namespace tercel {
namespace {

/// Sums of whole numbers are exact the direct way, and quantised and hand-made filters rely on that.
bool holds_only_whole_numbers(const Tensor& weights) {
  const auto* bytes = static_cast<const std::byte*>(weights.data());
  for (int64_t i = 0; i < weights.size(); ++i) {
    float weight = 0;
    std::memcpy(&weight, bytes + i * sizeof(float), sizeof(float));
    if (weight != std::trunc(weight)) return false;
  }
  return true;
}

int64_t count_patches(const ImageWindow& window) {
  return window.images * ceil_div(window.vertical.output, kernels::kWinogradPatch) *
         ceil_div(window.horizontal.output, kernels::kWinogradPatch);
}

/// The memory of a run, and the two ways to share its work.
class WinogradRun {
 public:
  WinogradRun(const kernels::Winograd& problem, RunContext& context, int64_t patches, int64_t strips)
      : problem_(problem),
        context_(context),
        patches_(patches),
        strips_(strips),
        input_floats_(kernels::winograd_input_floats(problem.channels, ceil_div(patches, strips))),
        work_floats_(kernels::winograd_work_floats(ceil_div(patches, strips))),
        work_(context.scratch<float>(work_floats_ * context.pool().threads()).data()) {}

  bool by_strips() {
    float* inputs = context_.scratch<float>(input_floats_ * context_.pool().threads()).data();
    const int64_t cost = 2 * input_floats_ * problem_.filters;
    context_.pool().parallel_for(strips_, cost, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) {
        const kernels::WinogradStrip patches = strip(i, inputs + thread * input_floats_);
        kernels::transform_winograd_inputs(problem_, patches, 0, patches.patches);
        finish(patches, 0, problem_.filters, thread);
      }
    });
    return finite_;
  }

  bool by_filters() {
    constexpr int64_t kTransformCost = 128;
    float* inputs = context_.scratch<float>(input_floats_).data();
    const int64_t width = kernels::gemm_tile().columns;
    for (int64_t i = 0; i < strips_; ++i) {
      const kernels::WinogradStrip patches = strip(i, inputs);
      context_.pool().parallel_for(patches.patches, kTransformCost * problem_.channels,
                                   [&](int64_t begin, int64_t end, int /*thread*/) {
                                     kernels::transform_winograd_inputs(problem_, patches, begin, end);
                                   });
      context_.pool().parallel_for(ceil_div(problem_.filters, width), 2 * input_floats_ * width,
                                   [&](int64_t begin, int64_t end, int thread) {
                                     finish(patches, begin * width, std::min(end * width, problem_.filters),
                                            thread);
                                   });
    }
    return finite_;
  }

 private:
  kernels::WinogradStrip strip(int64_t i, float* inputs) const {
    const int64_t first = patches_ * i / strips_;
    return {first, patches_ * (i + 1) / strips_ - first, inputs};
  }

  void finish(const kernels::WinogradStrip& patches, int64_t begin, int64_t end, int thread) {
    if (!kernels::finish_winograd_strip(problem_, patches, begin, end, work_ + thread * work_floats_)) {
      finite_ = false;
    }
  }

  const kernels::Winograd& problem_;
  RunContext& context_;
  int64_t patches_;
  int64_t strips_;
  int64_t input_floats_;
  int64_t work_floats_;
  float* work_;
  std::atomic<bool> finite_ = true;
};

void activate_in_place(const kernels::Activation& activation, float* y, int64_t count, ThreadPool& pool) {
  constexpr int64_t kElementCost = 16;
  pool.parallel_for(count, kElementCost, [&](int64_t begin, int64_t end, int /*thread*/) {
    kernels::activate(activation, y + begin, y + begin, end - begin);
  });
}

}  // namespace

std::optional<WinogradConv> WinogradConv::for_weights(const Tensor& weights, const Window& window,
                                                      const float* packed) {
  constexpr int64_t kFewestChannels = 8;
  const auto suits = [&](size_t axis) {
    return weights.shape()[2 + axis] == 3 && window.stride(axis) == 1 && window.dilation(axis) == 1;
  };
  const int64_t channels = weights.shape()[1];
  if (weights.rank() != 4 || !suits(0) || !suits(1) || channels < kFewestChannels ||
      holds_only_whole_numbers(weights)) {
    return std::nullopt;
  }
  return WinogradConv(channels, weights.shape()[0], packed);
}

WinogradConv::WinogradConv(int64_t channels, int64_t filters, const float* packed)
    : channels_(channels), filters_(filters), packed_(packed) {
  const int64_t bytes = kernels::winograd_weight_floats(channels, filters) * int64_t{sizeof(float)};
  if (bytes > level2_cache_bytes() * 5 / 4) return;
  transformed_weights_ = LastingBuffer(bytes);
  kernels::transform_winograd_weights(problem(), transformed_weights_.as<float>());
}

kernels::Winograd WinogradConv::problem() const {
  return {.channels = channels_,
          .filters = filters_,
          .packed_weights = packed_,
          .transformed_weights = transformed_weights_.as<float>()};
}

/// A strip's inputs should stay in the cache, but each strip pays for reading or transforming all weights.
int64_t WinogradConv::strip_patches() const {
  const int64_t rows = kernels::gemm_tile().rows;
  const int64_t patch_bytes = kernels::winograd_input_floats(channels_, 1) * int64_t{sizeof(float)};
  const int64_t fewest = transformed_weights_.data() ? 2 : 9;
  return rows * std::max(fewest, level2_cache_bytes() / 4 / patch_bytes / rows);
}

bool WinogradConv::beats_direct(const ImageWindow& window) const {
  // Each cost is in vector multiply-adds. Those of the transforms are measured, and are mostly stores.
  constexpr double kPatchTransform = 300;
  constexpr double kWeightTransform = 150;
  const kernels::GemmTile tile = kernels::gemm_tile();
  const auto vectors = [&](int64_t count) { return static_cast<double>(ceil_div(2 * count, tile.columns)); };
  const auto busy_rows = [&](int64_t rows) { return static_cast<double>(std::max(rows, tile.rows * 2 / 3)); };
  const int64_t patches = count_patches(window);
  const auto channels = static_cast<double>(channels_);
  const double weight_vectors = channels * vectors(round_up(filters_, tile.columns));
  const int64_t weight_passes = transformed_weights_.data() ? 0 : ceil_div(patches, strip_patches());
  const double cost =
      weight_vectors * (kernels::kWinogradPoints * busy_rows(patches) +
                        kWeightTransform * static_cast<double>(weight_passes)) +
      kPatchTransform * static_cast<double>(patches) * (vectors(channels_) + vectors(filters_));
  return cost < 0.9 * 9 * channels * vectors(filters_) * busy_rows(window.output_pixels());
}

bool WinogradConv::run(RunContext& context, const ImageWindow& window,
                       const kernels::Epilogue& epilogue) const {
  kernels::Winograd whole = problem();
  whole.vertical = window.vertical;
  whole.horizontal = window.horizontal;
  whole.x = context.floats(0);
  whole.y = context.output_floats(0);
  whole.epilogue = epilogue;

  const int64_t threads = context.pool().threads();
  const int64_t patches = count_patches(window);
  const int64_t strips = ceil_div(patches, strip_patches());
  const int64_t shortest = transformed_weights_.data() ? kernels::gemm_tile().rows : strip_patches() * 2 / 3;
  const bool finite = patches >= threads * shortest
                          ? WinogradRun(whole, context, patches, round_up(strips, threads)).by_strips()
                          : WinogradRun(whole, context, patches, strips).by_filters();
  if (finite && !epilogue.activation.fits_in_registers()) {
    activate_in_place(epilogue.activation, whole.y, window.output_pixels() * filters_, context.pool());
  }
  return finite;
}

}  // namespace tercel
