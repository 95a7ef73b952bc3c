// TreeEnsemble, TreeEnsembleRegressor and TreeEnsembleClassifier.

#include "ops/ml/float_forest.h"
#include "ops/ml/forest_attributes.h"
#include "ops/ml/predictor.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class ForestPredictor : public Predictor {
 public:
  PredictorTerms terms() const override { return {ForestTerms{&forest_, base_values_}}; }

  SmallInts pack(const InputInfos& inputs) override {
    if (inputs.type(0) == DataType::Float32) float_forest_ = FloatForest::of(forest_);
    return {};
  }

 protected:
  ForestPredictor(Forest::Parts parts, int64_t targets, Forest::Aggregate aggregate, PostTransform transform,
                  const Tensor& labels = {})
      : Predictor(transform, labels), forest_(std::move(parts), targets, aggregate) {
    sizes_ = {.features = forest_.feature_count(),
              .allows_more_features = true,
              .scores = targets,
              .measures = targets,
              .work = targets,
              .cost = std::max(500 * forest_.tree_count(), 32 * forest_.most_steps())};
  }

  void read_base_values(const NodeContext& node) {
    base_values_ = number_list(node, {"base_values", "base_values_as_tensor"});
  }
  void require_base_values(int64_t count) const {
    if (!base_values_.empty()) require_list_length("base_values", base_values_.size(), count);
  }

  void measure(std::span<const double> x, std::span<double> measures, std::span<double> work) const override {
    forest_.score(x.data(), measures, work);
  }

  bool measures_floats() const override { return float_forest_.has_value(); }
  int64_t room() const override { return float_forest_ ? float_forest_->room() : 0; }
  void measure_floats(const float* x, int64_t samples, int64_t features, double* measures,
                      float* room) const override {
    if (float_forest_)
      float_forest_->score(x, samples, features, std::span(measures, samples * sizes_.measures), room);
  }

  int64_t predict(std::span<double> measures, std::span<double> scores,
                  std::span<double> /*work*/) const override {
    std::ranges::copy(measures, scores.begin());
    for (size_t i = 0; i < base_values_.size(); ++i) scores[i] += base_values_[i];
    return best_class(scores);
  }

  std::span<const Forest::Vote> votes() const { return forest_.votes(); }

 private:
  Forest forest_;
  std::optional<FloatForest> float_forest_;
  std::vector<double> base_values_;
};

template <class Enum>
Enum numbered_choice(const NodeContext& node, std::string_view name, Enum fallback, Enum last) {
  const int64_t number = node.get_int(name, static_cast<int64_t>(fallback));
  require(number >= 0 && number <= static_cast<int64_t>(last), "'{}' is {}, but must be from 0 to {}", name,
          number, static_cast<int64_t>(last));
  return static_cast<Enum>(number);
}

class TreeEnsemble final : public ForestPredictor {
 public:
  explicit TreeEnsemble(const NodeContext& node)
      : ForestPredictor(
            read_forest_by_positions(node), node.get_int("n_targets"),
            numbered_choice(node, "aggregate_function", Forest::Aggregate::Sum, Forest::Aggregate::Max),
            numbered_choice(node, "post_transform", PostTransform::None, PostTransform::Probit)) {}

  void infer_types(InferContext& context) const override { context.require_float(0); }
};

Forest::Aggregate named_aggregate(const NodeContext& node) {
  if (!node.has("aggregate_function")) return Forest::Aggregate::Sum;
  return node.get_choice<Forest::Aggregate>("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"});
}

class TreeEnsembleRegressor final : public ForestPredictor {
 public:
  explicit TreeEnsembleRegressor(const NodeContext& node)
      : ForestPredictor(read_forest_by_ids(node, "target"), node.get_int("n_targets", 1),
                        named_aggregate(node), named_post_transform(node)) {
    read_base_values(node);
    require_base_values(sizes_.scores);
  }
};

/// Converters give a model of two classes one score, which has the id 0 but speaks for the second class. It
/// is a probability if no weight is negative, as in a random forest, and otherwise a margin, as in boosting.
class TreeEnsembleClassifier final : public ForestPredictor {
 public:
  explicit TreeEnsembleClassifier(const NodeContext& node)
      : TreeEnsembleClassifier(node, required_list(node, {"classlabels_int64s", "classlabels_strings"})) {}

  PredictorTerms terms() const override {
    PredictorTerms terms = ForestPredictor::terms();
    if (has_one_score_) terms.binary = {is_probability_, is_probability_ ? 0.5F : 0.0F};
    return terms;
  }

 private:
  TreeEnsembleClassifier(const NodeContext& node, const Tensor& labels)
      : ForestPredictor(read_forest_by_ids(node, "class"), labels.size(), Forest::Aggregate::Sum,
                        named_post_transform(node), labels),
        has_one_score_(labels.size() == 2),
        is_probability_(!transforms_margins()) {
    for (const Forest::Vote& vote : votes()) {
      has_one_score_ = has_one_score_ && vote.target == 0;
      is_probability_ = is_probability_ && vote.weight >= 0;
    }
    read_base_values(node);
    require_base_values(has_one_score_ ? 1 : labels.size());
  }

  int64_t predict(std::span<double> measures, std::span<double> scores,
                  std::span<double> work) const override {
    const int64_t best = ForestPredictor::predict(measures, scores, work);
    if (!has_one_score_) return best;
    spread_binary_score(scores, is_probability_);
    // The weights are rounded floats, so an even split may sum to a little over a half.
    constexpr double kOverHalf = 0.5 + 0x1p-25;
    return scores[1] > (is_probability_ ? kOverHalf : 0) ? 1 : 0;
  }

  bool has_one_score_;
  bool is_probability_;
};

}  // namespace

void register_tree_ensemble(OpRegistry& registry) {
  registry.add<TreeEnsemble>("TreeEnsemble", {.since = 5, .domain = kMlDomain});
  registry.add<TreeEnsembleRegressor>("TreeEnsembleRegressor", {.domain = kMlDomain});
  registry.add<TreeEnsembleClassifier>("TreeEnsembleClassifier", {.outputs = {2}, .domain = kMlDomain});
}

}  // namespace tercel
