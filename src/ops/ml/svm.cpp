// SVMClassifier and SVMRegressor.

#include <algorithm>
#include <cmath>

#include "kernels/element_loops.h"
#include "ops/ml/predictor.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class SupportVectors {
 public:
  explicit SupportVectors(const NodeContext& node)
      : kernel_(node.get_choice<SvmKernel>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})),
        vectors_(number_list(node, {"support_vectors"})) {
    const std::vector<double> parameters = number_list(node, {"kernel_params"});
    if (parameters.empty()) return;
    require_list_length("kernel_params", parameters.size(), 3);
    gamma_ = parameters[0];
    offset_ = parameters[1];
    degree_ = parameters[2];
  }

  int64_t cost() const { return 4 * std::ssize(vectors_); }

  /// The length of each, if they number `count`.
  int64_t features(int64_t count) const {
    require(count > 0 && !vectors_.empty() && std::ssize(vectors_) % count == 0,
            "the {} numbers in 'support_vectors' cannot be split into {} vectors", vectors_.size(), count);
    return std::ssize(vectors_) / count;
  }

  std::span<const double> vectors() const { return vectors_; }
  kernels::Pairing pairing() const {
    return kernel_ == SvmKernel::Radial ? kernels::Pairing::SquaredDifference : kernels::Pairing::Product;
  }

  /// Turns a sample's pairings with the vectors into the kernel's values.
  void apply_kernel(std::span<double> values) const {
    if (kernel_ == SvmKernel::Linear) return;
    const bool is_radial = kernel_ == SvmKernel::Radial;
    for (double& value : values) value = is_radial ? -gamma_ * value : gamma_ * value + offset_;
    if (kernel_ == SvmKernel::Polynomial) {
      for (double& value : values)
        value = degree_ == 3   ? value * value * value
                : degree_ == 2 ? value * value
                               : std::pow(value, degree_);
      return;
    }
    const auto function = is_radial ? kernels::ElementFunction::Exp : kernels::ElementFunction::Tanh;
    kernels::element_loop(function, DataType::Float64)(std::array<const void*, 1>{values.data()}.data(),
                                                       values.data(), std::ssize(values));
  }

  SvmTerms terms(std::vector<int64_t> starts, std::span<const double> coefficients,
                 std::vector<double> intercepts) const {
    return {
        kernel_, gamma_, offset_, degree_, vectors_, std::move(starts), coefficients, std::move(intercepts)};
  }

 private:
  SvmKernel kernel_;
  std::vector<double> vectors_;
  double gamma_ = 0;
  double offset_ = 0;
  double degree_ = 0;
};

/// Finds the distribution `p` that minimises p'Qp, by the second method of Wu, Lin and Weng, "Probability
/// Estimates for Multi-class Classification by Pairwise Coupling" (2004). It stops as early as LIBSVM does,
/// so as to give the probabilities that the model gave where it was trained.
void couple_pairwise(std::span<const double> q, std::span<double> p, std::span<double> gradient) {
  const size_t classes = p.size();
  const double tolerance = 0.005 / static_cast<double>(classes);
  std::fill(p.begin(), p.end(), 1 / static_cast<double>(classes));
  for (size_t i = 0; i < classes; ++i) gradient[i] = dot_product(p, &q[i * classes]);
  for (int sweep = 0; sweep < 100; ++sweep) {
    const double level = dot_product(p, gradient.data());
    const auto is_off = [&](double slope) { return std::abs(slope - level) >= tolerance; };
    if (!std::isnan(level) && std::none_of(gradient.begin(), gradient.end(), is_off)) return;
    for (size_t i = 0; i < classes; ++i) {
      const double step = (dot_product(p, gradient.data()) - gradient[i]) / q[i * classes + i];
      p[i] += step;
      for (size_t j = 0; j < classes; ++j) {
        p[j] /= 1 + step;
        gradient[j] = (gradient[j] + step * q[i * classes + j]) / (1 + step);
      }
    }
  }
}

/// Each pair of classes has a decision function, and the class that wins most pairs is the label. Without
/// support vectors, each class has a linear function instead.
class SvmClassifier final : public Predictor {
 public:
  explicit SvmClassifier(const NodeContext& node)
      : Predictor(named_post_transform(node),
                  required_list(node, {"classlabels_ints", "classlabels_strings"})),
        vectors_(node),
        coefficients_(to_vector<double>(required_list(node, {"coefficients"}))),
        rho_(to_vector<double>(required_list(node, {"rho"}))),
        slopes_(number_list(node, {"prob_a"})),
        offsets_(number_list(node, {"prob_b"})) {
    for (const int64_t count : node.get_ints("vectors_per_class")) {
      require(count >= 0, "'vectors_per_class' holds the negative count {}", count);
      starts_.push_back(checked_add(starts_.back(), count));
    }
    sizes_ = starts_.back() == 0 ? linear_sizes() : pairwise_sizes();
    anchors_ = starts_.back() == 0 ? coefficients_ : vectors_.vectors();
    if (starts_.back() > 0) pairing_ = vectors_.pairing();
  }

  PredictorTerms terms() const override {
    if (starts_.back() == 0) return {LinearTerms{coefficients_, std::vector(class_count(), rho_.front())}};
    SvmTerms terms = vectors_.terms(starts_, coefficients_, rho_);
    terms.slopes = slopes_;
    terms.offsets = offsets_;
    return {std::move(terms)};
  }

 private:
  Sizes linear_sizes() const {
    const int64_t count = std::ssize(coefficients_);
    require(count % class_count() == 0, "{} coefficients cannot be split among {} classes", count,
            class_count());
    return {.features = count / class_count(),
            .scores = class_count(),
            .measures = class_count(),
            .cost = 4 * count};
  }

