// The changes between opsets that make an old node invalid, or give it another meaning. Most versions of an
// operator only add types or options, and need nothing here.

#include "optimize/upgrade_opset.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/operator.h"
#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

class NodeUpgrade {
 public:
  NodeUpgrade(Node node, int64_t target, Analysis& analysis)
      : node_(std::move(node)), target_(target), analysis_(analysis) {}

  std::vector<Node> apply() && {
    drop_retired_attributes();
    move_lists_to_inputs();
    write_old_defaults();
    if (is_before(11, {"Clip"})) upgrade_clip();
    if (is_before(12, {"Dropout"})) upgrade_dropout();
    if (is_before(14, {"BatchNormalization"})) upgrade_batch_normalization();
    if (is_before(21, {"GroupNormalization"})) upgrade_group_normalization();
    if (is_before(11, {"OneHot"})) upgrade_one_hot();
    if (is_before(13, {"Softmax", "LogSoftmax", "Hardmax"})) upgrade_softmax();
    if (is_before(13, {"Resize"}) || is_op(node_, "Upsample")) upgrade_resize();
    if (is_op(node_, "Scatter")) node_.op_type = "ScatterElements";
    if (is_before(9, {"Scan"})) refuse("its batch axis");
    if (is_before(29, {"HammingWindow"})) refuse("its coefficients");

    before_.push_back(std::move(node_));
    before_.insert(before_.end(), after_.begin(), after_.end());
    for (Node& node : before_) node.opset = target_;
    return std::move(before_);
  }

 private:
  /// True for a node of one of these types that has to cross the change in `opset`.
  bool is_before(int64_t opset, std::initializer_list<std::string_view> op_types) const {
    return node_.opset < opset && opset <= target_ && std::ranges::count(op_types, node_.op_type) > 0;
  }

  [[noreturn]] void refuse(std::string_view what) const {
    unsupported("{} is of opset {}, and opset {} cannot express {}; export the model again at a newer opset",
                describe(node_), node_.opset, target_, what);
  }

  const ValueInfo& input(size_t i) const { return analysis_.facts.at(node_.inputs[i]); }
  bool has(std::string_view attribute) const { return find_attribute(node_, attribute) != nullptr; }
  void drop(std::string_view attribute) {
    std::erase_if(node_.attributes, [&](const Attribute& each) { return each.name == attribute; });
  }

  std::string constant(const Tensor& tensor) {
    std::string name = analysis_.names.fresh("constant");
    analysis_.facts[name] = constant_info(tensor);
    return name;
  }
  std::string integers(const std::vector<int64_t>& values) { return constant(vector_tensor(values)); }

  void set_input(size_t i, std::string name) {
    node_.inputs.resize(std::max(node_.inputs.size(), i + 1));
    node_.inputs[i] = std::move(name);
  }
  /// Returns the result of a new node ahead of this one.
  std::string add_before(std::string op_type, std::vector<std::string> inputs,
                         std::vector<Attribute> attributes = {}) {
    std::string result = analysis_.names.fresh(node_.inputs.front());
    before_.push_back(make_node(std::move(op_type), std::move(inputs), result, std::move(attributes)));
    return result;
  }
  /// Passes an output through a new node, whose first input it becomes.
  void add_after(size_t output, std::string op_type, std::vector<std::string> inputs, Attribute attribute) {
    std::string& name = node_.outputs[output];
    const std::string original = std::exchange(name, analysis_.names.fresh(name));
    inputs.insert(inputs.begin(), name);
    after_.push_back(make_node(std::move(op_type), std::move(inputs), original, {std::move(attribute)}));
  }

  void list_to_input(std::string_view attribute, size_t i) {
    if (const std::vector<int64_t> values = ints_of(node_, attribute); !values.empty())
      set_input(i, integers(values));
    drop(attribute);
  }
  /// The new input has the type of input 0.
  void float_to_input(std::string_view attribute, float fallback, size_t i) {
    set_input(i, constant(scalar_tensor(float_of(node_, attribute, fallback)).cast(input(0).type)));
    drop(attribute);
  }

  void drop_retired_attributes() {
    drop("consumed_inputs");
    if (is_before(7, {"RNN", "GRU", "LSTM"})) drop("output_sequence");
    // The analysis has given the second operand the axes that NumPy's broadcasting needs.
    if (is_before(
            7, {"Add", "And", "Div", "Equal", "Gemm", "Greater", "Less", "Mul", "Or", "Pow", "Sub", "Xor"})) {
      drop("axis");
      drop("broadcast");
    }
  }

  void move_lists_to_inputs() {
    if (is_before(13, {"ReduceSum", "Squeeze", "Unsqueeze"}) ||
        is_before(18, {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
                       "ReduceMin", "ReduceProd", "ReduceSumSquare"})) {
      list_to_input("axes", 1);
    }
    if (is_before(13, {"Split"})) list_to_input("split", 1);
    if (is_before(5, {"Reshape"})) {
      set_input(1, integers(ints_of(node_, "shape")));
      drop("shape");
    }
    if (is_before(10, {"Slice"})) {
      list_to_input("starts", 1);
      list_to_input("ends", 2);
      list_to_input("axes", 3);
    }
    if (is_before(11, {"Pad"})) {
      list_to_input(node_.opset < 2 ? "paddings" : "pads", 1);
      float_to_input("value", 0, 2);
    }
    if (is_before(10, {"TopK"})) {
      set_input(1, integers({int_of(node_, "k", 0)}));
      drop("k");
    }
    if (is_before(20, {"DFT"})) {
      set_input(2, constant(scalar_tensor(int_of(node_, "axis", 1))));
      drop("axis");
    }
  }

