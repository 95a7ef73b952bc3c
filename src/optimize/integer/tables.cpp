// A byte has 256 values, so any element-wise function from one byte to another is a table. The plain
// operators fill it in.

#include <numeric>

#include "ops/evaluate.h"
#include "optimize/integer/bytes.h"
#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/byte_steps.h"
#include "tensor/access.h"

namespace tercel {
namespace {

constexpr int64_t kByteValues = 256;

kernels::ByteTable identity_table() {
  kernels::ByteTable table;
  std::iota(table.begin(), table.end(), 0);
  return table;
}

Tensor tensor_of(const kernels::ByteTable& table, DataType type) {
  return vector_tensor(std::vector<uint8_t>(table.begin(), table.end())).cast(type);
}

bool maps_elements(const Node& node, const Rewriter& rewriter) {
  if (node.outputs.size() != 1 || node.inputs.empty() || node.step) return false;
  const std::optional<Quantization> quantization = quantization_of(&node, rewriter);
  // Their further inputs do not broadcast against the first.
  if (quantization || is_op(node, "Clip") || is_op(node, "PRelu")) {
    const auto is_fixed = [&](const std::string& name) { return name.empty() || rewriter.constant(name); };
    if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_fixed)) return false;
  }
  return quantization ? !quantization->axis : node.opset >= 7 && traits_of(node).elementwise;
}

/// Computes a value for each of the 256 values of the one 8-bit tensor that it comes from.
class Tabulator {
 public:
  /// With `opens_tables`, the result of a table counts as a function of that table's input.
  Tabulator(const Rewriter& rewriter, bool opens_tables) : rewriter_(rewriter), opens_tables_(opens_tables) {}

  const std::string& source() const { return source_; }

  std::optional<Tensor> result_of(const Node& node) {
    if (--nodes_left_ < 0 || !maps_elements(node, rewriter_)) return std::nullopt;
    std::vector<ValueInfo> infos(node.inputs.size());
    std::vector<const ValueInfo*> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const std::optional<Tensor> values = values_of(node.inputs[i]);
      if (!values) return std::nullopt;
      inputs[i] = &(infos[i] = constant_info(*values));
    }
    const std::unique_ptr<Operator> op = definition_of(node).make(NodeContext(node, inputs));
    InferContext context(node, inputs);
    infer_outputs(*op, context);
    ModelAllowance allowance;
    fold_outputs(*op, context, kShapeDataBytes, allowance);
    return context.output(0).constant;
  }

 private:
  std::optional<Tensor> values_of(const std::string& name) {
    if (const Tensor* constant = rewriter_.constant(name))
      return constant->size() == 1 ? std::optional(constant->reshape({})) : std::nullopt;
    const Node* producer = rewriter_.producer(name);
    const DataType type = rewriter_.info(name).type;
    if (!is_byte_type(type)) return producer ? result_of(*producer) : std::nullopt;
    const auto* table = opens_tables_ && name != source_ ? spec_of<TableSpec>(producer) : nullptr;
    const std::string& source = table ? producer->inputs[0] : name;
    if (source_.empty()) source_ = source;
    if (source != source_) return std::nullopt;
    return tensor_of(table ? table->table : identity_table(), type);
  }

  const Rewriter& rewriter_;
  bool opens_tables_;
  int nodes_left_ = 32;
  std::string source_;
};

/// Two tables become one, unless the first is still needed and does more than flip signs.
bool join_tables(const Node& node, TableSpec spec, Rewriter& rewriter) {
  if (spec.table == identity_table() && spec.result == rewriter.info(node.inputs[0]).type)
    return rewriter.forward(node.inputs[0]);
  const Node* before = rewriter.producer(node.inputs[0]);
  const auto* first = spec_of<TableSpec>(before);
  if (!first || (first->table != kernels::kSignFlip && !rewriter.sole_producer(node.inputs[0]))) return false;
  const kernels::ByteTable second = spec.table;
  for (int64_t i = 0; i < kByteValues; ++i) spec.table[i] = second[first->table[i]];
  rewriter.add_absorbing(make_step(spec, before->inputs, node.outputs[0]));
  return true;
}

}  // namespace

bool tabulate_bytes(const Node& node, Rewriter& rewriter) {
  if (const auto* spec = spec_of<TableSpec>(node)) return join_tables(node, *spec, rewriter);
  if (node.outputs.empty() || node.outputs[0].empty() || !is_byte_type(rewriter.info(node.outputs[0]).type))
    return false;
  for (const bool opens_tables : {false, true}) {
    Tabulator tabulator(rewriter, opens_tables);
    const std::optional<Tensor> values = tabulator.result_of(node);
    // A constant of a higher rank would add axes.
    if (!values || values->size() != kByteValues || rewriter.rank(tabulator.source()) < 0 ||
        rewriter.rank(tabulator.source()) != rewriter.rank(node.outputs[0])) {
      continue;
    }
    TableSpec spec;
    const bool is_signed = values->type() == DataType::Int8;
    std::ranges::transform(raw_bytes(*values), spec.table.begin(),
                           [&](uint8_t byte) { return is_signed ? kernels::kSignFlip[byte] : byte; });
    add_with_unsigned_outputs(make_step(spec, {tabulator.source()}, node.outputs[0]), rewriter);
    return true;
  }
  return false;
}

}  // namespace tercel