  Sizes pairwise_sizes() const {
    const int64_t classes = class_count();
    const int64_t pairs = checked_mul(classes, classes - 1) / 2;
    require_list_length("vectors_per_class", starts_.size() - 1, classes);
    require_list_length("coefficients", coefficients_.size(), checked_mul(classes - 1, starts_.back()));
    require_list_length("rho", rho_.size(), pairs);
    if (!slopes_.empty()) require_list_length("prob_a", slopes_.size(), pairs);
    require_list_length("prob_b", offsets_.size(), slopes_.size());
    return {.features = vectors_.features(starts_.back()),
            .scores = slopes_.empty() && classes > 2 ? pairs : classes,
            .measures = starts_.back(),
            .work = pairs + classes + classes * classes,
            .cost = vectors_.cost() + 4 * std::ssize(coefficients_) + 64 * pairs};
  }

  int64_t predict(std::span<double> measures, std::span<double> scores,
                  std::span<double> work) const override {
    if (starts_.back() == 0) {
      for (size_t i = 0; i < scores.size(); ++i) scores[i] = measures[i] + rho_.front();
      return best_class(scores);
    }
    const std::span<double> decisions = work.first(rho_.size());
    const std::span<double> by_class = work.subspan(rho_.size(), class_count());
    vectors_.apply_kernel(measures);
    const int64_t winner = vote(measures, decisions, by_class);
    if (slopes_.empty()) {
      std::copy(decisions.begin(), decisions.end(), scores.begin());
      if (class_count() == 2) spread_binary_score(scores, false);
    } else {
      const std::span<double> matrix = work.last(class_count() * class_count());
      fill_coupling_matrix(decisions, matrix);
      couple_pairwise(matrix, scores, by_class);
    }
    return winner;
  }

  int64_t vote(std::span<const double> similarities, std::span<double> decisions,
               std::span<double> votes) const {
    const auto share = [&](int64_t owner, int64_t row) {
      return dot_product(similarities.subspan(starts_[owner], starts_[owner + 1] - starts_[owner]),
                         coefficients_.data() + row * starts_.back() + starts_[owner]);
    };
    std::fill(votes.begin(), votes.end(), 0);
    size_t pair = 0;
    for (int64_t i = 0; i < class_count(); ++i) {
      for (int64_t j = i + 1; j < class_count(); ++j, ++pair) {
        decisions[pair] = share(i, j - 1) + share(j, i) + rho_[pair];
        ++votes[decisions[pair] > 0 ? i : j];
      }
    }
    return best_class(votes);
  }

  void fill_coupling_matrix(std::span<const double> decisions, std::span<double> q) const {
    constexpr double kLeast = 1e-7;
    const int64_t classes = class_count();
    std::fill(q.begin(), q.end(), 0);
    size_t pair = 0;
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, ++pair) {
        const double odds_against = std::exp(decisions[pair] * slopes_[pair] + offsets_[pair]);
        const double wins = std::clamp(1 / (1 + odds_against), kLeast, 1 - kLeast);
        q[i * classes + i] += (1 - wins) * (1 - wins);
        q[j * classes + j] += wins * wins;
        q[i * classes + j] = q[j * classes + i] = -wins * (1 - wins);
      }
    }
  }

  SupportVectors vectors_;
  /// Where each class's support vectors start, and last their count.
  std::vector<int64_t> starts_{0};
  std::vector<double> coefficients_;
  std::vector<double> rho_;
  /// Of the sigmoids that turn decisions into probabilities.
  std::vector<double> slopes_;
  std::vector<double> offsets_;
};

class SvmRegressor final : public Predictor {
 public:
  explicit SvmRegressor(const NodeContext& node)
      : Predictor(named_post_transform(node)),
        vectors_(node),
        coefficients_(to_vector<double>(required_list(node, {"coefficients"}))),
        rho_(to_vector<double>(required_list(node, {"rho"})).front()),
        one_class_(node.get_flag("one_class")) {
    const int64_t count = node.get_int("n_supports", 0);
    is_linear_ = count == 0;
    anchors_ = is_linear_ ? coefficients_ : vectors_.vectors();
    if (!is_linear_) pairing_ = vectors_.pairing();
    if (count != 0) require_list_length("coefficients", coefficients_.size(), count);
    sizes_ = {.features = count == 0 ? std::ssize(coefficients_) : vectors_.features(count),
              .measures = is_linear_ ? 1 : count,
              .cost = vectors_.cost() + std::ssize(coefficients_)};
  }

  PredictorTerms terms() const override {
    if (is_linear_) return {.model = LinearTerms{coefficients_, {rho_}}, .gives_sign = one_class_};
    return {.model = vectors_.terms({0, sizes_.measures, sizes_.measures}, coefficients_, {rho_}),
            .gives_sign = one_class_};
  }

 private:
  int64_t predict(std::span<double> measures, std::span<double> scores,
                  std::span<double> /*work*/) const override {
    if (!is_linear_) vectors_.apply_kernel(measures);
    scores[0] = (is_linear_ ? measures[0] : dot_product(coefficients_, measures.data())) + rho_;
    if (one_class_) scores[0] = scores[0] > 0 ? 1 : -1;
    return 0;
  }

  SupportVectors vectors_;
  std::vector<double> coefficients_;
  double rho_;
  bool one_class_;
  bool is_linear_ = false;
};

}  // namespace

void register_svm(OpRegistry& registry) {
  registry.add<SvmClassifier>("SVMClassifier", {.outputs = {2}, .domain = kMlDomain});
  registry.add<SvmRegressor>("SVMRegressor", {.domain = kMlDomain});
}

}  // namespace tercel
