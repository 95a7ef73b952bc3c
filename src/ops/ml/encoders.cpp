// LabelEncoder, CategoryMapper and OneHotEncoder.

#include <algorithm>
#include <numeric>

#include "ops/ml/key_index.h"
#include "ops/ml/ml_node.h"
#include "ops/registry.h"

namespace tercel {
namespace {

struct LabelTable {
  Tensor keys;
  Tensor values;
};

/// A table that is read in whichever direction suits the input.
LabelTable two_way_table(const NodeContext& node, const Tensor& strings, const Tensor& integers) {
  node.require_type(0, {DataType::String, DataType::Int64});
  return node.type(0) == DataType::String ? LabelTable{strings, integers} : LabelTable{integers, strings};
}

LabelTable category_mapper_table(const NodeContext& node) {
  return two_way_table(node, vector_tensor(node.get_strings("cats_strings")),
                       vector_tensor(node.get_ints("cats_int64s")));
}

LabelTable label_encoder_table(const NodeContext& node) {
  if (node.opset() >= 2) {
    return {required_list(node, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
            required_list(node, {"values_strings", "values_int64s", "values_floats", "values_tensor"})};
  }
  const std::vector<std::string> classes = node.get_strings("classes_strings");
  std::vector<int64_t> positions(classes.size());
  std::iota(positions.begin(), positions.end(), 0);
  return two_way_table(node, vector_tensor(classes), vector_tensor(positions));
}

Tensor default_label(const NodeContext& node, DataType type) {
  node.ignore({"default_string", "default_int64", "default_float"});
  if (node.has("default_tensor")) {
    Tensor value = node.get_tensor("default_tensor");
    if (value.type() != type || value.size() != 1)
      reject("'default_tensor' must be a single {}, but is {}", type, value.to_string());
    return value;
  }
  if (type == DataType::String) return scalar_tensor(node.get_string("default_string", "_Unused"));
  if (is_float(type)) return scalar_tensor(node.get_float("default_float", -0.0F)).cast(type);
  return scalar_tensor(node.get_int("default_int64", -1)).cast(type);
}

class LabelMapper final : public Operator {
 public:
  LabelMapper(const NodeContext& node, LabelTable (*read_table)(const NodeContext&))
      : table_(read_table(node)), index_(table_.keys), default_(default_label(node, table_.values.type())) {
    require(table_.keys.size() == table_.values.size(), "there are {} keys, but {} values",
            table_.keys.size(), table_.values.size());
  }

  void infer_types(InferContext& context) const override {
    context.require_type(0, {table_.keys.type()});
    context.set_type(0, table_.values.type());
  }

  void infer_shapes(InferContext& context) const override { context.set_shape(0, context.shape(0)); }

  void run(RunContext& context) const override {
    gather_from_table(table_.values, index_.find(context.input(0), context), default_, context.output(0));
  }

 private:
  LabelTable table_;
  KeyIndex index_;
  Tensor default_;
};

class OneHotEncoder final : public Operator {
 public:
  explicit OneHotEncoder(const NodeContext& node)
      : categories_(required_list(node, {"cats_int64s", "cats_strings"})),
        index_(categories_),
        allows_unknown_(node.get_flag("zeros", true)) {}

  void infer_types(InferContext& context) const override {
    if (categories_.type() == DataType::String) {
      context.require_type(0, {DataType::String});
    } else {
      context.require_number(0);
    }
    context.set_type(0, DataType::Float32);
  }

  void infer_shapes(InferContext& context) const override {
    Dims shape = context.shape(0);
    shape.emplace_back(categories_.size());
    context.set_shape(0, std::move(shape));
  }

  void run(RunContext& context) const override {
    const IntSpan positions = index_.find(context.input(0), context);
    const std::span<float> y = context.write<float>(0);
    std::fill(y.begin(), y.end(), 0.0F);
    for (int64_t i = 0; i < std::ssize(positions); ++i) {
      if (positions[i] != KeyIndex::kAbsent) {
        y[i * categories_.size() + positions[i]] = 1;
      } else if (!allows_unknown_) {
        reject("{} is not one of the categories; set 'zeros' to 1 to encode it as all zeros",
               element_text(context.input(0), i));
      }
    }
  }

 private:
  Tensor categories_;
  KeyIndex index_;
  bool allows_unknown_;
};

}  // namespace

void register_encoders(OpRegistry& registry) {
  registry.add<LabelMapper>("LabelEncoder", {.domain = kMlDomain}, &label_encoder_table);
  registry.add<LabelMapper>("CategoryMapper", {.domain = kMlDomain}, &category_mapper_table);
  registry.add<OneHotEncoder>("OneHotEncoder", {.domain = kMlDomain});
}

}  // namespace tercel
