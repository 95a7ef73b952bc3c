#include <cmath>

#include "codegen/integer/integer_rules.h"
#include "optimize/integer/bytes.h"
#include "optimize/match.h"
#include "steps/byte_steps.h"

namespace tercel {
namespace {

using kernels::ByteScale;
/// From an input less its zero point to an output less its own.
using StepFunction = std::function<int32_t(int32_t)>;

/// A sigmoid or a tanh, whose result has `bits` of fraction.
StepFunction saturating(int32_t (*function)(int32_t), float scale, int bits) {
  const Multiplier to_fixed = Multiplier::of(std::ldexp(scale, 27));
  const double radius = std::floor(std::ldexp(15, 27 - to_fixed.shift));
  return [=](int32_t x) {
    if (x != 0 && std::abs(x) >= radius) return x > 0 ? 256 : -256;
    const int64_t shifted = std::llround(std::ldexp(x, std::max(to_fixed.shift, 0)));
    const int32_t fixed = high_product(static_cast<int32_t>(shifted), to_fixed.value);
    return shift_right(function(shift_right(fixed, std::max(-to_fixed.shift, 0))), 31 - bits);
  };
}

/// It computes in 16 bits, from an input that is shifted left by 7.
StepFunction fixed_hard_swish(float input_scale, float output_scale) {
  const auto to_short = [](int64_t x) {
    return static_cast<int32_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
  };
  const auto times = [=](int32_t x, const Multiplier& by) {
    return (x * to_short((int64_t{by.value} + (1 << 15)) >> 16) + (1 << 14)) >> 15;
  };
  const Multiplier to_output = Multiplier::of(input_scale / 128 / output_scale);
  const Multiplier to_gate = Multiplier::of(input_scale / 128 / (3.0F / 32768));
  if (to_output.shift > 0) return {};
  return [=](int32_t x) {
    const int32_t gate =
        to_gate.shift > 0 ? to_short(2 * int64_t{times(to_short(int64_t{x} * 64 << to_gate.shift), to_gate)})
                          : shift_right(times(x * 128, to_gate), -to_gate.shift);
    return shift_right(((gate + 32768) >> 1) * times(x * 128, to_output) / 32768, -to_output.shift);
  };
}

/// Nothing for a function that TensorFlow Lite Micro computes in floats, or not with this output.
StepFunction fixed_function(const Node& node, const ByteScale& input, const ByteScale& output) {
  if (is_op(node, "Sigmoid") && output == ByteScale{0x1p-8F, 0})
    return saturating(fixed_sigmoid, input.scale, 8);
  if (is_op(node, "Tanh") && output == ByteScale{0x1p-7F, 128}) return saturating(fixed_tanh, input.scale, 7);
  if (is_op(node, "HardSwish")) return fixed_hard_swish(input.scale, output.scale);
  const float alpha = is_op(node, "LeakyRelu") ? float_of(node, "alpha", 0.01F) : NAN;
  if (!std::isfinite(alpha)) return {};
  const Multiplier above = Multiplier::of(input.scale / output.scale);
  const Multiplier below = Multiplier::of(input.scale * alpha / output.scale);
  return [=](int32_t x) { return (x < 0 ? below : above).times(x); };
}

class ElementwiseFixer {
 public:
  /// `node` is a QuantizeLinear to `output`.
  ElementwiseFixer(const Node& node, const ByteScale& output, Rewriter& rewriter)
      : node_(node),
        rewriter_(rewriter),
        output_(output),
        real_(unclamped(node.inputs[0], rewriter)),
        range_(byte_range(output, real_.clamp)) {}

