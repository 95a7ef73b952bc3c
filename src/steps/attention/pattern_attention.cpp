#include "steps/attention/pattern_attention.h"

#include <algorithm>

#include "ops/common/broadcast.h"
#include "ops/linear/matmul_shape.h"
#include "steps/attention/tiled_attention.h"

namespace tercel {
namespace {

class PatternAttention final : public StepOperator {
 public:
  explicit PatternAttention(PatternAttentionSpec spec) : spec_(std::move(spec)) {}

  void infer_shapes(InferContext& context) const override {
    const Dims result = result_shape(context);
    Dims shape;
    for (const int64_t axis : spec_.output_axes) shape.push_back(result[axis]);
    context.set_shape(0, std::move(shape));
  }

  Dim multiply_adds(const InferContext& context) const override {
    return product(score_shape(context)) * operand_shape(context, kQueries).back() +
           product(result_shape(context)) * score_shape(context).back();
  }

  Task prepare(const InferContext& context) const override {
    const TiledAttention layout = layout_for(context);
    if (layout.key_count == 0)
      return [](RunContext& run) { std::fill_n(run.output_floats(0), run.output(0).size(), 0.0F); };

    const std::array offsets{operand_offset(context, kQueries), operand_offset(context, kKeys),
                             operand_offset(context, kValues)};
    return Task("attention", [this, layout, offsets](RunContext& run) {
      TiledAttention attention = layout;
      attention.queries.data = run.floats(kQueries) + offsets[kQueries];
      locate(run, kKeys, offsets[kKeys], attention.keys);
      locate(run, kValues, offsets[kValues], attention.values);
      attention.output.data = run.output_floats(0);
      if (run.has_input(kCondition))
        attention.condition.data = static_cast<const uint8_t*>(run.input(kCondition).data());
      attention.bias.data = run.floats(kBias);
      if (spec_.repeats > 1) group_heads(attention);
      run_tiled_attention(attention, run);
    });
  }

  CacheUse cache_use(size_t input) const override {
    return {input == kKeys || input == kValues ? CacheUse::Kind::Reads : CacheUse::Kind::None};
  }

 private:
  static constexpr size_t kQueries = 0;
  static constexpr size_t kKeys = 1;
  static constexpr size_t kValues = 2;
  static constexpr size_t kCondition = 3;
  static constexpr size_t kBias = 4;

  /// The strides and the offset are those of a dense tensor, but a cache has room between its matrices.
  void locate(RunContext& run, size_t input, int64_t offset, MatrixStack<const float>& stack) const {
    const Shape& shape = run.input(input).shape();
    const int64_t row_axis = std::ssize(shape) - 2;
    const FloatMatrices matrices = run.matrices(input);
    stack.data = matrices.data + offset;
    if (matrices.rows_apart == shape[row_axis] || shape[row_axis] == 0) return;
    stack.data = matrices.data + offset / shape[row_axis] * matrices.rows_apart;
    const std::vector<int64_t>& axes = spec_.operands[input].axes;
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] < row_axis) stack.strides[i] = stack.strides[i] / shape[row_axis] * matrices.rows_apart;
    }
  }

  /// Splits the axis of the heads into that of the key heads, and that of the queries which share one.
  void group_heads(TiledAttention& attention) const {
    const int64_t group = spec_.repeats;
    const auto split = [group](SmallInts& strides, bool is_shared) {
      if (strides.empty()) return;
      const int64_t head = strides[1];
      strides = {strides[0], is_shared ? head : head * group, is_shared ? 0 : head, strides[2], strides[3]};
    };
    attention.leading = {attention.leading[0], attention.leading[1] / group, group};
    for (SmallInts* strides : {&attention.keys.strides, &attention.values.strides}) split(*strides, true);
    for (SmallInts* strides : {&attention.queries.strides, &attention.output.strides,
                               &attention.condition.strides, &attention.bias.strides}) {
      split(*strides, false);
    }
  }

  Dims operand_shape(const InferContext& context, size_t input) const {
    Dims shape;
    for (const int64_t axis : spec_.operands[input].axes) shape.push_back(context.shape(input)[axis]);
    if (input != kQueries && spec_.repeats > 1) shape[1] = shape[1] * spec_.repeats;
    return shape;
  }

  SmallInts operand_strides(const InferContext& context, size_t input) const {
    const Shape sizes = context.sizes(input);
    const SmallInts all = strides_of(sizes);
    SmallInts strides;
    for (const int64_t axis : spec_.operands[input].axes) strides.push_back(sizes[axis] == 1 ? 0 : all[axis]);
    return strides;
  }

  int64_t operand_offset(const InferContext& context, size_t input) const {
    const auto& [axes, part] = spec_.operands[input];
    const SmallInts strides = strides_of(context.sizes(input));
    for (int64_t axis = 0; axis < std::ssize(strides); ++axis) {
      if (std::find(axes.begin(), axes.end(), axis) == axes.end()) return part * strides[axis];
    }
    return 0;
  }

  Dims score_shape(const InferContext& context) const {
    Dims shape = matmul_shape(operand_shape(context, kQueries), operand_shape(context, kKeys));
    for (const size_t mask : {kCondition, kBias}) {
      if (context.has_input(mask)) shape = broadcast_shapes(shape, context.shape(mask));
    }
    return shape;
  }

  Dims result_shape(const InferContext& context) const {
    return matmul_shape(score_shape(context), operand_shape(context, kValues));
  }

  /// All but the addresses, which only a run knows.
  TiledAttention layout_for(const InferContext& context) const {
    const size_t rank = spec_.output_axes.size();
    const Shape output = context.output_sizes(0);
    const SmallInts output_strides = strides_of(output);
    SmallInts result(rank);
    SmallInts result_strides(rank);
    for (size_t i = 0; i < rank; ++i) {
      result[spec_.output_axes[i]] = output[i];
      result_strides[spec_.output_axes[i]] = output_strides[i];
    }
    SmallInts scores = result;
    scores.back() = operand_shape(context, kValues)[rank - 2].value();
    const auto mask_strides = [&](size_t input) {
      return context.has_input(input) ? broadcast_strides(context.sizes(input), scores) : SmallInts();
    };
    return {.leading = IntSpan(result).first(rank - 2),
            .query_count = result[rank - 2],
            .key_count = scores.back(),
            .depth = operand_shape(context, kQueries).back().value(),
            .value_size = result.back(),
            .rule = spec_.rule,
            .queries = {.strides = operand_strides(context, kQueries)},
            .keys = {.strides = operand_strides(context, kKeys)},
            .values = {.strides = operand_strides(context, kValues)},
            .output = {.strides = result_strides},
            .condition = {.strides = mask_strides(kCondition)},
            .bias = {.strides = mask_strides(kBias)}};
  }

  PatternAttentionSpec spec_;
};

}  // namespace

std::unique_ptr<Operator> PatternAttentionSpec::make(const NodeContext& /*node*/) const {
  return std::make_unique<PatternAttention>(*this);
}

}  // namespace tercel
