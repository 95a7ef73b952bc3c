#include "ops/control/body.h"

#include "base/memory_charge.h"
#include "base/text.h"
#include "ops/common/stacking.h"

namespace tercel {

void require_graph_outputs(const NodeContext& node, std::string_view attribute, size_t count) {
  const size_t actual = node.get_graph(attribute).outputs.size();
  require(actual == count, "the graph '{}' must have {}, but has {}", attribute,
          counted(static_cast<int64_t>(count), "output"), actual);
}

bool truth_of(const Value& condition) {
  const Tensor& tensor = condition.tensor();
  if (tensor.size() != 1) {
    reject("the condition must be a single value, but has shape {}", list_text(tensor.shape()));
  }
  return tensor.values<bool>().front();
}

void require_condition(const ValueInfo& condition) {
  if (condition.kind != TypeKind::Tensor || condition.type != DataType::Bool) {
    reject("the condition must be a bool, but is {}", describe(condition));
  }
}

void require_carried_type(const ValueInfo& given, const ValueInfo& next, size_t position) {
  if (same_value_type(given, next)) return;
  reject("carried value {} must keep its type, but enters the body as {} and leaves it as {}", position,
         describe(given), describe(next));
}

void add_scan_row(std::vector<Value>& rows, Value row) {
  // The rows may all be one tensor, which is charged only once. The old list and the new exist together.
  if (rows.size() == rows.capacity()) {
    const MemoryCharge growth(3 * rows.size() * sizeof(Value));
    rows.reserve(2 * rows.size());
  }
  rows.push_back(std::move(row));
}

ScanOutput::ScanOutput(const Graph& body, size_t position, int64_t axis) : axis_(axis) {
  // Inference leaves these behind, and comes before any run.
  if (position >= body.value_infos.size()) return;
  const Type& type = body.value_infos[position].type;
  type_ = type.element;
  if (!type.shape) return;
  for (const DeclaredDim& dim : *type.shape) row_shape_.push_back(std::max<int64_t>(dim.size.value_or(0), 0));
}

ValueInfo ScanOutput::facts(const ValueInfo& row, const Dim& iterations) const {
  if (row.kind != TypeKind::Tensor) reject("a scan output must be a tensor, but one is {}", describe(row));
  ValueInfo all = facts_of_one(row);
  all.optional = false;
  if (all.shape) {
    all.shape->insert(all.shape->begin() + resolve_axis(axis_, std::ssize(*all.shape) + 1), iterations);
  }
  return all;
}

Tensor ScanOutput::gather(std::span<const Value> rows) const {
  if (!rows.empty()) return stacked(rows, axis_);
  Shape shape = row_shape_;
  shape.insert(shape.begin() + resolve_axis(axis_, std::ssize(shape) + 1), 0);
  return Tensor::zeros(std::move(shape), type_);
}

}  // namespace tercel
