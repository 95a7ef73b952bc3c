#include "eval/axis_rules.h"

#include <algorithm>

#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

constexpr std::string_view kElementwiseTypes =
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh Binarizer BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr "
    "BitwiseXor Cast CategoryMapper Ceil Celu Clip Cos Cosh DequantizeLinear Div Dropout Elu Equal Erf Exp "
    "Expand Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LabelEncoder "
    "LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu QuantizeLinear Reciprocal "
    "Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh "
    "ThresholdedRelu Where Xor";
/// The standard makes the first axis of their first input a batch.
constexpr std::string_view kBatchFirstTypes =
    "AveragePool Col2Im Conv ConvInteger ConvTranspose DeformConv DepthToSpace DFT GlobalAveragePool "
    "GlobalLpPool "
    "GlobalMaxPool GroupNormalization Imputer InstanceNormalization LinearClassifier LinearRegressor LpPool "
    "LRN MaxPool Normalizer QLinearConv Scaler SpaceToDepth STFT SVMClassifier SVMRegressor TreeEnsemble "
    "TreeEnsembleClassifier TreeEnsembleRegressor ZipMap";
/// The same for all their inputs.
constexpr std::string_view kAllBatchFirstTypes =
    "Attention CausalConvWithState FeatureVectorizer GridSample LinearAttention MultiHeadAttention "
    "RotaryEmbedding";

/// Two open sizes that the model calls the same, and that stem from the same input, count as equal.
bool is_same_size(const Dim& a, const Dim& b) {
  if (a == b) return true;
  const Causes ours = a.causes();
  const Causes theirs = b.causes();
  return a.to_string() == b.to_string() &&
         std::find_first_of(ours.begin(), ours.end(), theirs.begin(), theirs.end()) != ours.end();
}

class AxisRule {
 public:
  AxisRule(const Node& node, size_t input, const AxisPlace& place, const Analysis& analysis)
      : node_(node), input_(input), place_(place), axis_(place.axis), analysis_(analysis) {}

  AxisStep apply() const {
    if (is("Shape Size")) return {};
    if (node_.inputs.size() == 1 && is(kElementwiseTypes)) return moves_to(axis_);
    const bool has_shapes =
        std::all_of(node_.inputs.begin(), node_.inputs.end(),
                    [&](const std::string& name) { return name.empty() || analysis_.facts.at(name).shape; });
    if (!has_shapes) return unclear();
    if (is(kAllBatchFirstTypes) || (is(kBatchFirstTypes) && input_ == 0))
      return stays_if(axis_ == 0 && rank() > 1);
    if (is("RNN GRU LSTM")) return recurrent();
    if (is("Squeeze") && node_.inputs.size() == 1 && !find_attribute(node_, "axes"))
      return moves_to(axis_ - std::count(in().begin(), in().begin() + axis_, Dim(1)));
    if (!analysis_.facts.contains(node_.outputs[0]) || !analysis_.facts.at(node_.outputs[0]).shape)
      return unclear();
    if (is(kElementwiseTypes)) return broadcast();
    if (is("MatMul MatMulInteger QLinearMatMul")) return matrix_product();
    if (is("Gemm")) return gemm();
    if (is("Einsum")) return einsum();
    if (is("Gather GatherElements GatherND ArrayFeatureExtractor")) return gather();
    if (is("Concat")) return stays_if(axis_ != named_axis(0));
    if (is("ReverseSequence")) {
      const int64_t batch = int_of(node_, "batch_axis", 1);
      return input_ == 1 || axis_ == batch ? moves_to(batch) : along();
    }
    return input_ == 0 ? from_only_data_input() : unclear();
  }

 private:
  AxisStep from_only_data_input() const {
    if (is("Reshape Flatten Squeeze Unsqueeze")) return reshape();
    if (is("Transpose")) return transpose();
    if (is("Slice Pad Tile Resize Upsample CenterCropPad")) return resize();
    if (is("ArgMax ArgMin")) return reduce({named_axis(0)});
    if (node_.op_type.starts_with("Reduce")) return reduction();
    if (is("Softmax LogSoftmax Hardmax"))
      return stays_if(node_.opset < 13 ? axis_ < named_axis(1) : axis_ != named_axis(-1));
    if (is("LayerNormalization RMSNormalization")) return stays_if(axis_ < named_axis(-1));
    if (is("LpNormalization TopK")) return stays_if(axis_ != named_axis(-1));
    if (is("Split")) return stays_if(axis_ != named_axis(0));
    if (is("BatchNormalization")) return stays_if(axis_ != 1 && int_of(node_, "training_mode", 0) == 0);
    if (is("Trilu Det")) return stays_if(axis_ < rank() - 2);
    if (is("OneHotEncoder")) return moves_to(axis_);
    if (is("OneHot"))
      return moves_to(axis_ + (from_front(int_of(node_, "axis", -1), rank() + 1) <= axis_ ? 1 : 0));
    if (is("CumSum CumProd")) {
      const auto axes = integers("axis", 1);
      return axes ? stays_if(!includes_axis(*axes)) : unclear();
    }
    // One range is found for the whole tensor, so the slices touch each other, though only in rounding.
    if (is("DynamicQuantizeLinear")) return {AxisTrace::Use::Unclear, {place_}};
    return unclear();
  }

