#include "steps/conv/winograd_conv.h"

#include <algorithm>
#include <atomic>

#include "base/cache_size.h"
#include "kernels/int8/winograd.h"
#include "kernels/long_sum.h"
#include "ops/common/packed_matrix.h"

namespace tercel {
namespace {

int64_t count_patches(const ImageWindow& window) {
  return window.images * ceil_div(window.vertical.output, kernels::kWinogradPatch) *
         ceil_div(window.horizontal.output, kernels::kWinogradPatch);
}

/// The memory of a run, and the two ways to share its work.
class WinogradRun {
 public:
  WinogradRun(const kernels::WinogradKernel& kernel, const kernels::Winograd& problem,
              const WinogradGuard::Check* check, RunContext& context, int64_t patches, int64_t strips)
      : kernel_(kernel),
        problem_(problem),
        check_(check),
        context_(context),
        patches_(patches),
        strips_(strips),
        input_floats_(kernel.input_words(problem.channels, ceil_div(patches, strips))),
        work_floats_(kernel.work_words(ceil_div(patches, strips))),
        work_(context.scratch<float>(work_floats_ * context.pool().threads()).data()) {}

  bool by_strips() {
    float* inputs = context_.scratch<float>(input_floats_ * context_.pool().threads()).data();
    const int64_t cost = 2 * input_floats_ * problem_.filters;
    context_.pool().parallel_for(strips_, cost, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) {
        const kernels::WinogradStrip patches = strip(i, inputs + thread * input_floats_);
        if (check_) check_->measure(i, i + 1, strips_);
        kernel_.transform_inputs(problem_, patches, 0, patches.patches);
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
                                     if (check_)
                                       check_->measure(patches.first + begin, patches.first + end, patches_);
                                     kernel_.transform_inputs(problem_, patches, begin, end);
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
    if (!kernel_.finish_strip(problem_, patches, begin, end, work_ + thread * work_floats_)) {
      finite_ = false;
    }
  }

  const kernels::WinogradKernel& kernel_;
  const kernels::Winograd& problem_;
  const WinogradGuard::Check* check_;
  RunContext& context_;
  int64_t patches_;
  int64_t strips_;
  int64_t input_floats_;
  int64_t work_floats_;
  float* work_;
  std::atomic<bool> finite_ = true;
};

/// Computes chosen pixels the direct way, a batch of windows at a time.
class DirectPixels {
 public:
  /// It takes its memory whether or not a run turns out to need it, so that no later one has to allocate.
  DirectPixels(const kernels::Winograd& problem, RunContext& context)
      : problem_(problem),
        pool_(context.pool()),
        depth_(9 * problem.channels),
        batch_(round_up(ceil_div(kBatchFloats, depth_ + problem.filters), kernels::gemm_tile().rows)),
        windows_(context.scratch<float>(batch_ * depth_).data()),
        sums_(context.scratch<float>(batch_ * problem.filters).data()) {}

  void compute(int64_t count, FunctionRef<int64_t(int64_t)> pixel_at) const {
    const int64_t filters = problem_.filters;
    const float* residual = problem_.epilogue.residual;
    kernels::Epilogue epilogue = problem_.epilogue;
    if (residual) epilogue.residual = sums_;
    for (int64_t first = 0; first < count; first += batch_) {
      pool_.check_watches();
      const int64_t rows = std::min(batch_, count - first);
      for (int64_t i = 0; i < rows; ++i) {
        gather_window(pixel_at(first + i), windows_ + i * depth_);
        if (residual) std::copy_n(residual + pixel_at(first + i) * filters, filters, sums_ + i * filters);
      }
      parallel_gemm({{windows_, rows, depth_, depth_},
                     problem_.packed_weights,
                     filters,
                     sums_,
                     filters,
                     epilogue,
                     0,
                     problem_.format,
                     problem_.column_scales},
                    pool_);
      for (int64_t i = 0; i < rows; ++i)
        std::copy_n(sums_ + i * filters, filters,
                    static_cast<float*>(problem_.y) + pixel_at(first + i) * filters);
    }
  }

 private:
  static constexpr int64_t kBatchFloats = 64 << 10;

  void gather_window(int64_t pixel, float* to) const {
    const WindowAxis& vertical = problem_.vertical;
    const WindowAxis& horizontal = problem_.horizontal;
    const int64_t channels = problem_.channels;
    const int64_t line = pixel / horizontal.output;
    const float* image = static_cast<const float*>(problem_.x) +
                         line / vertical.output * vertical.input * horizontal.input * channels;
    for (int64_t tap = 0; tap < 9; ++tap, to += channels) {
      const int64_t y = vertical.position(line % vertical.output, tap / 3);
      const int64_t x = horizontal.position(pixel % horizontal.output, tap % 3);
      if (y >= 0 && y < vertical.input && x >= 0 && x < horizontal.input) {
        std::copy_n(image + (y * horizontal.input + x) * channels, channels, to);
      } else {
        std::fill_n(to, channels, 0.0F);
      }
    }
  }

