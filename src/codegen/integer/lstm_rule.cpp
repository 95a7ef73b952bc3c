#include <cmath>

#include "codegen/integer/integer_rules.h"
#include "codegen/integer/lstm_step.h"
#include "ops/evaluate.h"
#include "optimize/integer/bytes.h"
#include "optimize/match.h"

namespace tercel {
namespace {

/// The importer's body has about 25.
constexpr size_t kMostLstmNodes = 64;

bool converts_numbers(const Node& node) {
  return is_op(node, "QuantizeLinear") || is_op(node, "DequantizeLinear");
}

class LstmMatcher {
 public:
  LstmMatcher(const Node& scan, const Graph& body, Rewriter& rewriter)
      : scan_(scan), body_(body), rewriter_(rewriter) {
    for (const Node& node : body.nodes) {
      for (const std::string& output : node.outputs) inside_[output] = &node;
    }
  }

  bool match() {
    const Node* reshape = rewriter_.producer(scan_.inputs[2], "Reshape");
    const std::optional<Shape> terms = static_shape(rewriter_.info(scan_.inputs[2]));
    projection_ = reshape ? operation(reshape->inputs[0]) : nullptr;
    if (!projection_ || !is_op(*projection_, "Gemm") || !projection_->attributes.empty() ||
        input_name(*projection_, 2).empty() || !terms || terms->size() != 3 || element_count(*terms) == 0 ||
        !has_lstm_formulas()) {
      return false;
    }
    const std::optional<Shape> rows = static_shape(rewriter_.info(projection_->inputs[0]));
    sizes_ = {(*terms)[0], (*terms)[1], rows.value_or(Shape{0}).back(), (*terms)[2] / 4};
    const auto is_state = [&](size_t i) {
      return static_shape(rewriter_.info(scan_.inputs[i])) == Shape{sizes_.batch, sizes_.hidden};
    };
    if (rows != Shape{sizes_.batch * sizes_.steps, sizes_.features} || sizes_.features == 0 || !is_state(0) ||
        !is_state(1))
      return false;
    return rewriter_.info(scan_.inputs[0]).type == DataType::Float32 ? add_float_step() : add_integer_step();
  }

 private:
  const Node* producer(const std::string& name) const {
    const auto found = inside_.find(name);
    return found == inside_.end() ? rewriter_.producer(name) : found->second;
  }

  /// The value before any Identity and, if asked, any change between floats and integers.
  std::string source(const std::string& name, bool past_conversions = true) const {
    const Node* node = producer(name);
    const bool passes = node && (is_op(*node, "Identity") || (past_conversions && converts_numbers(*node)));
    return passes ? source(node->inputs[0], past_conversions) : name;
  }
  const Node* operation(const std::string& name) const { return producer(source(name)); }

  /// How the body computes a value, as text. It stops at `cell`, and at the parts of a Split.
  std::string formula(const std::string& value, const std::string& cell = "", int depth = 5) {
    const std::string& name = source(value);
    if (name == cell) return "cell";
    for (size_t i = 0; i < body_.inputs.size(); ++i) {
      if (name == body_.inputs[i].name) return {"hcx"[i]};
    }
    const Node* node = inside_.contains(name) ? producer(name) : nullptr;
    if (!node || depth == 0 || node->inputs.size() > 3) return "?";
    if (is_op(*node, "Split") && (!split_ || split_ == node)) {
      split_ = node;
      return fmt::format("gate{}", std::ranges::find(node->outputs, name) - node->outputs.begin());
    }
    if (is_op(*node, "MatMul")) return "MatMul(" + formula((recurrence_ = node)->inputs[0], cell, 0) + ")";
    std::string text = node->op_type + "(";
    for (const std::string& input : node->inputs)
      text += formula(input, cell, depth - 1) + (&input == &node->inputs.back() ? ")" : ", ");
    return text;
  }

