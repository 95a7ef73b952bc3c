#include "runtime/step_kinds.h"

#include "ops/step_spec.h"

namespace tercel {
namespace {

constexpr size_t kMostComparedBytes = 512;
constexpr size_t kMostSpecsOfOneKey = 32;

/// Returns false if there are too many values.
template <class T>
bool add_to_kind_key(std::string& key, std::span<const T> values) {
  if (values.size_bytes() > kMostComparedBytes) return false;
  key += std::to_string(values.size()) + ':';
  if (!values.empty()) key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return true;
}

bool add_to_kind_key(std::string& key, const Tensor& tensor) {
  key += std::to_string(static_cast<int>(tensor.type())) + ' ';
  return tensor.type() != DataType::String && add_to_kind_key<int64_t>(key, tensor.shape()) &&
         add_to_kind_key<char>(key, raw_bytes(tensor));
}

bool add_to_kind_key(std::string& key, const Attribute& attribute) {
  key += fmt::format("@{} {} ", attribute.strings.size(), attribute.tensors.size());
  bool fits = attribute.graphs.empty() && attribute.sparse_tensors.empty() && attribute.types.empty() &&
              add_to_kind_key<char>(key, attribute.name) && add_to_kind_key<int64_t>(key, attribute.ints) &&
              add_to_kind_key<float>(key, attribute.floats);
  for (const std::string& text : attribute.strings) fits = fits && add_to_kind_key<char>(key, text);
  for (const NamedTensor& each : attribute.tensors) fits = fits && add_to_kind_key(key, each.tensor);
  return fits;
}

}  // namespace

int StepKinds::kind_of(const Node& node, const Step& step, const Program& program) {
  if (!step.op->is_deterministic()) return Step::kNoKind;
  std::string key = fmt::format("{} {} {} ", node.domain, node.op_type, node.opset);
  for (const int slot : step.inputs) {
    const bool is_constant = slot != StepSlots::kNoSlot && program.is_constant(slot);
    key += slot == StepSlots::kNoSlot ? '-' : is_constant ? '=' : '<';
    if (!is_constant) continue;
    const std::optional<Tensor>& contents = program.constants[slot].constant;
    if (!contents || !add_to_kind_key(key, *contents)) return Step::kNoKind;
  }
  for (const int slot : step.outputs) key += slot == StepSlots::kNoSlot ? '.' : '>';
  for (const Attribute& attribute : node.attributes) {
    if (!add_to_kind_key(key, attribute)) return Step::kNoKind;
  }

  std::vector<Kind>& kinds = kinds_[std::move(key)];
  for (const Kind& kind : kinds) {
    if (node.step && kind.spec ? node.step->equals(*kind.spec) : node.step == kind.spec) return kind.number;
  }
  if (kinds.size() == kMostSpecsOfOneKey) return Step::kNoKind;
  kinds.push_back({count_, node.step});
  return count_++;
}

}  // namespace tercel
