#include "base/text.h"
#include "ops/common/value_facts.h"
#include "ops/registry.h"

namespace tercel {
namespace {

void require_position_type(const InferContext& context, size_t i) {
  require_tensor(context, i);
  context.require_type(i, {DataType::Int32, DataType::Int64});
}

/// The position in input `i`, by default the last one allowed. Inserting allows one past the last item.
int64_t position_in_sequence(RunContext& context, size_t i, bool inserting) {
  const int64_t length = std::ssize(context.input_value(0).items());
  const int64_t last = inserting ? length : length - 1;
  const auto position = context.read_scalar<int64_t>(i, last);
  if (position < -length || position > last) {
    reject("position {} is out of range for a sequence of {}", position, counted(length, "item"));
  }
  return position < 0 ? position + length : position;
}

/// `items` widened so that it also holds for input `i`.
ValueInfo with_new_item(const ValueInfo& items, const InferContext& context, size_t i) {
  const ValueInfo& item = context.input(i);
  if (!same_value_type(items, item)) {
    reject("a sequence's items must have one type, but input {} is {} and the others are {}", i,
           describe(item), describe(items));
  }
  return common_facts(items, item, context.data_causes());
}

class SequenceEmpty final : public ValueOperator {
 public:
  explicit SequenceEmpty(const NodeContext& node) : type_(node.get_data_type("dtype", DataType::Float32)) {}

  void infer_types(InferContext& context) const override {
    context.set_output(0, sequence_info(tensor_info(type_)));
  }
  void run(RunContext& context) const override { context.set_output(0, Value::sequence({})); }

 private:
  DataType type_;
};

class SequenceConstruct final : public ValueOperator {
 public:
  void infer_types(InferContext& context) const override {
    require_tensor(context, 0);
    ValueInfo items = without_contents(context.input(0));
    for (size_t i = 1; i < context.input_count(); ++i) items = with_new_item(items, context, i);
    context.set_output(0, sequence_info(std::move(items)));
  }

  void run(RunContext& context) const override {
    std::vector<Value> items;
    for (size_t i = 0; i < context.input_count(); ++i) items.push_back(retained(context.input(i)));
    context.set_output(0, Value::sequence(std::move(items)));
  }
};

class SequenceInsert final : public ValueOperator {
 public:
  void infer_types(InferContext& context) const override {
    require_tensor(context, 1);
    require_position_type(context, 2);
    context.set_output(0, sequence_info(with_new_item(sequence_items(context, 0), context, 1)));
  }

  void run(RunContext& context) const override {
    const int64_t position = position_in_sequence(context, 2, /*inserting=*/true);
    std::vector<Value> items = TensorAccess::take_items(context.take_input(0));
    items.insert(items.begin() + position, retained(context.input(1)));
    context.set_output(0, Value::sequence(std::move(items)));
  }
};

class SequenceErase final : public ValueOperator {
 public:
  void infer_types(InferContext& context) const override {
    require_position_type(context, 1);
    context.set_output(0, sequence_info(sequence_items(context, 0)));
  }

  void run(RunContext& context) const override {
    const int64_t position = position_in_sequence(context, 1, /*inserting=*/false);
    std::vector<Value> items = TensorAccess::take_items(context.take_input(0));
    items.erase(items.begin() + position);
    context.set_output(0, Value::sequence(std::move(items)));
  }
};

class SequenceAt final : public ValueOperator {
 public:
  void infer_types(InferContext& context) const override {
    require_position_type(context, 1);
    context.set_output(0, facts_of_one(sequence_items(context, 0)));
  }

  void run(RunContext& context) const override {
    const int64_t position = position_in_sequence(context, 1, /*inserting=*/false);
    context.set_output(0, context.input_value(0).items()[position]);
  }
};

class SequenceLength final : public ValueOperator {
 public:
  void infer_types(InferContext& context) const override {
    sequence_items(context, 0);
    context.set_output(0, tensor_info(DataType::Int64, Dims()));
  }

  void run(RunContext& context) const override {
    context.set_output(0, scalar_tensor<int64_t>(std::ssize(context.input_value(0).items())));
  }
};

}  // namespace

void register_sequence(OpRegistry& registry) {
  const auto taking = [](Arity inputs) { return Schema{.since = 11, .inputs = inputs, .any_kind = true}; };
  registry.add<SequenceEmpty>("SequenceEmpty", taking({0}));
  registry.add<SequenceConstruct>("SequenceConstruct", taking({1, Arity::kMany}));
  registry.add<SequenceInsert>("SequenceInsert", taking({2, 3}));
  registry.add<SequenceErase>("SequenceErase", taking({1, 2}));
  registry.add<SequenceAt>("SequenceAt", taking({2}));
  registry.add<SequenceLength>("SequenceLength", taking({1}));
}

}  // namespace tercel
