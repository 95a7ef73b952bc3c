// RoiAlign and MaxRoiPool, which pool regions of an image to one size.

#include <algorithm>
#include <cmath>

#include "base/work.h"
#include "kernels/pool.h"
#include "kernels/transpose.h"
#include "ops/registry.h"
#include "ops/vision/interpolation.h"

namespace tercel {
namespace {

/// Input 0 is the images, and input 1 has a row for each region.
class RegionPool : public Operator {
 public:
  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_same_type(0, 1);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_rank(0, 4);
    context.require_rank(1, 2);
    const Dim& regions = context.shape(1)[0];
    context.require_shape(1, {regions, columns_}, "'rois'");
    context.require_shape(2, {regions}, "'batch_indices'");
    context.set_shape(0, {regions, context.shape(0)[1], bins_[0], bins_[1]});
  }

 protected:
  RegionPool(const NodeContext& node, std::vector<int64_t> bins, int64_t columns)
      : bins_(std::move(bins)), scale_(node.get_float("spatial_scale", 1.0F)), columns_(columns) {
    require(bins_.size() == 2 && bins_[0] > 0 && bins_[1] > 0,
            "the pooled size must be a height and a width of at least 1");
  }

  int64_t height() const { return bins_[0]; }
  int64_t width() const { return bins_[1]; }

  /// The scaled x1, y1, x2 and y2 of each region. Their bound limits the samples that a region takes.
  std::span<const double> read_corners(RunContext& context) const {
    constexpr double kFarthest = 1 << 22;
    const std::span<const double> rows = context.read<double>(1);
    const bool in_float = context.input(1).type() != DataType::Float64;
    const std::span<double> corners = context.scratch<double>(context.input(1).shape()[0] * 4);
    for (int64_t i = 0; i < std::ssize(corners); ++i) {
      const double corner = rows[(i / 4 + 1) * columns_ - 4 + i % 4] * scale_;
      require(std::abs(corner) <= kFarthest, "region {} has a corner at {}, but must lie within {} pixels",
              i / 4, corner, kFarthest);
      corners[i] = in_float ? static_cast<float>(corner) : corner;
    }
    return corners;
  }

  static void check_image_index(double index, int64_t region, int64_t images) {
    require(index >= 0 && index < static_cast<double>(images),
            "region {} is in image {}, but the batch has {}", region, index, images);
  }

 private:
  std::vector<int64_t> bins_;
  double scale_;
  int64_t columns_;
};

/// A point between two pixels of one axis.
struct RegionSample {
  int64_t low;
  int64_t high;
  double fraction;
};

/// The samples of a region along one axis. Those outside the image, which count as zeros, are not listed.
struct RegionAxis {
  std::span<RegionSample> samples;
  /// Where in `samples` each bin starts, and where the last one ends.
  std::span<int64_t> starts;
  int64_t per_bin = 0;

