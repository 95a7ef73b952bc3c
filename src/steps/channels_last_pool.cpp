#include "steps/channels_last_pool.h"

#include "base/memory_charge.h"
#include "base/work.h"
#include "ops/common/lanes.h"
#include "ops/common/share_runs.h"

namespace tercel {
namespace {

class PoolStep : public StepOperator {
 public:
  PoolStep(PoolSpec spec, DataType type) : spec_(std::move(spec)), element_bytes_(bytes_for(type, 1)) {}

  void infer_shapes(InferContext& context) const override {
    context.set_shape(0, spec_.output_shape(context.shape(0)));
  }

 protected:
  const PoolSpec& spec() const { return spec_; }
  int64_t element_bytes() const { return element_bytes_; }
  std::string_view kernel_name() const { return element_bytes_ == 1 ? "int8 pool" : "pool"; }

  /// The offsets into `x` and `y` are in elements.
  void pool_row(const kernels::PoolRowLayout& layout, const kernels::PoolSpan& row, const void* x,
                int64_t image, void* y, int64_t at) const {
    if (element_bytes_ > 1)
      return kernels::pool_row(spec_.pooling, layout, row, static_cast<const float*>(x) + image,
                               static_cast<float*>(y) + at);
    kernels::pool_byte_row(spec_.byte_average ? &*spec_.byte_average : nullptr, layout, row,
                           static_cast<const uint8_t*>(x) + image, static_cast<uint8_t*>(y) + at);
  }

 private:
  PoolSpec spec_;
  int64_t element_bytes_;
};

class SlidingPoolStep final : public PoolStep {
 public:
  using PoolStep::PoolStep;

  Task prepare(const InferContext& context) const override { return task_for(context.sizes(0)); }

  std::optional<BandTask> prepare_bands(const InferContext& context) const override {
    // A band's window does not tell padding from the overhang of `ceil_mode`, which is never counted.
    if (spec().counts_padding) return std::nullopt;
    const Geometry pool = geometry_of(context.sizes(0));
    const auto compute = [this, pool](const RunContext& /*run*/, const Band& band) {
      for (int64_t i = 0; i < band.vertical.output; ++i)
        pool_row(pool.layout(), span_of(band.vertical, i, pool.input_line), band.x, 0, band.y,
                 i * pool.output_line);
    };
    return BandTask{.images = pool.images,
                    .vertical = pool.down,
                    .input_image = checked_mul(pool.down.input * pool.input_line, element_bytes()),
                    .input_line = checked_mul(pool.input_line, element_bytes()),
                    .output_line = checked_mul(pool.output_line, element_bytes()),
                    .line_cost = work_of(pool.across.output, pool.pixel_cost()),
                    .compute = compute};
  }

 private:
  /// A plan keeps one for each axis of each pool, and an axis can be very long.
  struct SpanTable {
    MemoryCharge charge;
    std::vector<kernels::PoolSpan> spans;
  };

  /// Distances are in elements.
  struct Geometry {
    int64_t images;
    WindowAxis down;
    WindowAxis across;
    int64_t channels;
    int64_t input_line;
    int64_t output_line;
    int64_t row_step;
    int64_t column_step;
    std::shared_ptr<const SpanTable> columns;

    kernels::PoolRowLayout layout() const { return {channels, row_step, column_step, columns->spans}; }
    int64_t most_taps() const {
      return std::min(down.kernel, down.input) * std::min(across.kernel, across.input);
    }
    /// Each tap waits for the one before it.
    int64_t pixel_cost() const { return checked_mul(checked_mul(most_taps() + 4, 4), busy_lanes(channels)); }
  };

  /// `stride` is the distance between the input's neighbours along the axis.
  kernels::PoolSpan span_of(const WindowAxis& axis, int64_t output, int64_t stride) const {
    const WindowTaps taps = taps_of(axis, output);
    const int64_t divisor = spec().counts_padding ? taps.padded_count : taps.count;
    return {taps.first * stride, taps.count, 1 / static_cast<float>(divisor), divisor};
  }

  std::shared_ptr<const SpanTable> spans_along(const WindowAxis& axis, int64_t stride) const {
    const auto table = std::make_shared<SpanTable>();
    table->charge =
        MemoryCharge(checked_mul(axis.output, sizeof(kernels::PoolSpan)), MemoryCharge::Term::Session);
    RunWatch::check_caller();
    table->spans.resize(axis.output);
    for (int64_t i = 0; i < axis.output; ++i) table->spans[i] = span_of(axis, i, stride);
    for (int64_t i = axis.output - 1; i > 0; --i) {
      kernels::PoolSpan& span = table->spans[i - 1];
      const kernels::PoolSpan& next = table->spans[i];
      if (next.offset == span.offset + stride && next.taps == span.taps && next.divisor == span.divisor)
        span.run += next.run;
    }
    return table;
  }