  const kernels::Winograd& problem_;
  WatchedPool& pool_;
  int64_t depth_;
  int64_t batch_;
  float* windows_;
  float* sums_;
};

void finish_all(const kernels::Epilogue& epilogue, void* y, int64_t count, WatchedPool& pool) {
  if (!epilogue.needs_pass()) return;
  pool.parallel_for(count, 4 * epilogue.result_bytes(), [&](int64_t begin, int64_t end, int /*thread*/) {
    kernels::finish_pass(epilogue, y, begin, end - begin);
  });
}

}  // namespace

bool WinogradConv::suits(const Tensor& weights, const Window& window) {
  constexpr int64_t kFewestChannels = 8;
  const auto suits_axis = [&](size_t axis) {
    return weights.shape()[2 + axis] == 3 && window.stride(axis) == 1 && window.dilation(axis) == 1 &&
           std::max(window.pad_begin(axis), window.pad_end(axis)) < 3;
  };
  const int64_t channels = weights.shape()[1];
  return weights.rank() == 4 && suits_axis(0) && suits_axis(1) && channels >= kFewestChannels &&
         !kernels::is_long_sum(channels);
}

std::optional<WinogradConv> WinogradConv::for_weights(const PackedMatrix& packed) {
  const int64_t channels = packed.depth() / 9;
  const kernels::Gemm product = packed.product(nullptr, 0, nullptr);
  const kernels::Winograd problem{.channels = channels,
                                  .filters = packed.columns(),
                                  .packed_weights = product.packed_b,
                                  .format = product.format,
                                  .column_scales = product.column_scales};
  if (packed.format() == kernels::WeightFormat::Int8) {
    const kernels::WinogradKernel* exact = kernels::exact_winograd_kernel(problem);
    return exact ? std::optional(WinogradConv(*exact, problem, std::nullopt)) : std::nullopt;
  }
  std::optional<WinogradGuard> guard = WinogradGuard::for_weights(packed, channels);
  if (!guard) return std::nullopt;
  return WinogradConv(kernels::float_winograd_kernel(), problem, std::move(guard));
}

WinogradConv::WinogradConv(const kernels::WinogradKernel& kernel, const kernels::Winograd& weights,
                           std::optional<WinogradGuard> guard)
    : kernel_(&kernel), weights_(weights), guard_(std::move(guard)) {
  const int64_t bytes = kernel.weight_words(weights.channels, weights.filters) * int64_t{sizeof(float)};
  // Transformed bytes are eight times their size, and are quicker made again than fetched from afar.
  if (bytes > level2_cache_bytes() * (guard_ ? 5 : 2) / 4) return;
  transformed_weights_ = LastingBuffer(bytes);
  kernel.transform_weights(weights, transformed_weights_.as<float>());
  weights_.transformed_weights = transformed_weights_.as<float>();
}

/// A strip's inputs should stay in the cache, but each strip pays for reading or transforming all weights.
int64_t WinogradConv::strip_patches() const {
  const int64_t rows = kernels::gemm_tile().rows;
  const int64_t patch_bytes = kernel_->input_words(weights_.channels, 1) * int64_t{sizeof(float)};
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
  const int64_t words = weights_.channels / kernel_->word_channels;
  const double weight_vectors = static_cast<double>(words) * vectors(weights_.filters);
  const int64_t weight_passes = transformed_weights_.data() ? 0 : ceil_div(patches, strip_patches());
  const double cost =
      weight_vectors * (kernels::kWinogradPoints * busy_rows(patches) +
                        kWeightTransform * static_cast<double>(weight_passes)) +
      kPatchTransform * static_cast<double>(patches) * (vectors(words) + vectors(weights_.filters));
  return cost < 0.9 * 9 * kernel_->direct_cost * weight_vectors * busy_rows(window.output_pixels());
}

void WinogradConv::run(RunContext& context, const ImageWindow& window,
                       const kernels::Epilogue& epilogue) const {
  kernels::Winograd whole = weights_;
  whole.vertical = window.vertical;
  whole.horizontal = window.horizontal;
  whole.x = context.input(0).data();
  whole.y = context.output(0).mutable_data();
  whole.epilogue = epilogue;
  const int64_t pixels = window.output_pixels();
  if (!guard_) {
    run_patches(context, whole, nullptr, count_patches(window));
    return finish_all(epilogue, whole.y, pixels * whole.filters, context.pool());
  }

  const WinogradGuard::Check check(*guard_, context, window);
  const DirectPixels direct(whole, context);
  if (!run_patches(context, whole, &check, count_patches(window)))
    return direct.compute(pixels, [](int64_t i) { return i; });
  finish_all(epilogue, whole.y, pixels * whole.filters, context.pool());
  const IntSpan unsafe = check.unsafe_pixels();
  direct.compute(std::ssize(unsafe), [&](int64_t i) { return unsafe[i]; });
}

bool WinogradConv::run_patches(RunContext& context, const kernels::Winograd& whole,
                               const WinogradGuard::Check* check, int64_t patches) const {
  const int64_t threads = context.pool().threads();
  const int64_t strips = ceil_div(patches, strip_patches());
  const int64_t shortest = transformed_weights_.data() ? kernels::gemm_tile().rows : strip_patches() * 2 / 3;
  return patches >= threads * shortest
             ? WinogradRun(*kernel_, whole, check, context, patches, round_up(strips, threads)).by_strips()
             : WinogradRun(*kernel_, whole, check, context, patches, strips).by_filters();
}

}  // namespace tercel