  std::span<const RegionSample> bin(int64_t i) const {
    return samples.subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

class RoiAlign final : public RegionPool {
 public:
  explicit RoiAlign(const NodeContext& node)
      : RegionPool(node, {node.get_int("output_height", 1), node.get_int("output_width", 1)}, 4),
        mode_(node.get_choice<Mode>("mode", {"avg", "max"})),
        half_pixel_(node.opset() >= 16 && node.get_choice<int>("coordinate_transformation_mode",
                                                               {"half_pixel", "output_half_pixel"}) == 0),
        ratio_(std::max<int64_t>(node.get_int("sampling_ratio", 0), 0)) {
    if (ratio_ > kMostSamples)
      unsupported("'sampling_ratio' is {}, but can be at most {}", ratio_, kMostSamples);
    node.require_integer(2);
  }

  void run(RunContext& context) const override {
    const Shape& shape = context.input(0).shape();
    const double* x = context.read<double>(0).data();
    const std::span<const double> corners = read_corners(context);
    const IntSpan images = context.read<int64_t>(2);
    double* y = context.write<double>(0).data();
    RegionAxis rows = make_axis(context, height(), shape[2]);
    RegionAxis columns = make_axis(context, width(), shape[3]);
    for (int64_t r = 0; r < std::ssize(images); ++r) {
      check_image_index(static_cast<double>(images[r]), r, shape[0]);
      place_samples(columns, corners[4 * r], corners[4 * r + 2], shape[3]);
      place_samples(rows, corners[4 * r + 1], corners[4 * r + 3], shape[2]);
      const double channel_work = work_of(8, rows.starts.back(), columns.starts.back());
      const bool is_watched = is_long_work(channel_work);
      const auto pool_channels = [&](int64_t begin, int64_t end, int) {
        double* to = y + (r * shape[1] + begin) * height() * width();
        for (int64_t c = begin; c < end; ++c) {
          const double* channel = x + (images[r] * shape[1] + c) * shape[2] * shape[3];
          for (int64_t i = 0; i < height(); ++i) {
            for (int64_t j = 0; j < width(); ++j) {
              if (is_watched) context.count_work(work_of(8, rows.bin(i).size(), columns.bin(j).size()));
              *to++ = pool(channel, shape[3], rows.bin(i), columns.bin(j), rows.per_bin * columns.per_bin);
            }
          }
        }
      };
      context.count_work(channel_work * work_of(shape[1]) +
                         work_of(height() + width(), std::max(rows.per_bin, columns.per_bin)));
      if (is_watched) {
        pool_channels(0, shape[1], 0);
      } else {
        context.pool().parallel_for(shape[1], 8 * static_cast<int64_t>(channel_work), pool_channels);
      }
    }
  }

 private:
  enum class Mode { Average, Max };
  static constexpr int64_t kMostSamples = 1024;

  RegionAxis make_axis(RunContext& context, int64_t bins, int64_t size) const {
    // Without a ratio, a bin has one sample, or else they are more than half a pixel apart.
    const int64_t most = ratio_ > 0 ? checked_mul(bins, ratio_) : std::max(bins, checked_mul(size + 4, 2));
    return {context.scratch<RegionSample>(most), context.scratch<int64_t>(bins + 1)};
  }

  void place_samples(RegionAxis& axis, double from, double to, int64_t size) const {
    const int64_t bins = std::ssize(axis.starts) - 1;
    const double start = half_pixel_ ? from - 0.5 : from;
    const double bin = (half_pixel_ ? to - from : std::max(to - from, 1.0)) / static_cast<double>(bins);
    // As a float, a bin that was meant to be whole is.
    const auto adaptive = static_cast<int64_t>(std::ceil(static_cast<float>(bin)));
    axis.per_bin = ratio_ > 0 ? ratio_ : std::max<int64_t>(adaptive, 0);
    int64_t count = axis.starts[0] = 0;
    for (int64_t b = 0; b < bins; ++b) {
      for (int64_t k = 0; k < axis.per_bin && size > 0; ++k) {
        const double within = (static_cast<double>(k) + 0.5) / static_cast<double>(axis.per_bin);
        const double position = start + (static_cast<double>(b) + within) * bin;
        if (position < -1 || position > static_cast<double>(size)) continue;
        const double inside = std::clamp(position, 0.0, static_cast<double>(size - 1));
        const auto low = static_cast<int64_t>(inside);
        axis.samples[count++] = {low, std::min(low + 1, size - 1), inside - static_cast<double>(low)};
      }
      axis.starts[b + 1] = count;
    }
  }

  /// The maximum is over the four weighted pixels of each sample, not over their sum, as ONNX's tests demand.
  double pool(const double* channel, int64_t stride, std::span<const RegionSample> rows,
              std::span<const RegionSample> columns, int64_t samples) const {
    if (samples == 0) return 0;
    double sum = 0;
    double most = std::ssize(rows) * std::ssize(columns) < samples ? 0 : -HUGE_VAL;
    for (const RegionSample& row : rows) {
      const double* above = channel + row.low * stride;
      const double* below = channel + row.high * stride;
      for (const RegionSample& column : columns) {
        const double a = above[column.low] * (1 - row.fraction) * (1 - column.fraction);
        const double b = above[column.high] * (1 - row.fraction) * column.fraction;
        const double c = below[column.low] * row.fraction * (1 - column.fraction);
        const double d = below[column.high] * row.fraction * column.fraction;
        sum += a + b + c + d;
        if (mode_ == Mode::Max) most = std::max({most, a, b, c, d});
      }
    }
    return mode_ == Mode::Max && !std::isnan(sum) ? most : sum / static_cast<double>(samples);
  }

  Mode mode_;
  bool half_pixel_;
  int64_t ratio_;
};

class MaxRoiPool final : public RegionPool {
 public:
  explicit MaxRoiPool(const NodeContext& node) : RegionPool(node, node.get_ints("pooled_shape"), 5) {}

  void run(RunContext& context) const override {
    const Shape& shape = context.input(0).shape();
    const double* x = context.read<double>(0).data();
    const std::span<const double> regions = context.read<double>(1);
    const std::span<const double> corners = read_corners(context);
    double* y = context.write<double>(0).data();
    const std::span<Bin> rows = context.scratch<Bin>(height());
    const std::span<Bin> columns = context.scratch<Bin>(width());
    for (int64_t r = 0; r < context.input(1).shape()[0]; ++r) {
      check_image_index(regions[5 * r], r, shape[0]);
      place_bins(columns, corners[4 * r], corners[4 * r + 2], shape[3]);
      place_bins(rows, corners[4 * r + 1], corners[4 * r + 3], shape[2]);
      for (int64_t c = 0; c < shape[1]; ++c) {
        const double* channel =
            x + (static_cast<int64_t>(regions[5 * r]) * shape[1] + c) * shape[2] * shape[3];
        for (const Bin& row : rows) {
          for (const Bin& column : columns) *y++ = largest(context, channel, shape[3], row, column);
        }
      }
    }
  }

  Task prepare(const InferContext& context) const override {
    if (context.type(0) != DataType::Float32 || element_count(context.sizes(0)) == 0) return {};
    return [this](RunContext& run) { pool_floats(run); };
  }

 private:
  struct Bin {
    int64_t begin;
    int64_t end;
  };

  void pool_floats(RunContext& run) const {
    const Shape& shape = run.input(0).shape();
    const int64_t channels = shape[1];
    const int64_t line = shape[3] * channels;
    const float* x = channels_last_copy(run);
    const std::span<const double> regions = run.read<double>(1);
    const std::span<const double> corners = read_corners(run);
    const std::span<Bin> rows = run.scratch<Bin>(height());
    const std::span<Bin> columns = run.scratch<Bin>(width());
    const std::span<float> pooled = run.scratch<float>(height() * width() * channels);
    for (int64_t r = 0; r < run.input(1).shape()[0]; ++r) {
      check_image_index(regions[5 * r], r, shape[0]);
      place_bins(columns, corners[4 * r], corners[4 * r + 2], shape[3]);
      place_bins(rows, corners[4 * r + 1], corners[4 * r + 3], shape[2]);
      float* y = pooled.data();
      for (const Bin& row : rows) {
        for (const Bin& column : columns) {
          const kernels::PoolSpan down{row.begin * line, row.end - row.begin};
          const kernels::PoolSpan across{column.begin * channels, column.end - column.begin};
          run.count_work(work_of(down.taps, across.taps, channels));
          if (down.taps <= 0 || across.taps <= 0)
            std::fill_n(y, channels, 0.0F);
          else
            kernels::pool_row(kernels::Pooling::Max, {channels, line, channels, {&across, 1}}, down,
                              x + static_cast<int64_t>(regions[5 * r]) * shape[2] * line, y);
          y += channels;
        }
      }
      kernels::transpose(pooled.data(), channels, run.output_floats(0) + r * std::ssize(pooled),
                         height() * width(), height() * width(), channels);
    }
  }

  /// In float, as the frameworks that train these models compute it.
  static void place_bins(std::span<Bin> bins, double from, double to, int64_t size) {
    const int64_t first = std::llround(from);
    const int64_t extent = std::max<int64_t>(std::llround(to) - first + 1, 1);
    const float step = static_cast<float>(extent) / static_cast<float>(bins.size());
    const auto pixel = [&](float edge) { return std::clamp<int64_t>(first + std::llround(edge), 0, size); };
    for (size_t i = 0; i < bins.size(); ++i) {
      bins[i] = {pixel(std::floor(static_cast<float>(i) * step)),
                 pixel(std::ceil(static_cast<float>(i + 1) * step))};
    }
  }

  static double largest(const RunContext& context, const double* channel, int64_t stride, Bin row,
                        Bin column) {
    if (row.begin >= row.end || column.begin >= column.end) return 0;
    context.count_work(work_of(4, row.end - row.begin, column.end - column.begin));
    double most = -HUGE_VAL;
    for (int64_t i = row.begin; i < row.end; ++i) {
      for (int64_t j = column.begin; j < column.end; ++j) {
        const double value = channel[i * stride + j];
        if (value > most || std::isnan(value)) most = value;
      }
    }
    return most;
  }
};

}  // namespace

void register_roi_pool(OpRegistry& registry) {
  registry.add<RoiAlign>("RoiAlign", {.since = 10, .inputs = {3}});
  registry.add<MaxRoiPool>("MaxRoiPool", {.inputs = {2}});
}

}  // namespace tercel