  bool fix() {
    if (const auto input = bytes_behind(real_.name)) {
      const bool is_clamped = real_.name != node_.inputs[0];
      const Multiplier ratio = Multiplier::of(is_clamped ? input->scale.scale / output_.scale
                                                         : double{input->scale.scale} / output_.scale);
      return add_table(is_clamped ? *rewriter_.producer(node_.inputs[0]) : node_, *input,
                       [&](int32_t x) { return ratio.times(x); });
    }
    const Node* op = rewriter_.sole_producer(real_.name);
    if (!op || op->step || op->inputs.empty()) return false;
    if (is_op(*op, "Softmax")) return fix_softmax(*op);
    if (op->inputs.size() == 2 && fix_binary(*op)) return true;
    const std::optional<StoredBytes> input = bytes_behind(op->inputs[0]);
    const StepFunction function = input ? fixed_function(*op, input->scale, output_) : nullptr;
    return function ? add_table(*op, *input, function) : round_bounds();
  }

 private:
  std::optional<StoredBytes> bytes_behind(const std::string& name) const {
    return stored_bytes(rewriter_.producer(name), rewriter_);
  }

  bool add_table(const Node& op, const StoredBytes& input, const StepFunction& function) {
    TableSpec spec;
    for (int32_t byte = 0; byte < 256; ++byte)
      spec.table[byte] = range_.byte_of(function(byte - input.scale.zero_point));
    add_fixed_step(make_step(spec, {add_unsigned(input.name, rewriter_)}, ""), op, node_, rewriter_);
    return true;
  }

  /// The runtime's rules would round a bound that lies on a tie to even.
  bool round_bounds() {
    const kernels::ByteOutput to_even = byte_output(output_, real_.clamp);
    if (to_even.low == range_.low && to_even.high == range_.high) return false;
    const auto bound = [&](int32_t byte) {
      return rewriter_.add_constant(
          scalar_tensor(static_cast<float>(byte - output_.zero_point) * output_.scale));
    };
    Node quantize = node_;
    quantize.inputs[0] = rewriter_.add_value("Clip", {real_.name, bound(range_.low), bound(range_.high)});
    rewriter_.add(std::move(quantize));
    return true;
  }

  bool fix_binary(const Node& op) {
    using enum FixedBinarySpec::Kind;
    constexpr std::array<std::string_view, 7> kTypes{"Add",   "Sub", "Mul", "SquaredDifference",
                                                     "PRelu", "Max", "Min"};
    const Node* difference =
        is_op(op, "Mul") && op.inputs[0] == op.inputs[1] ? rewriter_.producer(op.inputs[0], "Sub") : nullptr;
    const auto* type = std::ranges::find(kTypes, difference ? kTypes[3] : op.op_type);
    const std::vector<std::string>& operands = (difference ? *difference : op).inputs;
    const std::optional<StoredBytes> a = bytes_behind(operands[0]);
    const std::optional<StoredBytes> b = bytes_behind(operands[1]);
    if (type == kTypes.end() || !is_binary(op, op.op_type) || !a || !b) return false;

    FixedBinarySpec spec{{std::string(*type)}, static_cast<FixedBinarySpec::Kind>(type - kTypes.begin())};
    const double left = a->scale.scale;
    const double right = b->scale.scale;
    const bool is_sum = spec.kind == Add || spec.kind == Subtract;
    const double common = is_sum || difference ? 2 * std::max(left, right) : output_.scale;
    const double of_result = is_sum       ? std::ldexp(common, -20)
                             : difference ? std::ldexp(common * common, -14)
                                          : left * right;
    spec.a = {a->scale.zero_point, Multiplier::of(left / common)};
    spec.b = {b->scale.zero_point, Multiplier::of(right / common)};
    spec.multiplier = Multiplier::of(of_result / output_.scale);
    spec.range = range_;

    const Tensor* second = rewriter_.constant(b->name);
    if (second && second->size() == 1 && rewriter_.rank(b->name) <= rewriter_.rank(a->name)) {
      const auto byte = to_vector<uint8_t>(*rewriter_.constant(add_unsigned(b->name, rewriter_)))[0];
      return add_table(op, *a,
                       [&](int32_t x) { return spec.of(x + a->scale.zero_point, byte) - range_.zero_point; });
    }
    add_fixed_step(make_step(spec, {add_unsigned(a->name, rewriter_), add_unsigned(b->name, rewriter_)}, ""),
                   op, node_, rewriter_);
    return true;
  }