  Geometry geometry_of(IntSpan shape) const {
    const auto axes =
        spec().window->resolve(shape.subspan(1, shape.size() - 2), spec().window->kernel_shape());
    const WindowAxis down = axes.size() == 2 ? axes[0] : WindowAxis();
    const WindowAxis across = axes.back();
    const int64_t channels = shape.back();
    const int64_t input_line = checked_mul(across.input, channels);
    return {.images = shape[0],
            .down = down,
            .across = across,
            .channels = channels,
            .input_line = input_line,
            .output_line = checked_mul(across.output, channels),
            .row_step = checked_mul(down.dilation, input_line),
            .column_step = checked_mul(across.dilation, channels),
            .columns = spans_along(across, channels)};
  }

  /// In parts of rows, between which the run can be stopped.
  Task long_task(const Geometry& pool) const {
    return Task(kernel_name(), [this, pool](RunContext& run) {
      const int64_t height = pool.down.output;
      const void* x = run.input(0).data();
      void* y = run.output(0).mutable_data();
      const auto pool_columns = [&](int64_t row, int64_t first, int64_t count) {
        kernels::PoolRowLayout part = pool.layout();
        part.columns = part.columns.subspan(first, count);
        pool_row(part, span_of(pool.down, row % height, pool.input_line), x,
                 row / height * pool.down.input * pool.input_line, y,
                 row * pool.output_line + first * pool.channels);
      };
      share_runs(run.pool(), pool.images * height, pool.across.output, pool.pixel_cost(), pool_columns);
    });
  }

  Task task_for(IntSpan shape) const {
    const Geometry pool = geometry_of(shape);
    if (is_long_work(work_of(pool.images, pool.down.output, pool.across.output, pool.pixel_cost())))
      return long_task(pool);
    const int64_t row_cost = pool.output_line * (pool.most_taps() + 4) * element_bytes() / 4;
    return Task(kernel_name(),
                [this, pool, row_cost, rows = spans_along(pool.down, pool.input_line)](RunContext& run) {
                  const int64_t height = pool.down.output;
                  const void* x = run.input(0).data();
                  void* y = run.output(0).mutable_data();
                  run.pool().parallel_for(
                      pool.images * height, row_cost, [&](int64_t begin, int64_t end, int /*thread*/) {
                        for (int64_t i = begin; i < end; ++i) {
                          pool_row(pool.layout(), rows->spans[i % height], x,
                                   i / height * pool.down.input * pool.input_line, y, i * pool.output_line);
                        }
                      });
                });
  }
};

class GlobalPoolStep final : public PoolStep {
 public:
  using PoolStep::PoolStep;

  Task prepare(const InferContext& context) const override {
    const Shape x = context.sizes(0);
    if (element_bytes() > 1) return global_pool_task(spec().pooling, x, context.output_sizes(0));
    const int64_t pixels = element_count(IntSpan(x).subspan(1, x.size() - 2));
    return Task(kernel_name(), [this, images = x[0], pixels, channels = x.back()](RunContext& run) {
      const kernels::PoolSpan all{.taps = pixels, .divisor = pixels};
      void* y = run.output(0).mutable_data();
      run.pool().parallel_for(images, pixels * channels, [&](int64_t begin, int64_t end, int /*thread*/) {
        for (int64_t i = begin; i < end; ++i)
          pool_row({channels, 0, channels, {&all, 1}}, {}, run.input(0).data(), i * pixels * channels, y,
                   i * channels);
      });
    });
  }
};

}  // namespace

std::optional<PoolSpec> PoolSpec::of(const NodeContext& node) {
  const std::string& type = node.node().op_type;
  if (!node.node().domain.empty()) return std::nullopt;
  if (type == "MaxPool") return PoolSpec{Pooling::Max, pool_window(node)};
  if (type == "AveragePool")
    return PoolSpec{Pooling::Average, pool_window(node), node.get_flag("count_include_pad")};
  if (type == "GlobalMaxPool") return PoolSpec{Pooling::Max};
  if (type == "GlobalAveragePool") return PoolSpec{Pooling::Average};
  return std::nullopt;
}

Dims PoolSpec::output_shape(const Dims& input) const {
  if (input.size() < 2) reject("the input must have shape [N, ..., C], but has {}", list_text(input));
  Dims shape = window ? pooled_sizes(*window, input, 1) : Dims(input.size() - 2, 1);
  shape.insert(shape.begin(), input.front());
  shape.push_back(input.back());
  return shape;
}

std::string_view PoolSpec::familiar_type() const {
  if (pooling == Pooling::Max) return window ? "MaxPool" : "GlobalMaxPool";
  return window ? "AveragePool" : "GlobalAveragePool";
}

std::unique_ptr<Operator> PoolSpec::make(const NodeContext& node) const {
  if (window) return std::make_unique<SlidingPoolStep>(*this, node.type(0));
  return std::make_unique<GlobalPoolStep>(*this, node.type(0));
}

}  // namespace tercel