  bool is(std::string_view names) const { return is_one_of(node_.op_type, names); }
  const Dims& shape_of(const std::string& value) const { return *analysis_.facts.at(value).shape; }
  const Dims& in() const { return shape_of(node_.inputs[input_]); }
  const Dims& out() const { return shape_of(node_.outputs[0]); }
  int64_t rank() const { return std::ssize(in()); }
  int64_t rank_of(size_t input) const { return std::ssize(shape_of(node_.inputs[input])); }

  static int64_t from_front(int64_t axis, int64_t rank) { return axis < 0 ? axis + rank : axis; }
  int64_t named_axis(int64_t fallback) const {
    return from_front(int_of(node_, "axis", fallback), rank_of(0));
  }
  bool includes_axis(std::span<const int64_t> axes) const {
    return std::any_of(axes.begin(), axes.end(),
                       [&](int64_t axis) { return from_front(axis, rank()) == axis_; });
  }

  /// A list that is an attribute in early opsets, and later an input. Nothing if it is computed.
  std::optional<std::vector<int64_t>> integers(std::string_view attribute, size_t input) const {
    const std::string& name = input_name(node_, input);
    if (name.empty()) return ints_of(node_, attribute);
    const std::optional<Tensor>& constant = analysis_.facts.at(name).constant;
    return constant ? std::optional(to_vector<int64_t>(aligned(*constant))) : std::nullopt;
  }

  static AxisStep along() { return {AxisTrace::Use::Along}; }
  static AxisStep unclear() { return {AxisTrace::Use::Unclear}; }
  AxisPlace at(int64_t axis) const { return {axis, place_.before, place_.after}; }
  AxisStep moves_to(int64_t axis) const { return {.places = std::vector(node_.outputs.size(), at(axis))}; }
  AxisStep stays_if(bool is_apart) const { return is_apart ? moves_to(axis_) : along(); }

  AxisStep broadcast() const {
    const int64_t axis = axis_ + std::ssize(out()) - rank();
    if (axis < 0) return unclear();
    // The other operand then has a value of its own for each position.
    return out()[axis].known() && !(out()[axis] == in()[axis_]) ? along() : moves_to(axis);
  }

  AxisStep matrix_product() const {
    const size_t right = is("QLinearMatMul") ? 3 : 1;
    if (input_ != 0 && input_ != right) return unclear();
    if (axis_ == (input_ == 0 ? rank() - 1 : std::max<int64_t>(rank() - 2, 0))) return along();
    const bool other_is_vector = rank_of(input_ == 0 ? right : 0) == 1;
    return moves_to(other_is_vector ? std::min(axis_, rank() - 2) : axis_ + std::ssize(out()) - rank());
  }

  AxisStep gemm() const {
    if (input_ == 2) return broadcast();
    const bool is_transposed = int_of(node_, input_ == 0 ? "transA" : "transB", 0) != 0;
    const auto kept = static_cast<int64_t>(input_);
    return (axis_ == kept) != is_transposed ? moves_to(kept) : along();
  }

  AxisStep einsum() const {
    std::string equation = string_of(node_, "equation", "");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    if (arrow == std::string::npos || equation.find('.') != std::string::npos) return unclear();
    size_t term = 0;
    for (size_t i = 0; i < input_; ++i) term = equation.find(',', term) + 1;
    const size_t kept = equation.find(equation.at(term + axis_), arrow);
    return kept == std::string::npos ? along() : moves_to(static_cast<int64_t>(kept - arrow - 2));
  }

  AxisStep recurrent() const {
    constexpr size_t kLengths = 4;
    const int64_t batch = int_of(node_, "layout", 0) == 0 ? 1 : 0;
    const bool is_state = input_ == kLengths + 1 || input_ == kLengths + 2;
    if (input_ != kLengths && !((input_ == 0 || is_state) && axis_ == batch)) return along();
    return {.places = {at(2 * batch), at(batch), at(batch)}};
  }