  void write_old_defaults() {
    if (is_before(4, {"Concat"})) set_attribute(node_, int_attribute("axis", int_of(node_, "axis", 1)));
    if (is_before(18, {"Split"}) && input_name(node_, 1).empty())
      set_attribute(node_, int_attribute("num_outputs", std::ssize(node_.outputs)));
    if (is_before(16, {"RoiAlign"}))
      set_attribute(node_, string_attribute("coordinate_transformation_mode", "output_half_pixel"));
    if (is_before(20, {"GridSample"})) {
      const std::string mode = string_of(node_, "mode", "linear");
      set_attribute(node_, string_attribute("mode", mode.starts_with("bi") ? mode.substr(2) : mode));
    }
    if (is_before(2, {"LpPool", "GlobalLpPool"})) {
      const float order = float_of(node_, "p", 2);
      if (order != std::trunc(order) || std::abs(order) > 0x1p24F)
        refuse("a 'p' that is not a small whole number");
      set_attribute(node_, int_attribute("p", static_cast<int64_t>(order)));
    }
  }

  void upgrade_clip() {
    constexpr float kLargest = std::numeric_limits<float>::max();
    float_to_input("min", -kLargest, 1);
    float_to_input("max", kLargest, 2);
  }

  void upgrade_dropout() {
    if (node_.opset < 7 && int_of(node_, "is_test", 0) == 0) {
      float_to_input("ratio", 0.5F, 1);
      set_input(2, constant(scalar_tensor(true)));
    }
    drop("is_test");
    drop("ratio");
    if (node_.opset < 10 && node_.outputs.size() > 1 && !node_.outputs[1].empty())
      add_after(1, "Cast", {}, int_attribute("to", static_cast<int64_t>(input(0).type)));
  }

  void upgrade_batch_normalization() {
    if (node_.outputs.size() > 1 || (node_.opset < 7 && int_of(node_, "is_test", 0) == 0))
      refuse("its training mode");
    if (int_of(node_, "spatial", 1) == 0) refuse("statistics for each position");
    drop("is_test");
    drop("spatial");
  }

  /// The scale and the bias had a value for each group, and now have one for each channel.
  void upgrade_group_normalization() {
    const std::string channels =
        add_before("Shape", {node_.inputs[0]}, {int_attribute("start", 1), int_attribute("end", 2)});
    const std::string repeats = add_before("Div", {channels, integers({int_of(node_, "num_groups", 1)})});
    for (const size_t i : {1, 2}) {
      const std::string column = add_before("Unsqueeze", {node_.inputs[i], integers({1})});
      node_.inputs[i] = add_before("Reshape", {add_before("Expand", {column, repeats}), channels});
    }
  }

  /// A negative index selected nothing, as the depth itself does.
  void upgrade_one_hot() {
    const DataType type = input(0).type;
    const std::string negative =
        add_before("Less", {node_.inputs[0], constant(scalar_tensor(0.0F).cast(type))});
    const std::string depth = add_before("Cast", {add_before("Reshape", {node_.inputs[1], integers({})})},
                                         {int_attribute("to", static_cast<int64_t>(type))});
    node_.inputs[0] = add_before("Where", {negative, depth, node_.inputs[0]});
  }

  /// It ran over all axes from `axis` on together.
  void upgrade_softmax() {
    const int64_t axis = int_of(node_, "axis", 1);
    set_attribute(node_, int_attribute("axis", -1));
    const std::optional<Dims>& shape = input(0).shape;
    if (axis == -1 || (shape && axis == std::ssize(*shape) - 1)) return;
    add_after(0, "Reshape", {add_before("Shape", {node_.inputs[0]})}, int_attribute("allowzero", 1));
    node_.inputs[0] = add_before("Flatten", {node_.inputs[0]}, {int_attribute("axis", axis)});
  }

  void upgrade_resize() {
    if (is_op(node_, "Upsample") || node_.opset < 11) return upgrade_first_resize();
    if (string_of(node_, "coordinate_transformation_mode", "") == "tf_half_pixel_for_nn")
      refuse("'tf_half_pixel_for_nn'");
    // An empty tensor stood for an input that is left out.
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      if (!node_.inputs[i].empty() && static_shape(input(i)) == Shape{0}) node_.inputs[i].clear();
    }
  }

  void upgrade_first_resize() {
    if (has("scales")) set_input(1, constant(vector_tensor(find_attribute(node_, "scales")->floats)));
    drop("scales");
    if (string_of(node_, "mode", "nearest") == "nearest")
      set_attribute(node_, string_attribute("nearest_mode", only_shrinks() ? "ceil" : "floor"));
    set_attribute(node_, string_attribute("coordinate_transformation_mode", "asymmetric"));
    node_.inputs.insert(node_.inputs.begin() + 1, "");
    node_.op_type = "Resize";
  }

  /// The nearest element was found by rounding down along an axis that grows, and up along one that shrinks.
  bool only_shrinks() const {
    const std::optional<Tensor>& given = input(1).constant;
    if (!given && is_op(node_, "Upsample")) return false;
    if (!given) refuse("its rounding, as the scales are computed");
    const std::vector<float> scales = to_vector<float>(*given);
    const bool shrinks = std::ranges::any_of(scales, [](float scale) { return scale < 1; });
    if (shrinks && std::ranges::any_of(scales, [](float scale) { return scale > 1; }))
      refuse("its rounding, as some axes grow and others shrink");
    return shrinks;
  }

  Node node_;
  int64_t target_;
  Analysis& analysis_;
  std::vector<Node> before_;
  std::vector<Node> after_;
};

}  // namespace

std::vector<Node> upgrade_opset(Node node, int64_t target, Analysis& analysis) {
  return NodeUpgrade(std::move(node), target, analysis).apply();
}

}  // namespace tercel
