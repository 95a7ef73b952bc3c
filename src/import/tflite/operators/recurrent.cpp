// Operators that update some of their inputs in place. Those inputs become state.
#include "import/tflite/products.h"
#include "import/tflite/table.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// An input that its operator updates.
class InPlaceState {
 public:
  /// Axis 0 of `batch` counts the rows.
  InPlaceState(const TfliteCall& call, size_t i, std::string_view role, const GraphValue& batch,
               int64_t width)
      : graph_(call.graph), how_(call.input(i).quantization) {
    const TfliteTensor& tensor = call.input_tensor(i);
    require(tensor.is_variable, "its input {} must be a variable", i);
    if (!call.walker.is_in_main_subgraph()) unsupported("it keeps state, so it must be in the main subgraph");
    require(!batch.dim(0).known() || checked_mul(batch.size(0), width) == element_count(tensor.shape),
            "its {} has the shape {}, but must be [{}, {}]", role, list_text(to_dims(tensor.shape)),
            batch.dim(0), width);
    std::tie(input_, first_) =
        graph_.add_state(fmt::format("{}/{}", graph_.scope(), role), real_zeros(tensor, {1, width}), batch);
  }

  const GraphValue& first() const { return first_; }
  GraphValue to_real(const GraphValue& stored) const {
    return how_ ? dequantized(graph_, stored, *how_) : stored;
  }
  GraphValue to_stored(const GraphValue& real) const { return how_ ? quantized(graph_, real, *how_) : real; }
  void update(const GraphValue& stored) const { graph_.update_state(input_, stored); }

 private:
  GraphBuilder& graph_;
  std::optional<Quantization> how_;
  GraphValue input_;
  GraphValue first_;
};

/// It is a Scan, because ONNX's LSTM cannot clip the cell, and the converter always asks for that.
class SequenceLstm {
 public:
  explicit SequenceLstm(TfliteCall& call) : call_(call), graph_(call.graph) {
    if (call.options.flag("diagonal_recurrent_tensors"))
      unsupported("diagonal recurrent weights are not supported");
    // Without an input gate, it is 1 less the forget gate.
    for (size_t gate = call.has_input(kInputWeights) ? Input : Forget; gate <= Output; ++gate)
      gates_.push_back(gate);
  }

  void convert() {
    const Ints batch_first = call_.options.flag("time_major") ? Ints{1, 0, 2} : Ints{0, 1, 2};
    require(call_.input(0).rank() == 3, "its input must have 3 axes, but has {}", call_.input(0).rank());
    const GraphValue x = permuted(call_.stored(0, batch_first), batch_first);
    const GraphValue recurrent = joined_weights(kRecurrentWeights);
    const InPlaceState h(call_, kHiddenState, "h", x, recurrent.size(0));
    const InPlaceState c(call_, kCellState, "c", x, recurrent.size(1) / std::ssize(gates_));
    const auto step = [&](const GraphValues& given) {
      const GraphValue from_state =
          graph_.node("MatMul", {h.to_real(given[0]), joined_weights(kRecurrentWeights)});
      const auto [next_h, next_c] =
          cell(saturated(graph_.node("Add", {given[2], saturated(from_state)})), c, given[1]);
      const GraphValue stored_h = h.to_stored(next_h);
      return GraphValues{stored_h, next_c, stored_h};
    };
    const GraphValues results = graph_.scan({h.first(), c.first()}, {projected(x)}, 1, step);
    h.update(results[0]);
    c.update(results[1]);
    call_.set_stored(permuted(results[2], batch_first));
  }

 private:
  enum Gate : size_t { Input, Forget, Cell, Output };
  /// Where each group of inputs starts. The first three have one for each gate.
  static constexpr size_t kInputWeights = 1;
  static constexpr size_t kRecurrentWeights = 5;
  static constexpr size_t kBiases = 12;
  static constexpr size_t kPeepholes = 9;
  static constexpr size_t kProjection = 16;
  static constexpr size_t kHiddenState = 18;
  static constexpr size_t kCellState = 19;
  static constexpr size_t kNormalizations = 20;