  bool fix_softmax(const Node& op) {
    // The sum of the exponentials has 12 whole bits.
    constexpr int64_t kLongestRow = 4095;
    const Node* scaled = rewriter_.sole_producer(op.inputs[0], "Mul");
    const std::optional<double> beta =
        scaled ? scalar_beside(scaled->inputs[1], scaled->inputs[0], rewriter_) : 1;
    const std::optional<StoredBytes> input = bytes_behind((scaled ? *scaled : op).inputs[0]);
    if (!input || !beta || !(*beta > 0) || output_.scale < 0x1p-8F) return false;
    const Shape shape = *static_shape(rewriter_.info(input->name));
    const bool flattens = op.opset < 13;
    AxisSplit split =
        split_at_axis(shape, resolve_axis(int_of(op, "axis", flattens ? 1 : -1), std::ssize(shape)));
    if (flattens) split = {split.outer, split.length * split.inner, 1};
    const Multiplier to_fixed = Multiplier::of(std::ldexp(*beta * input->scale.scale, 26));
    if (split.length > kLongestRow || to_fixed.shift < 0) return false;

    FixedSoftmaxSpec spec{{"Softmax"}, split.outer, split.length, split.inner};
    for (int64_t distance = 0; distance < 256 && distance << to_fixed.shift <= 31 << 26; ++distance)
      spec.exps.push_back(
          fixed_exp(high_product(static_cast<int32_t>(-distance << to_fixed.shift), to_fixed.value), 5));
    while (spec.exps.back() == 0) spec.exps.pop_back();
    const StoredBytes shares{rewriter_.fresh(op.outputs[0]), {0x1p-8F, 0}};
    Node step = make_step(std::move(spec), {add_unsigned(input->name, rewriter_)}, shares.name);
    step.origins = op.origins;
    rewriter_.add(std::move(step));
    TableSpec rescaled;
    const Multiplier ratio = Multiplier::of(0x1p-8 / output_.scale);
    for (int32_t byte = 0; byte < 256; ++byte) rescaled.table[byte] = range_.byte_of(ratio.times(byte));
    add_fixed_step(make_step(rescaled, {shares.name}, ""), op, node_, rewriter_);
    return true;
  }

  const Node& node_;
  Rewriter& rewriter_;
  ByteScale output_;
  Unclamped real_;
  ByteRange range_;
};

}  // namespace

bool fix_elementwise(const Node& node, Rewriter& rewriter) {
  const std::optional<ByteScale> output = byte_scale(&node, "QuantizeLinear", rewriter);
  return output && ElementwiseFixer(node, *output, rewriter).fix();
}

std::optional<StoredBytes> stored_bytes(const Node* source, const Rewriter& rewriter) {
  const std::optional<ByteScale> scale = byte_scale(source, "DequantizeLinear", rewriter);
  const std::optional<Shape> shape = scale ? static_shape(rewriter.info(source->inputs[0])) : std::nullopt;
  if (!shape || element_count(*shape) == 0) return std::nullopt;
  return StoredBytes{source->inputs[0], *scale};
}

ByteRange byte_range(const ByteScale& scale, const kernels::Activation& clamp) {
  if (clamp.kind != kernels::Activation::Kind::Clamp) return {scale.zero_point};
  const auto byte_of = [&](float real) {
    const float steps = std::fmin(std::fmax(std::round(real / scale.scale), -255.0F), 255.0F);
    return int32_t{ByteRange{scale.zero_point}.byte_of(static_cast<int32_t>(steps))};
  };
  return {scale.zero_point, std::min(byte_of(clamp.alpha), byte_of(clamp.beta)), byte_of(clamp.beta)};
}

void add_fixed_step(Node step, const Node& made_from, const Node& node, Rewriter& rewriter) {
  step.origins = made_from.origins;
  step.location = made_from.location;
  step.outputs = node.outputs;
  add_with_unsigned_outputs(std::move(step), rewriter);
}

}  // namespace tercel
