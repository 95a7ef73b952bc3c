#include "steps/conv/signal_winograd.h"

#include <algorithm>

#include "base/work.h"
#include "kernels/signal_winograd.h"

namespace tercel {

using kernels::kSignalTile;

/// A dilated convolution is an undilated one of each of `dilation` interleaved sequences. A block is some
/// tiles of one sequence.
class SignalWinograd::Run {
 public:
  Run(const SignalWinograd& owner, const WindowAxis& axis, const kernels::Epilogue& epilogue,
      RunContext& context)
      : owner_(owner),
        axis_(axis),
        epilogue_(epilogue),
        context_(context),
        transforms_(kernels::signal_transforms(owner.segment_taps_)),
        channels_(owner.channels_),
        filters_(owner.packed_->columns()),
        point_weights_(round_up(filters_, kernels::gemm_tile().columns) * owner.segments_ * channels_),
        weights_(context.scratch<float>(owner.points_ * point_weights_).data()) {}

  void run(int64_t images) {
    WatchedPool& pool = context_.pool();
    transform_weights();
    const int64_t sequences = images * axis_.dilation;
    const int64_t tiles = ceil_div(axis_.output, kSignalTile * axis_.dilation);
    int64_t blocks = ceil_div(tiles, kMostTiles);
    if (sequences == 1) blocks = std::min(round_up(blocks, pool.threads()), tiles);
    const int64_t most = ceil_div(tiles, blocks);
    const int64_t room = round_up(owner_.points_ * (input_floats(most) + sum_floats(most)) + reach(most), 16);
    float* rooms = context_.scratch<float>(room * pool.threads()).data();
    pool.parallel_for(sequences * blocks, 2 * most * owner_.points_ * point_weights_,
                      [&](int64_t begin, int64_t end, int thread) {
                        for (int64_t i = begin; i < end; ++i) {
                          // The sequences of an image take turns, since they share cache lines and pages.
                          const int64_t block = i / axis_.dilation % blocks;
                          const int64_t first_tile = tiles * block / blocks;
                          run_block({i / axis_.dilation / blocks,
                                     first_tile * kSignalTile * axis_.dilation + i % axis_.dilation,
                                     tiles * (block + 1) / blocks - first_tile},
                                    rooms + thread * room);
                        }
                      });
  }

 private:
  static constexpr int64_t kMostTiles = 48;
  static constexpr int64_t kMostPoints = 8;

  struct Block {
    int64_t image;
    int64_t first_output;
    int64_t tiles;
  };

  /// Of one point. A cache line more keeps the points out of each other's sets.
  int64_t input_floats(int64_t tiles) const { return (tiles + owner_.segments_ - 1) * channels_ + 16; }
  int64_t sum_floats(int64_t tiles) const { return tiles * filters_ + 16; }
  /// The inputs that so many tiles read.
  int64_t reach(int64_t tiles) const { return (tiles + owner_.segments_ - 2) * kSignalTile + owner_.points_; }

  /// Null for padding.
  const float* input(const Block& block, int64_t i) const {
    const int64_t position = axis_.position(block.first_output, i);
    return position < 0 || position >= axis_.input
               ? nullptr
               : context_.floats(0) + (block.image * axis_.input + position) * channels_;
  }

  /// In each run, as the result is twice the size of the weights.
  void transform_weights() const {
    const int64_t width = kernels::gemm_tile().columns;
    const int64_t run = channels_ * width;
    context_.pool().parallel_for(
        point_weights_ / run, 16 * owner_.points_ * run, [&](int64_t begin, int64_t end, int /*thread*/) {
          for (int64_t i = begin; i < end; ++i) {
            std::array<const float*, kMostPoints> taps{};
            const int64_t first = i % owner_.segments_ * owner_.segment_taps_;
            for (int64_t k = 0; k < std::min(owner_.segment_taps_, owner_.taps_ - first); ++k)
              taps[k] = owner_.packed_->data() + (i / owner_.segments_ * owner_.taps_ + first + k) * run;
            transforms_.weights(taps.data(), run, weights_ + i * run, point_weights_);
          }
        });
  }

