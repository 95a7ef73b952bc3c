#include "eval/output_meaning.h"

#include <cfloat>
#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "eval/axis_rules.h"
#include "optimize/nodes.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

struct ValueMeaning : OutputMeaning {
  /// The value is a probability times this, as the terms of an ensemble's mean are.
  double weight = 1;
};

class MeaningFinder {
 public:
  explicit MeaningFinder(const Analysis& analysis) : analysis_(analysis) {
    for (const Node& node : analysis.graph.nodes) {
      if (node.inputs.empty() || node.outputs.empty()) continue;
      const ValueMeaning meaning = after(node);
      for (const std::string& output : node.outputs) meanings_[output] = meaning;
    }
  }

  ValueMeaning of(const std::string& value) const {
    const auto found = meanings_.find(value);
    return found == meanings_.end() ? ValueMeaning() : found->second;
  }

 private:
  using Kind = OutputMeaning::Kind;

  ValueMeaning after(const Node& node) const {
    const auto is = [&](std::string_view names) { return is_one_of(node.op_type, names); };
    const ValueMeaning first = of(node.inputs[0]);
    if (is("Identity Cast Reshape Flatten Squeeze Unsqueeze Transpose Dropout")) return first;
    if (is("Sigmoid HardSigmoid Softmax")) return {{Kind::Probability}};
    if (is("Gemm MatMul Conv")) return {{Kind::Margin}};
    if (is("ArgMax ArgMin")) return index_from(node);
    if (is("LinearRegressor LinearClassifier SVMRegressor TreeEnsembleRegressor TreeEnsembleClassifier")) {
      const std::string transform = string_of(node, "post_transform", "NONE");
      if (transform == "LOGISTIC" || transform.starts_with("SOFTMAX")) return {{Kind::Probability}};
      // The leaves of a tree may hold probabilities.
      return {{node.op_type.starts_with("Tree") ? Kind::Unknown : Kind::Margin}};
    }
    if (first.kind == Kind::Index) return {};
    if (is("Gather Slice Split ArrayFeatureExtractor QuantizeLinear DequantizeLinear ReduceMean ReduceMax "
           "GlobalAveragePool GlobalMaxPool")) {
      return first;
    }
    if (is("Clip")) return first.kind == Kind::Probability ? first : ValueMeaning();
    if (is("Neg")) return first.kind == Kind::Margin ? first : ValueMeaning();
    if (is("Add Sum Mean")) return sum_from(node);
    return is("Sub Mul Div") && node.inputs.size() == 2 ? with_constant(node) : ValueMeaning();
  }

  ValueMeaning index_from(const Node& node) const {
    const std::optional<Dims>& shape = analysis_.facts.at(node.inputs[0]).shape;
    if (!shape || analysis_.facts.at(node.outputs[0]).kind == TypeKind::Unknown) return {};
    const Dim& classes = (*shape)[resolve_axis(int_of(node, "axis", 0), std::ssize(*shape))];
    return classes.known() ? ValueMeaning{{Kind::Index, classes.value()}} : ValueMeaning();
  }

  ValueMeaning sum_from(const Node& node) const {
    ValueMeaning sum{{Kind::Probability}, 0};
    for (const std::string& input : node.inputs) {
      const ValueMeaning term = of(input);
      if (term.kind == Kind::Margin) return term;
      if (term.kind != Kind::Probability) sum.kind = Kind::Unknown;
      sum.weight += term.weight / (node.op_type == "Mean" ? static_cast<double>(node.inputs.size()) : 1);
    }
    return sum;
  }

  ValueMeaning with_constant(const Node& node) const {
    const bool is_first = analysis_.facts.at(node.inputs[0]).constant.has_value();
    const std::optional<Tensor>& constant = analysis_.facts.at(node.inputs[is_first ? 0 : 1]).constant;
    ValueMeaning other = of(node.inputs[is_first ? 1 : 0]);
    if (!constant || (is_first && node.op_type == "Div")) return {};
    if (other.kind == Kind::Margin) return other;
    if (other.kind != Kind::Probability || constant->size() != 1 || !is_float(constant->type())) return {};
    const double number = to_vector<double>(aligned(*constant)).front();
    if (node.op_type == "Sub") return is_first && number == other.weight ? other : ValueMeaning();
    other.weight *= node.op_type == "Mul" ? number : 1 / number;
    return number > 0 ? other : ValueMeaning();
  }

  const Analysis& analysis_;
  std::unordered_map<std::string, ValueMeaning> meanings_;
};

}  // namespace

OutputMeaning meaning_of(const Analysis& analysis, const std::string& output) {
  constexpr double kWeightRounding = 1e-3;
  const ValueMeaning meaning = MeaningFinder(analysis).of(output);
  if (meaning.kind == OutputMeaning::Kind::Probability && std::abs(meaning.weight - 1) > kWeightRounding)
    return {};
  return {meaning.kind, meaning.classes};
}

double rounded_threshold(double threshold, DataType type) {
  if (!(std::abs(threshold) <= FLT_MAX)) {
    fail(ErrorCode::InvalidArgument, "the threshold, {}, is not a finite number within the range of float32",
         threshold);
  }
  return to_vector<double>(scalar_tensor(threshold).cast(type)).front();
}

}  // namespace tercel
