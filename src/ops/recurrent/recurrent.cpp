#include "ops/recurrent/recurrent.h"

#include <cmath>
#include <numeric>
#include "base/work.h"

namespace tercel {
namespace {

int64_t padded_gate_size(int64_t size) {
  const int64_t panel = kernels::gemm_tile().columns;
  return ceil_div(size, panel) * panel;
}

int64_t packed_gate_floats(const Tensor& weights, int64_t gates) {
  const Shape& shape = weights.shape();
  return checked_mul(shape[0] * gates * padded_gate_size(shape[1] / gates), shape[2]);
}

/// W or R, with each gate's columns padded to whole panels.
void pack_gates(const Tensor& weights, int64_t gates, float* packed) {
  const int64_t size = weights.shape()[1] / gates;
  const int64_t depth = weights.shape()[2];
  for (int64_t gate = 0; gate < weights.shape()[0] * gates; ++gate) {
    const void* rows = skip_elements(DataType::Float32, weights.data(), gate * size * depth);
    kernels::pack_matrix(matrix_in_rows(rows, depth, size, /*transposed=*/true),
                         packed + gate * padded_gate_size(size) * depth);
  }
}

constexpr int64_t kPeepholes = 3;

/// Zeros, if the node has none.
const float* padded_peepholes(RunContext& context, const RecurrentLayout& layout) {
  const std::span<float> padded = context.scratch<float>(layout.directions() * kPeepholes * layout.padded);
  std::ranges::fill(padded, 0.0F);
  const float* given = context.floats(RecurrentInput::Peepholes);
  for (int64_t i = 0; given && i < layout.directions() * kPeepholes; ++i)
    std::copy_n(given + i * layout.hidden, layout.hidden, &padded[i * layout.padded]);
  return padded.data();
}

void project_inputs(const kernels::Gemm& problem, WatchedPool& pool) {
  // A shorter sum is quicker to compute than to fetch from another core.
  constexpr int64_t kSharedDepth = 48;
  if (problem.a.depth >= kSharedDepth) return parallel_gemm(problem, pool);
  kernels::gemm(problem, 0, problem.a.count, 0, problem.columns);
}

}  // namespace

double PlainStep::from_state(int64_t gate, int64_t unit, const double* state) const {
  const int64_t row = gate * size + unit;
  return std::inner_product(state, state + size, recurrence + row * size,
                            recurrence_bias ? recurrence_bias[row] : 0);
}

Recurrent::Recurrent(const NodeContext& node, RecurrentCell cell)
    : cell_(std::move(cell)),
      gates_(cell_.gates),
      direction_(node.get_choice<RecurrentDirection>("direction", {"forward", "reverse", "bidirectional"})),
      batch_first_(node.get_flag("layout")),
      functions_(read_gate_functions(node, cell_.default_functions, directions())) {
  if (node.has("hidden_size")) hidden_size_ = node.get_int("hidden_size");
  node.ignore({"output_sequence"});
}

void Recurrent::infer_types(InferContext& context) const {
  context.require_float(RecurrentInput::X);
  context.require_type(RecurrentInput::Lengths, {DataType::Int32});
  for (size_t i = 1; i < context.input_count(); ++i) {
    if (i != RecurrentInput::Lengths) context.require_same_type(RecurrentInput::X, i);
  }
}

Dim Recurrent::check_weights(const InputInfos& inputs) const {
  inputs.require_rank(RecurrentInput::W, 3);
  inputs.require_rank(RecurrentInput::R, 3);
  const Dim hidden = hidden_size_ ? Dim(*hidden_size_) : inputs.shape(RecurrentInput::R)[2];
  require(!hidden.known() || hidden.value() > 0, "the hidden size must be positive, but is {}", hidden);
  const Dim& features = inputs.shape(RecurrentInput::W)[2];
  if (features.is(0)) unsupported("the input size must be positive, but is 0");
  inputs.require_shape(RecurrentInput::W, {directions(), hidden * gates_, features}, "W");
  inputs.require_shape(RecurrentInput::R, {directions(), hidden * gates_, hidden}, "R");
  return hidden;
}

void Recurrent::infer_shapes(InferContext& context) const {
  const Dim hidden = check_weights(context);
  context.require_rank(RecurrentInput::X, 3);
  const Dims& x = context.shape(RecurrentInput::X);
  const Dim& steps = x[batch_first_ ? 1 : 0];
  const Dim& batch = x[batch_first_ ? 0 : 1];
  Dims state = batch_first_ ? Dims{batch, directions(), hidden} : Dims{directions(), batch, hidden};
  context.require_shape(RecurrentInput::X, {x[0], x[1], context.shape(RecurrentInput::W)[2]}, "to suit W, X");
  context.require_shape(RecurrentInput::Bias, {directions(), hidden * (2 * gates_)}, "B");
  context.require_shape(RecurrentInput::Lengths, {batch}, "'sequence_lens'");
  context.require_shape(RecurrentInput::InitialHidden, state, "'initial_h'");
  context.require_shape(RecurrentInput::InitialCell, state, "'initial_c'");
  context.require_shape(RecurrentInput::Peepholes, {directions(), hidden * 3}, "P");
  context.set_shape(1, state);
  context.set_shape(2, state);
  state.insert(state.begin() + (batch_first_ ? 1 : 0), steps);
  context.set_shape(0, std::move(state));
}

Dim Recurrent::multiply_adds(const InferContext& context) const {
  const Dims& x = context.shape(RecurrentInput::X);
  return x[0] * x[1] *
         (product(context.shape(RecurrentInput::W)) + product(context.shape(RecurrentInput::R)));
}

RecurrentLayout Recurrent::layout_for(IntSpan input, int64_t hidden) const {
  return {input[batch_first_ ? 1 : 0],
          input[batch_first_ ? 0 : 1],
          hidden,
          padded_gate_size(hidden),
          direction_,
          batch_first_};
}

void Recurrent::run(RunContext& context) const {
  const int64_t features = context.input(RecurrentInput::X).shape()[2];
  const int64_t size = context.input(RecurrentInput::R).shape()[2];
  const int64_t rows = gates_ * size;
  const RecurrentLayout layout = layout_for(context.input(RecurrentInput::X).shape(), size);
  const auto read = [&](size_t input) {
    return context.has_input(input) ? context.read<double>(input).data() : nullptr;
  };
  const double* x = read(RecurrentInput::X);
  const double* w = read(RecurrentInput::W);
  const double* r = read(RecurrentInput::R);
  const double* biases = read(RecurrentInput::Bias);
  const double* peepholes = read(RecurrentInput::Peepholes);
  double* projected = context.scratch<double>(rows).data();

  Sweep<double> sweep(context, layout);
  for (int64_t pass = 0; pass < directions(); ++pass, w += rows * features) {
    const double* bias = biases ? biases + 2 * pass * rows : nullptr;
    sweep.run(pass, [&](int64_t time) {
      for (int64_t item = 0; item < layout.batch; ++item) {
        if (!sweep.is_active(item, time)) continue;
        context.count_work(work_of(rows, features + size));
        const double* input = x + layout.input_row(time, item) * features;
        for (int64_t row = 0; row < rows; ++row) {
          projected[row] =
              std::inner_product(input, input + features, w + row * features, bias ? bias[row] : 0);
        }
        plain_step({size, &functions_[pass * cell_.default_functions.size()], projected,
                    r + pass * rows * size, bias ? bias + rows : nullptr,
                    peepholes ? peepholes + pass * 3 * size : nullptr, sweep.previous(item),
                    sweep.hidden(item), sweep.cell(item)});
      }
    });
  }
}

SmallInts Recurrent::pack(const InputInfos& inputs) {
  const auto has_vector_form = [](const GateFunction& function) {
    return function.vector_form().has_value();
  };
  if (inputs.type(RecurrentInput::W) != DataType::Float32 ||
      !std::ranges::all_of(functions_, has_vector_form))
    return {};
  for (const GateFunction& function : functions_)
    activations_.push_back(function.vector_form().value_or(kernels::GateActivation()));
  if (!inputs.input(RecurrentInput::W).shape || !inputs.input(RecurrentInput::R).shape) return {};
  SmallInts packed;
  for (const size_t input : {RecurrentInput::W, RecurrentInput::R}) {
    const Tensor* weights = inputs.constant(input);
    if (!weights) continue;
    check_weights(inputs);
    LastingBuffer& buffer = packed_[input - RecurrentInput::W];
    buffer = LastingBuffer(bytes_for(DataType::Float32, packed_gate_floats(*weights, gates_)));
    pack_gates(*weights, gates_, buffer.as<float>());
    packed.push_back(static_cast<int64_t>(input));
  }
  return packed;
}

Task Recurrent::prepare(const InferContext& context) const {
  if (activations_.empty()) return {};
  const RecurrentLayout layout =
      layout_for(context.sizes(RecurrentInput::X), context.sizes(RecurrentInput::R)[2]);
  return Task("recurrent", [this, layout](RunContext& run) { run_packed(run, layout); });
}

const float* Recurrent::packed_weights(RunContext& context, size_t input) const {
  if (const float* constant = packed_[input - RecurrentInput::W].as<float>()) return constant;
  float* packed = context.scratch<float>(packed_gate_floats(context.input(input), gates_)).data();
  pack_gates(context.input(input), gates_, packed);
  return packed;
}

void Recurrent::gather_biases(const float* given, const RecurrentLayout& layout, float* biases) const {
  std::fill_n(biases, (gates_ + 1) * layout.padded, 0.0F);
  if (!given) return;
  for (int64_t gate = 0; gate < gates_; ++gate) {
    const float* of_input = given + gate * layout.hidden;
    const float* of_state = of_input + gates_ * layout.hidden;
    float* bias = biases + gate * layout.padded;
    if (cell_.has_separate_bias && gate == gates_ - 1) {
      std::copy_n(of_input, layout.hidden, bias);
      std::copy_n(of_state, layout.hidden, bias + layout.padded);
    } else {
      std::transform(of_input, of_input + layout.hidden, of_state, bias, std::plus<>());
    }
  }
}

void Recurrent::run_packed(RunContext& context, const RecurrentLayout& layout) const {
  WatchedPool& pool = context.pool();
  const int64_t width = gates_ * layout.padded;
  const int64_t rows = layout.steps * layout.batch;
  const int64_t step_cost = 2 * width * layout.hidden * std::max<int64_t>(layout.batch, 2);
  // With a thread each, the directions never wait for one another. Long steps can use more threads than two.
  constexpr int64_t kLongStep = 2'000'000;
  const bool is_watched = is_long_product(work_of(layout.steps, step_cost));
  const int64_t at_once =
      pool.threads() > 1 && (pool.threads() < 4 || step_cost < kLongStep) && !is_watched ? directions() : 1;

  const int64_t features = context.input(RecurrentInput::X).shape()[2];
  const float* w = packed_weights(context, RecurrentInput::W);
  const float* r = packed_weights(context, RecurrentInput::R);
  const float* peepholes = cell_.couples_gates || context.has_input(RecurrentInput::Peepholes)
                               ? padded_peepholes(context, layout)
                               : nullptr;

  struct Room {
    Sweep<float> sweep;
    float* sums;
    float* biases;
  };
  std::array<std::optional<Room>, 2> rooms;
  for (int64_t i = 0; i < at_once; ++i) {
    rooms[i] = Room{Sweep<float>(context, layout), context.scratch<float>(checked_mul(rows, width)).data(),
                    context.scratch<float>(width + layout.padded).data()};
  }
  const auto run_pass = [&](int64_t pass, Room& room) {
    const float* given = context.floats(RecurrentInput::Bias);
    gather_biases(given ? given + 2 * pass * gates_ * layout.hidden : nullptr, layout, room.biases);
    if (rows > 0) {
      project_inputs({{context.floats(RecurrentInput::X), rows, features, features},
                      w + pass * width * features,
                      width,
                      room.sums,
                      width,
                      {.bias = room.biases}},
                     pool);
    }
    const kernels::GateActivation* activations = &activations_[pass * cell_.default_functions.size()];
    room.sweep.run(pass, [&](int64_t time) {
      if (is_watched) context.check_watches();
      fast_step({room.sweep, layout, pool, r + pass * width * layout.hidden, gates_, activations,
                 room.biases + width, room.sums + layout.input_row(time, 0) * width,
                 layout.input_row(0, 1) * width, time,
                 peepholes ? peepholes + pass * kPeepholes * layout.padded : nullptr, cell_.couples_gates});
    });
  };
  pool.parallel_for(at_once, layout.steps * step_cost, [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t pass = i; pass < directions(); pass += at_once) run_pass(pass, *rooms[i]);
    }
  });
}

}  // namespace tercel