  bool has_lstm_formulas() {
    std::string cell = body_.outputs[1].name;
    if (const Node* clip = operation(cell); clip && is_op(*clip, "Clip")) {
      const auto bound = [&](size_t i) {
        return scalar_beside(input_name(*clip, i), clip->inputs[0], rewriter_);
      };
      if (!bound(1) || !bound(2) || !(*bound(2) > 0) || *bound(1) != -*bound(2)) return false;
      limit_ = static_cast<float>(*bound(2));
      cell = clip->inputs[0];
    }
    return source(body_.outputs[0].name, false) == source(body_.outputs[2].name, false) &&
           formula(cell) == "Add(Mul(Sigmoid(gate1), c), Mul(Sigmoid(gate0), Tanh(gate2)))" &&
           formula(body_.outputs[0].name, source(body_.outputs[1].name)) ==
               "Mul(Sigmoid(gate3), Tanh(cell))" &&
           split_->inputs.size() == 1 && split_->outputs.size() == 4 && int_of(*split_, "axis", 0) == 1 &&
           formula(split_->inputs[0]) == "Add(x, MatMul(h))";
  }

  /// Weights may still be narrow, and in a part for each gate.
  std::optional<Tensor> constant_floats(const std::string& name) const {
    if (const Tensor* known = rewriter_.constant(name)) return *known;
    const Node* node = producer(name);
    if (!node || (!is_op(*node, "Concat") && !is_op(*node, "Cast") && !is_op(*node, "DequantizeLinear")))
      return std::nullopt;
    std::vector<ValueInfo> infos;
    std::vector<const ValueInfo*> inputs;
    infos.reserve(node->inputs.size());
    for (const std::string& input : node->inputs) {
      const std::optional<Tensor> value = constant_floats(input);
      if (!value) return std::nullopt;
      inputs.push_back(&infos.emplace_back(constant_info(*value)));
    }
    const std::unique_ptr<Operator> op = definition_of(*node).make(NodeContext(*node, inputs));
    InferContext context(*node, inputs);
    infer_outputs(*op, context);
    ModelAllowance allowance;
    fold_outputs(*op, context, INT32_MAX, allowance);
    return context.output(0).constant;
  }

  /// A matrix of `depth` rows, as a row for each gate's unit. Empty if it is something else.
  template <class T>
  std::vector<T> by_unit(const Tensor* matrix, int64_t depth) const {
    const int64_t units = 4 * sizes_.hidden;
    if (!matrix || matrix->size() != depth * units || matrix->shape().back() != units) return {};
    const std::vector<T> stored = to_vector<T>(*matrix);
    std::vector<T> rows(stored.size());
    for (int64_t i = 0; i < depth * units; ++i) rows[i % units * depth + i / units] = stored[i];
    return rows;
  }

  std::vector<float> floats_by_unit(const std::string& name, int64_t depth) const {
    const std::optional<Tensor> matrix = constant_floats(name);
    return by_unit<float>(matrix ? &*matrix : nullptr, depth);
  }

  bool add_float_step() {
    const auto rounds = [](const Node& node) { return is_op(node, "QuantizeLinear"); };
    const ClippedLstmSpec spec{{"LSTM"},
                               sizes_,
                               floats_by_unit(projection_->inputs[1], sizes_.features),
                               floats_by_unit(recurrence_->inputs[1], sizes_.hidden),
                               floats_by_unit(projection_->inputs[2], 1),
                               limit_};
    if (std::ranges::any_of(body_.nodes, rounds) ||
        rewriter_.producer(scan_.inputs[2])->inputs[0] != projection_->outputs[0] ||
        spec.input_weights.empty() || spec.state_weights.empty() || spec.bias.empty()) {
      return false;
    }
    Node step = as_step(scan_, spec);
    step.inputs = {projection_->inputs[0], scan_.inputs[0], scan_.inputs[1]};
    rewriter_.add(std::move(step));
    return true;
  }

  /// The stored biases of all gates.
  std::vector<int32_t> integer_biases() const {
    const Node* joined = rewriter_.producer(projection_->inputs[2], "Concat");
    std::vector<int32_t> biases;
    for (const std::string& part : joined ? joined->inputs : std::vector<std::string>()) {
      const Tensor* stored = rewriter_.constant(source(part));
      if (!stored || stored->type() != DataType::Int32) return {};
      std::ranges::copy(to_vector<int32_t>(*stored), std::back_inserter(biases));
    }
    return biases;
  }

