#include <bit>
#include <cmath>

#include "codegen/emitters/products.h"
#include "codegen/integer/integer_rules.h"
#include "optimize/integer/bytes.h"
#include "optimize/lower/layout.h"
#include "optimize/match.h"

namespace tercel {
namespace {

/// More could overflow a sum.
constexpr int64_t kMostAveraged = int64_t{1} << 22;

/// TensorFlow Lite's MEAN divides its multiplier by the count, in fixed point.
Multiplier mean_multiplier(double ratio, int64_t count) {
  const Multiplier whole = Multiplier::of(ratio);
  const int room =
      std::min(static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) - 1, 31 + whole.shift);
  return {static_cast<int32_t>((int64_t{whole.value} << room) / count), whole.shift - room};
}

/// Its AVERAGE_POOL_2D keeps the scale, and divides exactly. The importer marks that by a ratio just above 1.
bool is_marked_pool(double ratio) { return ratio > 1 && ratio < 1 + 0x1p-20; }

std::optional<FixedAverage> pool_average(const PoolSpec& pool, const ImageWindow& window, double ratio) {
  constexpr int32_t kSpareSteps = 256;
  if (!pool.window && !is_marked_pool(ratio))
    return FixedAverage{.multiplier = mean_multiplier(ratio, window.taps())};
  const bool keeps_scale = ratio == 1 || is_marked_pool(ratio);
  FixedAverage average{.multiplier = Multiplier::of(keeps_scale ? 1 : ratio * kSpareSteps),
                       .divisor = keeps_scale ? 1 : kSpareSteps,
                       .by_count = !pool.counts_padding};
  const auto overhangs = [](const WindowAxis& axis) {
    return axis.position(axis.output - 1, axis.kernel - 1) >= axis.input + axis.pad_end;
  };
  if (window.taps() * average.divisor > kMostAveraged / 2 ||
      (pool.counts_padding && (overhangs(window.vertical) || overhangs(window.horizontal)))) {
    return std::nullopt;
  }
  if (pool.counts_padding) average.divisor *= static_cast<int32_t>(window.taps());
  return average;
}

struct AverageStep {
  FixedPoolSpec spec;
  bool is_channels_last = false;
};

std::optional<AverageStep> step_for_pool(const Node& op, const Shape& x, double ratio) {
  const std::optional<PoolSpec> pool = PoolSpec::of(NodeContext(op, {}));
  if (!pool || pool->pooling != Pooling::Average || x.size() < 3 || x.size() > 4) return std::nullopt;
  const ImageWindow window = pool_windows(*pool, x[0], IntSpan(x).subspan(2));
  const std::optional<FixedAverage> average = pool_average(*pool, window, ratio);
  if (!average) return std::nullopt;
  return AverageStep{
      {{op.op_type}, fixed_window(x[0], std::array{window.vertical, window.horizontal}, x[1]), average},
      true};
}

/// The axes must be neighbours.
std::optional<AverageStep> step_for_reduction(const Node& op, const Shape& x, double ratio,
                                              const Rewriter& rewriter) {
  if (!is_op(op, "ReduceMean") && !is_op(op, "ReduceSum")) return std::nullopt;
  const std::optional<std::vector<int64_t>> axes = reduced_axes(op, rewriter);
  if (!axes || axes->back() - axes->front() + 1 != std::ssize(*axes)) return std::nullopt;
  const IntSpan sizes(x);
  const int64_t count = element_count(sizes.subspan(axes->front(), axes->size()));
  const bool is_image = axes->front() == 2 && axes->back() + 1 == std::ssize(x) && x.size() <= 4;
  const int64_t rows = is_image ? x[2] : count;
  const FixedWindow window{is_image ? x[0] : element_count(sizes.first(axes->front())),
                           {.input = rows, .kernel = rows},
                           {.input = count / rows, .kernel = count / rows},
                           is_image ? x[1] : element_count(sizes.subspan(axes->back() + 1))};
  const Multiplier multiplier =
      is_op(op, "ReduceSum") ? Multiplier::of(ratio) : mean_multiplier(ratio, count);
  return AverageStep{{{op.op_type}, window, FixedAverage{.multiplier = multiplier}}, is_image};
}

}  // namespace

bool fix_average(const Node& node, Rewriter& rewriter) {
  const std::optional<kernels::ByteScale> output = byte_scale(&node, "QuantizeLinear", rewriter);
  if (!output) return false;
  const auto [real, clamp] = unclamped(node.inputs[0], rewriter);
  const Node* op = rewriter.sole_producer(real);
  const auto input =
      op && !op->step ? stored_bytes(rewriter.producer(input_name(*op, 0)), rewriter) : std::nullopt;
  const std::optional<Shape> y = static_shape(rewriter.info(real));
  if (!input || !y || element_count(*y) == 0) return false;
  const Shape x = *static_shape(rewriter.info(input->name));
  const double ratio = double{input->scale.scale} / output->scale;
  std::optional<AverageStep> found = step_for_pool(*op, x, ratio);
  if (!found) found = step_for_reduction(*op, x, ratio, rewriter);
  if (!found || found->spec.window.taps() > kMostAveraged) return false;

  auto& [spec, is_channels_last] = *found;
  spec.average->input_zero_point = input->scale.zero_point;
  spec.average->range = byte_range(*output, clamp);
  spec.shape = *y;
  std::string data = add_unsigned(input->name, rewriter);
  if (is_channels_last) data = add_to_channels_last(data, std::ssize(x), rewriter);
  if (!is_channels_last || y->size() != x.size()) {
    add_fixed_step(make_step(std::move(spec), {data}, ""), *op, node, rewriter);
    return true;
  }
  std::rotate(spec.shape.begin() + 1, spec.shape.begin() + 2, spec.shape.end());
  Node step = make_step(std::move(spec), {data}, rewriter.fresh(real));
  step.origins = op->origins;
  const std::string last = step.outputs[0];
  rewriter.add(std::move(step));
  const std::vector<int64_t> to_first =
      x.size() == 3 ? std::vector<int64_t>{0, 2, 1} : std::vector<int64_t>{0, 3, 1, 2};
  add_fixed_step(make_node("Transpose", {last}, "", {ints_attribute("perm", to_first)}), *op, node, rewriter);
  return true;
}

}  // namespace tercel