  bool is_normalized() const { return call_.has_input(kNormalizations + Forget); }

  /// The input's term of each gate, for all steps at once.
  GraphValue projected(const GraphValue& x) const {
    const GraphValue weights = joined_weights(kInputWeights);
    const TfliteValue rows{.stored = graph_.reshape(x, {x.dim(0) * x.dim(1), weights.dim(0)}),
                           .quantization = call_.input(0).quantization};
    GraphValues biases;
    for (const size_t gate : gates_) {
      require(call_.has_input(kBiases + gate), "a gate's bias is missing");
      biases.push_back(bias_of(call_, kBiases + gate, 0, kInputWeights + gate));
    }
    const GraphValue terms = graph_.node(
        "Gemm", {rows.as_real(graph_), weights, is_normalized() ? GraphValue() : graph_.concat(biases, 0)});
    return graph_.reshape(saturated(terms), {x.dim(0), x.dim(1), weights.dim(1)}, {x});
  }

  /// The matrices of all gates side by side, each with its own scale.
  GraphValue joined_weights(size_t first) const {
    const TfliteValue& sample = call_.input(first + Forget);
    require(sample.rank() == 2, "its weights must be matrices");
    std::vector<std::byte> bytes;
    Quantization how{.type = sample.type(), .axis = 0};
    bool stays_narrow = true;
    for (const size_t gate : gates_) {
      const TfliteValue& part = call_.input(first + gate);
      require(part.shape() == sample.shape(), "the weights of its gates differ in shape");
      stays_narrow = stays_narrow && part.constant && part.constant->type() == how.type &&
                     part.quantization && !part.quantization->axis;
      if (!stays_narrow) break;
      const std::vector<std::byte> more = part.constant->to_bytes();
      bytes.insert(bytes.end(), more.begin(), more.end());
      how.scales.insert(how.scales.end(), part.constant->shape()[0], part.quantization->scales[0]);
      how.zero_points.resize(how.scales.size(), part.quantization->zero_points[0]);
    }
    if (stays_narrow) {
      const TfliteValue joined{.constant = Tensor::from_bytes(
                                   bytes, {std::ssize(how.scales), sample.constant->shape()[1]}, how.type),
                               .quantization = how};
      return permuted(joined.as_real(graph_, fmt::format("input{}", first), {1, 0}), {1, 0});
    }
    GraphValues parts;
    for (const size_t gate : gates_) parts.push_back(call_.real_permuted(first + gate, {1, 0}));
    return graph_.concat(parts, 1);
  }

  /// In an int8 layer, each term of a gate is an int16 with 12 bits of fraction, and so lies within 8 of 0.
  GraphValue saturated(const GraphValue& term) const {
    if (!call_.input(0).quantization || is_normalized()) return term;
    const Quantization fixed_point{.type = DataType::Int16, .scales = {0x1p-12F}, .zero_points = {0}};
    return dequantized(graph_, quantized(graph_, term, fixed_point), fixed_point);
  }

  GraphValue clipped(const GraphValue& x, std::string_view option) const {
    const double bound = call_.options.real(option);
    return bound > 0 ? graph_.node("Clip", {x, graph_.scalar("low", -bound), graph_.scalar("high", bound)})
                     : x;
  }

  /// What a gate's function is applied to.
  GraphValue gate_input(const GraphValues& sums, size_t gate, const GraphValue& cell_state) const {
    constexpr float kEpsilon = 1e-8F;
    GraphValue x = sums[gate - gates_.front()];
    const size_t peephole = kPeepholes + std::min<size_t>(gate, Cell);
    if (gate != Cell && call_.has_input(peephole))
      x = graph_.node("Add", {x, graph_.node("Mul", {cell_state, call_.real(peephole)})});
    if (!is_normalized()) return x;
    return graph_.node("LayerNormalization",
                       {x, call_.real(kNormalizations + gate), call_.real(kBiases + gate)},
                       {float_attribute("epsilon", kEpsilon)});
  }