  std::optional<FixedProductSpec> gate_product(const Node& product, int64_t depth,
                                               std::vector<int32_t> biases) const {
    const std::optional<StoredBytes> input = stored_bytes(producer(product.inputs[0]), rewriter_);
    const std::optional<Quantization> how =
        byte_quantization(producer(product.inputs[1]), "DequantizeLinear", rewriter_);
    const std::vector<int8_t> weights = by_unit<int8_t>(rewriter_.constant(source(product.inputs[1])), depth);
    if (!input || !how || how->type != DataType::Int8 || how->axis != 1 || !how->is_constant() ||
        weights.empty() || std::ssize(biases) != 4 * sizes_.hidden || depth > kDeepestByteSum) {
      return std::nullopt;
    }
    FixedProductSpec spec{.window = {.channels = depth},
                          .input_zero_point = input->scale.zero_point,
                          .result = DataType::Int32};
    for (int64_t i = 0; i < 4 * sizes_.hidden; ++i) {
      spec.filters.push_back({{weights.begin() + i * depth, weights.begin() + (i + 1) * depth},
                              how->zero_points[i],
                              biases[i],
                              Multiplier::of(std::ldexp(input->scale.scale * how->scales[i], 12))});
    }
    return spec;
  }

  bool add_integer_step() {
    const std::optional<FixedProductSpec> of_input =
        gate_product(*projection_, sizes_.features, integer_biases());
    const std::optional<FixedProductSpec> of_state =
        gate_product(*recurrence_, sizes_.hidden, std::vector<int32_t>(4 * sizes_.hidden));
    const auto h = byte_scale(producer(source(body_.outputs[0].name, false)), "QuantizeLinear", rewriter_);
    const std::optional<Quantization> c =
        quantization_of(producer(source(body_.outputs[1].name, false)), rewriter_);
    if (!of_input || !of_state || h != stored_bytes(producer(recurrence_->inputs[0]), rewriter_)->scale ||
        !c || c->type != DataType::Int16 || c->zero_points != std::vector{0}) {
      return false;
    }
    const double power = std::round(std::log2(c->scales[0]));
    if (!(power >= -20 && power <= -4) || std::abs(std::log2(c->scales[0]) - power) > 1e-3) return false;
    const FixedLstmSpec spec{
        {"LSTM"},
        sizes_,
        *of_input,
        *of_state,
        static_cast<int32_t>(power),
        std::isinf(limit_) ? 32768 : static_cast<int32_t>(std::min(double{limit_} / c->scales[0], 32767.0)),
        Multiplier::of(0x1p-30 / h->scale)};
    Node step = as_step(scan_, spec);
    step.inputs = {add_unsigned(producer(projection_->inputs[0])->inputs[0], rewriter_),
                   add_unsigned(scan_.inputs[0], rewriter_), scan_.inputs[1]};
    add_with_unsigned_outputs(std::move(step), rewriter_);
    return true;
  }

  const Node& scan_;
  const Graph& body_;
  Rewriter& rewriter_;
  std::unordered_map<std::string, const Node*> inside_;
  const Node* projection_ = nullptr;
  const Node* recurrence_ = nullptr;
  const Node* split_ = nullptr;
  LstmSizes sizes_;
  float limit_ = INFINITY;
};

}  // namespace

bool recognise_tflite_lstm(const Node& node, Rewriter& rewriter) {
  if (!is_op(node, "Scan") || node.inputs.size() != 3 || node.outputs.size() != 3 ||
      std::ranges::count(node.outputs, "") > 0) {
    return false;
  }
  const std::vector<int64_t> second{1};
  const Graph& body = find_attribute(node, "body")->graphs.front();
  return node.attributes.size() == 4 && int_of(node, "num_scan_inputs", 0) == 1 &&
         ints_of(node, "scan_input_axes") == second && ints_of(node, "scan_output_axes") == second &&
         body.nodes.size() <= kMostLstmNodes && LstmMatcher(node, body, rewriter).match();
}

}  // namespace tercel
