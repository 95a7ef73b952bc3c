#include "tercel/value.h"

#include "base/text.h"
#include "tensor/access.h"

namespace tercel {

Value Value::sequence(std::vector<Value> items) {
  Value value;
  value.kind_ = Kind::Sequence;
  value.items_ = std::make_shared<std::vector<Value>>(std::move(items));
  return value;
}

Value Value::map(Tensor keys, Tensor values) {
  if (keys.rank() != 1 || keys.shape() != values.shape()) {
    fail(ErrorCode::InvalidArgument, "a map needs 1-D keys and values of one length, not {} and {}",
         list_text(keys.shape()), list_text(values.shape()));
  }
  Value value = sequence({std::move(keys), std::move(values)});
  value.kind_ = Kind::Map;
  return value;
}

std::span<const Value> Value::items() const {
  if (kind_ != Kind::Sequence) fail_kind(Kind::Sequence);
  return *items_;
}

std::vector<Value> TensorAccess::take_items(Value sequence) {
  const std::span<const Value> items = sequence.items();
  const auto list = std::move(sequence.items_);
  // `Value::sequence` makes the list, which is not const itself.
  if (list.use_count() == 1) return std::move(const_cast<std::vector<Value>&>(*list));
  return {items.begin(), items.end()};
}

const Tensor& Value::map_keys() const {
  if (kind_ != Kind::Map) fail_kind(Kind::Map);
  return items_->front().tensor();
}

const Tensor& Value::map_values() const {
  if (kind_ != Kind::Map) fail_kind(Kind::Map);
  return items_->back().tensor();
}

void Value::fail_kind(Kind requested) const {
  fail(ErrorCode::InvalidArgument, "expected {}, but got {}", describe(requested), describe(kind_));
}

std::string_view describe(Value::Kind kind) {
  switch (kind) {
    case Value::Kind::Tensor: return "a tensor";
    case Value::Kind::Sequence: return "a sequence";
    case Value::Kind::Map: return "a map";
    default: return "nothing";
  }
}

Value retained(const Value& value) {
  // The engine builds sequences and maps only from retained values.
  const bool borrowed =
      value.kind() == Value::Kind::Tensor && !TensorAccess::keeps_memory_alive(value.tensor());
  return borrowed ? value.tensor().clone() : value;
}

Value deep_copy(const Value& value) {
  if (value.kind() == Value::Kind::None) return {};
  if (value.kind() == Value::Kind::Tensor) return value.tensor().clone();
  if (value.kind() == Value::Kind::Map)
    return Value::map(value.map_keys().clone(), value.map_values().clone());
  std::vector<Value> items;
  for (const Value& item : value.items()) items.push_back(deep_copy(item));
  return Value::sequence(std::move(items));
}

}  // namespace tercel