  /// The next real output, and the next stored cell.
  std::pair<GraphValue, GraphValue> cell(const GraphValue& all_sums, const InPlaceState& c,
                                         const GraphValue& stored_c) const {
    const GraphValues sums = graph_.node(
        "Split", {all_sums}, {int_attribute("axis", 1), int_attribute("num_outputs", std::ssize(gates_))},
        gates_.size());
    const auto gate_of = [&](size_t gate, const GraphValue& state) {
      return graph_.node("Sigmoid", {gate_input(sums, gate, state)});
    };
    const auto activated = [&](const GraphValue& x) {
      return apply_tflite_activation(call_, call_.options.integer("activation"), x);
    };
    const GraphValue before = c.to_real(stored_c);
    const GraphValue forget = gate_of(Forget, before);
    const GraphValue input = gates_.front() == Input
                                 ? gate_of(Input, before)
                                 : graph_.combine("Sub", {graph_.scalar("one", 1), forget});
    const GraphValue next_c = c.to_stored(
        clipped(graph_.node("Add", {graph_.node("Mul", {forget, before}),
                                    graph_.node("Mul", {input, activated(gate_input(sums, Cell, before))})}),
                "cell_clip"));
    const GraphValue after = c.to_real(next_c);
    GraphValue h = graph_.node("Mul", {gate_of(Output, after), activated(after)});
    if (call_.has_input(kProjection)) {
      const GraphValue bias = call_.has_input(kProjection + 1) ? call_.real(kProjection + 1) : GraphValue();
      h = clipped(graph_.node("Gemm", {h, call_.real_permuted(kProjection, {1, 0}), bias}), "proj_clip");
    }
    return {h, next_c};
  }

  TfliteCall& call_;
  GraphBuilder& graph_;
  std::vector<size_t> gates_;
};

/// Each filter projects the input, remembers its last few results, and weighs those.
void convert_svdf(TfliteCall& call) {
  GraphBuilder& graph = call.graph;
  const GraphValue x = call.real_permuted(0, {0, 1});
  const GraphValue over_time = call.real_permuted(2, {0, 1});
  const int64_t filters = over_time.size(0);
  const int64_t memory = over_time.size(1);
  const int64_t rank = call.options.integer("rank");
  require(rank > 0 && filters % rank == 0 && memory > 0, "its rank, {}, does not suit its {} filters", rank,
          filters);
  const InPlaceState state(call, 4, "memory", x, checked_mul(filters, memory));
  const GraphValue newest = state.to_stored(graph.node("MatMul", {x, call.real_permuted(1, {1, 0})}));
  const GraphValue older =
      graph.slice(graph.reshape(state.first(), {x.dim(0), filters, memory}), {2}, {1}, {memory});
  const GraphValue window = graph.concat({older, graph.unsqueeze(newest, {2})}, 2);
  state.update(graph.reshape(window, state.first().shape));
  const GraphValue weighed = graph.node("Mul", {state.to_real(window), over_time});
  GraphValue y = graph.reduce("ReduceSum", graph.reshape(weighed, {x.dim(0), filters / rank, rank * memory}),
                              {2}, false);
  if (const GraphValue bias = bias_of(call, 3, 4, 2); !bias.name.empty()) y = graph.node("Add", {y, bias});
  // In integers, only the output's range limits the result.
  call.set_real(call.input(0).quantization ? y : call.activated(y));
}

}  // namespace

void add_tflite_recurrent(TfliteTable& table) {
  table.builtin["UNIDIRECTIONAL_SEQUENCE_LSTM"] = {[](TfliteCall& call) { SequenceLstm(call).convert(); }};
  table.builtin["SVDF"] = {convert_svdf};
}

}  // namespace tercel
