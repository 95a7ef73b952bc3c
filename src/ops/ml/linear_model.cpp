// LinearClassifier and LinearRegressor.

#include "ops/ml/predictor.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class LinearModel final : public Predictor {
 public:
  LinearModel(const NodeContext& node, bool classifies)
      : Predictor(named_post_transform(node),
                  classifies ? required_list(node, {"classlabels_ints", "classlabels_strings"}) : Tensor()),
        coefficients_(to_vector<double>(required_list(node, {"coefficients"}))),
        intercepts_(number_list(node, {"intercepts"})) {
    if (classifies) node.ignore({"multi_class"});  // How it was trained; 'post_transform' says what follows.
    const int64_t scores = classifies ? class_count() : node.get_int("targets", 1);
    const int64_t rows = class_count() == 2 && intercepts_.size() == 1 ? 1 : scores;
    const int64_t count = std::ssize(coefficients_);
    require(rows > 0 && count % rows == 0, "{} coefficients cannot be split into {} rows", count, rows);
    if (intercepts_.empty()) intercepts_.resize(rows);
    require_list_length("intercepts", intercepts_.size(), rows);
    sizes_ = {.features = count / rows, .scores = scores, .measures = rows, .cost = 4 * count};
    anchors_ = coefficients_;
  }

  PredictorTerms terms() const override {
    PredictorTerms terms{LinearTerms{coefficients_, intercepts_}};
    if (std::ssize(intercepts_) != sizes_.scores) terms.binary = {!transforms_margins(), 0};
    return terms;
  }

 private:
  int64_t predict(std::span<double> products, std::span<double> scores,
                  std::span<double> /*work*/) const override {
    for (size_t row = 0; row < intercepts_.size(); ++row) scores[row] = products[row] + intercepts_[row];
    if (intercepts_.size() == scores.size()) return best_class(scores);
    spread_binary_score(scores, !transforms_margins());
    return scores[1] > 0 ? 1 : 0;
  }

  std::vector<double> coefficients_;
  std::vector<double> intercepts_;
};

}  // namespace

void register_linear_model(OpRegistry& registry) {
  registry.add<LinearModel>("LinearClassifier", {.outputs = {2}, .domain = kMlDomain}, true);
  registry.add<LinearModel>("LinearRegressor", {.domain = kMlDomain}, false);
}

}  // namespace tercel