  AxisStep gather() const {
    const bool is_data = input_ == 0;
    if (is("GatherElements")) return stays_if(!is_data || axis_ != named_axis(0));
    if (is("GatherND")) {
      const int64_t batches = int_of(node_, "batch_dims", 0);
      if (axis_ < (is_data ? batches : rank() - 1)) return moves_to(axis_);
      const int64_t kept = axis_ + std::ssize(out()) - rank();
      return is_data && kept >= rank_of(1) - 1 ? moves_to(kept) : unclear();
    }
    if (is("ArrayFeatureExtractor")) {
      if (is_data) return stays_if(axis_ < rank() - 1);
      const std::span<const Dim> indices = in();
      return {.places = {{std::ssize(out()) - 1, place_.before * product(indices.first(axis_)),
                          place_.after * product(indices.subspan(axis_ + 1))}}};
    }
    const int64_t picked = named_axis(0);
    if (!is_data) return moves_to(picked + axis_);
    return axis_ == picked ? along() : moves_to(axis_ < picked ? axis_ : axis_ + rank_of(1) - 1);
  }

  /// The elements keep their order, so the axis ends up where as many of them come before it.
  AxisStep reshape() const {
    const std::span<const Dim> from = in();
    const std::span<const Dim> to = out();
    if (axis_ < std::ssize(to) &&
        std::equal(from.begin(), from.begin() + axis_ + 1, to.begin(), is_same_size))
      return moves_to(axis_);
    const Dim start = product(from.first(axis_)) * place_.before;
    const std::optional<Dim> end = exact_div(product(from.first(axis_ + 1)), place_.after);
    for (int64_t axis = 0; end && axis < std::ssize(to); ++axis) {
      const std::optional<Dim> before = exact_div(start, product(to.first(axis)));
      const std::optional<Dim> after = exact_div(product(to.first(axis + 1)), *end);
      if (before && after) return {.places = {{axis, *before, *after}}};
    }
    return unclear();
  }

  AxisStep transpose() const {
    const std::vector<int64_t> order = ints_of(node_, "perm");
    if (order.empty()) return moves_to(rank() - 1 - axis_);
    const auto is_ours = [&](int64_t axis) { return from_front(axis, rank()) == axis_; };
    return moves_to(std::find_if(order.begin(), order.end(), is_ours) - order.begin());
  }

  AxisStep resize() const {
    const Dim& size = out()[axis_];
    if (is_same_size(size, in()[axis_])) return stays_if(!is_reversed());
    return size.known() || (size - in()[axis_]).known() ? along()
                                                        : AxisStep{AxisTrace::Use::Unclear, {place_}};
  }

  bool is_reversed() const {
    if (!is("Slice")) return false;
    const std::vector<int64_t> axes = integers("axes", 3).value_or(std::vector<int64_t>());
    const std::vector<int64_t> steps = integers("steps", 4).value_or(std::vector<int64_t>());
    for (int64_t i = 0; i < std::ssize(steps); ++i) {
      if (steps[i] < 0 && (i < std::ssize(axes) ? from_front(axes[i], rank()) : i) == axis_) return true;
    }
    return false;
  }

  AxisStep reduction() const {
    const std::optional<std::vector<int64_t>> axes = integers("axes", 1);
    if (!axes) return unclear();
    return axes->empty() ? stays_if(int_of(node_, "noop_with_empty_axes", 0) != 0) : reduce(*axes);
  }

  AxisStep reduce(const std::vector<int64_t>& axes) const {
    if (includes_axis(axes)) return along();
    if (std::ssize(out()) == rank()) return moves_to(axis_);
    const auto is_earlier = [&](int64_t axis) { return from_front(axis, rank()) < axis_; };
    return moves_to(axis_ - std::count_if(axes.begin(), axes.end(), is_earlier));
  }

  const Node& node_;
  size_t input_;
  const AxisPlace& place_;
  int64_t axis_;
  const Analysis& analysis_;
};

}  // namespace

AxisStep step_through(const Node& node, size_t input, const AxisPlace& place, const Analysis& analysis) {
  return AxisRule(node, input, place, analysis).apply();
}

bool is_one_of(std::string_view op_type, std::string_view names) {
  for (size_t start = 0; start < names.size();) {
    const size_t end = std::min(names.find(' ', start), names.size());
    if (names.substr(start, end - start) == op_type) return true;
    start = end + 1;
  }
  return false;
}

}  // namespace tercel
