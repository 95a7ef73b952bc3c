#include "ops/microsoft/quantized_lstm.h"

#include <algorithm>

#include "base/work.h"
#include "kernels/int8/elementwise.h"
#include "ops/quantize/quantized_type.h"
#include "tensor/access.h"

namespace tercel {
namespace {

constexpr int64_t kLstmGates = 4;
/// W's scale and zero point, and then R's.
constexpr size_t kFirstLstmScale = 8;

/// Rows of floats, `stride` apart, as bytes at the same places.
kernels::ByteScale quantize_rows(const float* x, int64_t rows, int64_t size, int64_t stride, uint8_t* y) {
  kernels::FloatRange range;
  for (int64_t row = 0; row < rows; ++row) range.include(kernels::range_with_zero(x + row * stride, size));
  const kernels::ByteScale scale = dynamic_scale(range);
  const auto zero_point = static_cast<float>(scale.zero_point);
  for (int64_t at = 0; at < rows * stride; at += stride)
    kernels::quantize({kernels::StoredType::UInt8, size, &scale.scale, &zero_point}, x + at, y + at);
  return scale;
}

}  // namespace

QuantizedLstmOptions::QuantizedLstmOptions(const NodeContext& node)
    : direction(node.get_choice<RecurrentDirection>("direction", {"forward", "reverse", "bidirectional"})),
      hidden(node.get_int("hidden_size")),
      coupled(node.get_flag("input_forget")),
      functions(
          read_gate_functions(node, std::to_array<std::string_view>({"Sigmoid", "Tanh", "Tanh"}), passes())) {
  require(hidden > 0, "the hidden size must be positive, but is {}", hidden);
  check_inputs(node);
}

void QuantizedLstmOptions::check_inputs(const InputInfos& inputs) const {
  constexpr std::array<std::string_view, 4> kRoles{"'W_scale'", "'W_zero_point'", "'R_scale'",
                                                   "'R_zero_point'"};
  const auto has_shape = [&](size_t i) { return inputs.has_input(i) && inputs.input(i).shape; };
  const auto check = [&](size_t i, const Dims& shape, std::string_view role) {
    if (has_shape(i)) inputs.require_shape(i, shape, role);
  };
  const Dim gates = Dim(hidden) * kLstmGates;
  check(RecurrentInput::R, {passes(), hidden, gates}, "R");
  check(RecurrentInput::Bias, {passes(), gates * 2}, "B");
  check(RecurrentInput::Peepholes, {passes(), Dim(hidden) * 3}, "P");
  for (size_t i = 0; i < kRoles.size(); ++i) {
    const size_t input = kFirstLstmScale + i;
    require(inputs.has_input(input), "{} is required, but is left out", kRoles[i]);
    const bool is_per_channel = has_shape(input) && inputs.rank(input) == 2;
    check(input, is_per_channel ? Dims{passes(), gates} : Dims{passes()}, kRoles[i]);
  }
  if (has_shape(RecurrentInput::W)) {
    inputs.require_rank(RecurrentInput::W, 3);
    check(RecurrentInput::W, {passes(), inputs.shape(RecurrentInput::W)[1], gates}, "W");
  }
  if (!has_shape(RecurrentInput::X)) return;
  inputs.require_rank(RecurrentInput::X, 3);
  const Dims& x = inputs.shape(RecurrentInput::X);
  check(RecurrentInput::W, {passes(), x[2], gates}, "W");
  check(RecurrentInput::Lengths, {x[1]}, "'sequence_lens'");
  check(RecurrentInput::InitialHidden, {passes(), x[1], hidden}, "'initial_h'");
  check(RecurrentInput::InitialCell, {passes(), x[1], hidden}, "'initial_c'");
}

bool QuantizedLstm::suits(const QuantizedLstmOptions& options, const NodeContext& node) {
  return !options.coupled && !node.has_input(RecurrentInput::Lengths) &&
         !node.has_input(RecurrentInput::Peepholes) &&
         std::ranges::all_of(options.functions,
                             [](const GateFunction& each) { return each.vector_form().has_value(); });
}

QuantizedLstm::QuantizedLstm(const NodeContext& node)
    : options_(node),
      padded_(checked_mul(ceil_div(options_.hidden, kernels::gemm_tile().columns),
                          kernels::gemm_tile().columns)) {
  for (const GateFunction& function : options_.functions)
    activations_.push_back(function.vector_form().value_or(kernels::GateActivation()));
}

void QuantizedLstm::infer_types(InferContext& context) const {
  using enum DataType;
  for (const size_t i :
       {RecurrentInput::X, RecurrentInput::Bias, RecurrentInput::InitialHidden, RecurrentInput::InitialCell})
    context.require_type(i, {Float32});
  for (const size_t i : {RecurrentInput::W, RecurrentInput::R}) {
    const size_t scale = kFirstLstmScale + 2 * (i - RecurrentInput::W);
    context.require_type(i, {UInt8, Int8});
    context.require_type(scale, {Float32});
    context.require_same_type(i, scale + 1);
  }
}

void QuantizedLstm::infer_shapes(InferContext& context) const {
  options_.check_inputs(context);
  const Dims& x = context.shape(RecurrentInput::X);
  context.set_shape(0, {x[0], options_.passes(), x[1], options_.hidden});
  for (const size_t state : {1, 2}) context.set_shape(state, {options_.passes(), x[1], options_.hidden});
}

Dim QuantizedLstm::multiply_adds(const InferContext& context) const {
  const Dims& x = context.shape(RecurrentInput::X);
  return x[0] * x[1] *
         (product(context.shape(RecurrentInput::W)) + product(context.shape(RecurrentInput::R)));
}

void QuantizedLstm::run(RunContext& context) const {
  sweep(context, pack_weights([&](size_t i) -> const Tensor& { return context.input(i); }));
}

SmallInts QuantizedLstm::pack(const InputInfos& inputs) {
  SmallInts packed{RecurrentInput::W, RecurrentInput::R};
  for (int64_t i = 0; i < 4; ++i) packed.push_back(static_cast<int64_t>(kFirstLstmScale) + i);
  if (!std::ranges::all_of(packed, [&](int64_t i) { return inputs.constant(i) != nullptr; })) return {};
  packed_ = pack_weights([&](size_t i) -> const Tensor& { return *inputs.constant(i); });
  return packed;
}

Task QuantizedLstm::prepare(const InferContext& /*context*/) const {
  return packed_.empty() ? Task() : Task("int8", [this](RunContext& run) { sweep(run, packed_); });
}

QuantizedLstm::Weights QuantizedLstm::pack_weights(FunctionRef<const Tensor&(size_t)> input) const {
  Weights weights(options_.passes());
  for (int64_t pass = 0; pass < options_.passes(); ++pass) {
    for (size_t i = 0; i < 2; ++i)
      weights[pass][i] = pack_gates(input(RecurrentInput::W + i), input(kFirstLstmScale + 2 * i),
                                    input(kFirstLstmScale + 2 * i + 1), pass);
  }
  return weights;
}

QuantizedLstm::Gates QuantizedLstm::pack_gates(const Tensor& weights, const Tensor& scales,
                                               const Tensor& zero_points, int64_t pass) const {
  const int64_t hidden = options_.hidden;
  const int64_t depth = weights.shape()[1];
  const int64_t width = kLstmGates * padded_;
  const bool is_unsigned = weights.type() == DataType::UInt8;
  std::vector<uint8_t> rows(depth * width);
  const auto* stored = static_cast<const uint8_t*>(weights.data()) + pass * depth * kLstmGates * hidden;
  for (int64_t i = 0; i < depth * kLstmGates; ++i)
    std::copy_n(stored + i * hidden, hidden, &rows[i * padded_]);
  kernels::MatrixSource source = matrix_in_rows(rows.data(), depth, width, false);
  source.is_unsigned = is_unsigned;

  Gates gates{PackedMatrix(source, kernels::WeightFormat::Int8),
              std::vector<float>(width + kernels::kChannelSlack),
              std::vector<int32_t>(width + kernels::kChannelSlack)};
  const std::vector<float> all_scales = to_vector<float>(scales);
  const std::vector<int32_t> all_zero_points = to_vector<int32_t>(zero_points);
  for (int64_t column = 0; column < kLstmGates * hidden; ++column) {
    const auto position_in = [&](const Tensor& values) {
      return values.rank() == 2 ? pass * kLstmGates * hidden + column : pass;
    };
    const int64_t at = column / hidden * padded_ + column % hidden;
    gates.scales[at] = all_scales[position_in(scales)];
    gates.zero_points[at] = all_zero_points[position_in(zero_points)] - (is_unsigned ? 128 : 0);
  }
  if (std::ranges::all_of(gates.zero_points, [](int32_t each) { return each == 0; }))
    gates.zero_points.clear();
  return gates;
}

void QuantizedLstm::sweep(RunContext& context, const Weights& weights) const {
  const Shape& x = context.input(RecurrentInput::X).shape();
  const RecurrentLayout layout{x[0], x[1], options_.hidden, padded_, options_.direction, false};
  const int64_t width = kLstmGates * padded_;
  const int64_t rows = layout.steps * layout.batch;
  const int64_t overrun = kernels::gemm_kernel(kernels::WeightFormat::Int8).panel.depth_group;
  uint8_t* input = context.scratch<uint8_t>(rows * x[2] + overrun).data();
  uint8_t* state = context.scratch<uint8_t>(layout.batch * padded_).data();
  float* sums = context.scratch<float>(checked_mul(rows, width)).data();
  const std::span<float> biases = context.scratch<float>(2 * width);
  const std::span<int32_t> no_bias = context.scratch<int32_t>(width + kernels::kChannelSlack);
  std::ranges::fill(no_bias, 0);
  const auto multiply = [&](const Gates& gates, kernels::GemmRows a, kernels::ByteScale scale, float* c,
                            const float* bias, const float* residual) {
    const kernels::Requantization constants{kernels::IntegerResult::Floats, no_bias.data(),
                                            gates.scales.data(),
                                            gates.zero_points.empty() ? nullptr : gates.zero_points.data()};
    kernels::Gemm problem =
        gates.matrix.product(nullptr, 0, c, {bias, residual, {}, {.constants = &constants, .input = scale}});
    problem.a = a;
    if (a.count > 0) parallel_gemm(problem, context.pool());
  };

  const kernels::ByteScale input_scale =
      quantize_rows(context.floats(RecurrentInput::X), rows > 0 ? 1 : 0, rows * x[2], rows * x[2], input);
  Sweep<float> states(context, layout);
  for (int64_t pass = 0; pass < layout.directions(); ++pass) {
    // The second half stays 0, for the state's product.
    std::ranges::fill(biases, 0.0F);
    for (int64_t i = 0; context.has_input(RecurrentInput::Bias) && i < 2 * kLstmGates * layout.hidden; ++i)
      biases[i / layout.hidden % kLstmGates * padded_ + i % layout.hidden] +=
          context.floats(RecurrentInput::Bias)[pass * 2 * kLstmGates * layout.hidden + i];
    multiply(weights[pass][0], {input, rows, x[2], x[2]}, input_scale, sums, biases.data(), nullptr);
    states.run(pass, [&](int64_t time) {
      context.count_work(work_of(layout.batch, layout.hidden, width));
      float* gates = sums + layout.input_row(time, 0) * width;
      const kernels::ByteScale scale =
          quantize_rows(states.previous(0), layout.batch, layout.hidden, padded_, state);
      multiply(weights[pass][1], {state, layout.batch, layout.hidden, padded_}, scale, gates, &biases[width],
               gates);
      for (int64_t item = 0; item < layout.batch; ++item) {
        kernels::finish_cell(kernels::CellUpdate::Lstm, {.size = layout.hidden,
                                                         .stride = padded_,
                                                         .activations = &activations_[3 * pass],
                                                         .sums = gates + item * width,
                                                         .previous = states.previous(item),
                                                         .hidden = states.hidden(item),
                                                         .cell = states.cell(item)});
      }
    });
  }
}

}  // namespace tercel