  void run_block(const Block& block, float* room) const {
    const int64_t inputs_apart = input_floats(block.tiles);
    const int64_t sums_apart = sum_floats(block.tiles);
    float* sums = room + owner_.points_ * inputs_apart;
    float* magnitudes = sums + owner_.points_ * sums_apart;
    for (int64_t tile = 0, measured = 0; tile < block.tiles + owner_.segments_ - 1; ++tile) {
      std::array<const float*, kMostPoints> pixels{};
      for (int64_t k = 0; k < owner_.points_; ++k) pixels[k] = input(block, tile * kSignalTile + k);
      transforms_.inputs(pixels.data(), channels_, room + tile * channels_, inputs_apart);
      for (; measured < tile * kSignalTile + owner_.points_; ++measured)
        magnitudes[measured] = owner_.guard_.magnitude(pixels[measured - tile * kSignalTile]);
    }
    // A tile's next segment reads the next tile's points.
    for (int64_t p = 0; p < owner_.points_; ++p) {
      kernels::gemm({{room + p * inputs_apart, block.tiles, owner_.segments_ * channels_, channels_},
                     weights_ + p * point_weights_,
                     filters_,
                     sums + p * sums_apart,
                     filters_},
                    0, block.tiles, 0, filters_);
    }
    const int64_t step = axis_.dilation * filters_;
    const int64_t outputs =
        std::min(block.tiles * kSignalTile, ceil_div(axis_.output - block.first_output, axis_.dilation));
    const int64_t start = (block.image * axis_.output + block.first_output) * filters_;
    float* y = context_.output_floats(0) + start;
    for (int64_t first = 0; first < outputs; first += kSignalTile) {
      const int64_t count = std::min(kSignalTile, outputs - first);
      const float* residual = epilogue_.residual ? epilogue_.residual + start + first * step : nullptr;
      if (WinogradGuard::are_even(std::span(magnitudes + first, reach(1))) &&
          transforms_.outputs(sums + first / kSignalTile * filters_, sums_apart, filters_, epilogue_.bias,
                              residual, y + first * step, step, count)) {
        continue;
      }
      // The points of the inputs are done with, so their room serves.
      for (int64_t i = 0; i < count + owner_.taps_ - 1; ++i) {
        const float* pixel = input(block, first + i);
        if (pixel)
          std::copy_n(pixel, channels_, room + i * channels_);
        else
          std::fill_n(room + i * channels_, channels_, 0.0F);
      }
      kernels::gemm({{room, count, owner_.taps_ * channels_, channels_},
                     owner_.packed_->data(),
                     filters_,
                     y + first * step,
                     step,
                     {epilogue_.bias, residual}},
                    0, count, 0, filters_);
    }
    const int64_t together = axis_.dilation == 1 ? outputs : 1;
    for (int64_t i = 0; i < outputs && epilogue_.activation != kernels::Activation(); i += together)
      kernels::activate(epilogue_.activation, y + i * step, y + i * step, together * filters_);
  }

  const SignalWinograd& owner_;
  const WindowAxis& axis_;
  const kernels::Epilogue& epilogue_;
  RunContext& context_;
  const kernels::SignalTransforms& transforms_;
  int64_t channels_;
  int64_t filters_;
  /// For each point, a packed matrix of so many floats.
  int64_t point_weights_;
  float* weights_;
};

std::optional<SignalWinograd> SignalWinograd::for_weights(const PackedMatrix& packed, IntSpan shape) {
  constexpr int64_t kFewestChannels = 48;
  constexpr int64_t kMostTaps = 64;
  const int64_t taps = element_count(shape.subspan(2));
  if (packed.format() != kernels::WeightFormat::Float32 || taps < 3 || taps > kMostTaps ||
      std::ranges::max(shape.subspan(2)) != taps || std::min(shape[0], shape[1]) < kFewestChannels) {
    return std::nullopt;
  }
  std::optional<WinogradGuard> guard = WinogradGuard::for_weights(packed, shape[1]);
  return guard ? std::optional(SignalWinograd(packed, taps, std::move(*guard))) : std::nullopt;
}

SignalWinograd::SignalWinograd(const PackedMatrix& packed, int64_t taps, WinogradGuard guard)
    : packed_(&packed),
      guard_(std::move(guard)),
      taps_(taps),
      channels_(packed.depth() / taps),
      segment_taps_(taps <= 5 ? taps : kSignalTile),
      segments_(ceil_div(taps, segment_taps_)),
      points_(segment_taps_ + kSignalTile - 1) {}

bool SignalWinograd::beats_direct(int64_t images, const WindowAxis& axis) const {
  // For each pair of a channel and a filter, in multiply-adds of a GEMM.
  constexpr double kWeightTransform = 16;
  constexpr double kInputTransform = 180;
  constexpr double kOutputTransform = 110;
  constexpr int64_t kFewestTiles = 6;
  const int64_t tiles = ceil_div(axis.output, kSignalTile * axis.dilation);
  const double all_tiles = work_of(images, axis.dilation, tiles);
  const double cost =
      work_of(points_, segments_) * (all_tiles + kWeightTransform) +
      all_tiles * (kInputTransform / work_of(packed_->columns()) + kOutputTransform / work_of(channels_));
  return tiles >= kFewestTiles && cost < 0.9 * work_of(images, axis.output, taps_);
}

Task SignalWinograd::task(const ImageWindow& window,
                          std::function<kernels::Epilogue(const RunContext&)> epilogue) const {
  const bool is_vertical = window.vertical.kernel > 1;
  const WindowAxis& axis = is_vertical ? window.vertical : window.horizontal;
  const WindowAxis& other = is_vertical ? window.horizontal : window.vertical;
  // The lines of an image are so many more signals.
  const int64_t images = window.images * other.input;
  const bool is_signal =
      other.stride == 1 && other.output == other.input && (!is_vertical || other.input == 1);
  if (!is_signal || axis.stride != 1 || !beats_direct(images, axis)) return {};
  return Task("winograd", [this, images, axis, epilogue = std::move(epilogue)](RunContext& context) {
    Run(*this, axis, epilogue(context), context).run(images);
  });
}

}  // namespace tercel
