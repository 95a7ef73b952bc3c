#pragma once

#include <span>

#include "kernels/typed_product.h"
#include "ops/ml/ml_node.h"
#include "ops/ml/post_transform.h"
#include "ops/ml/predictor_terms.h"

namespace tercel {

/// The base of classifiers and regressors, which score each sample on its own. A regressor's one output is
/// [samples, scores]; a classifier gives each sample's label before that.
class Predictor : public Operator {
 public:
  void infer_types(InferContext& context) const override;
  void infer_shapes(InferContext& context) const override;
  void run(RunContext& context) const override;
  SmallInts pack(const InputInfos& inputs) override;
  Task prepare(const InferContext& context) const override;

  virtual PredictorTerms terms() const = 0;
  PostTransform transform() const { return transform_; }
  const Tensor& labels() const { return labels_; }
  int64_t score_count() const { return sizes_.scores; }

 protected:
  struct Sizes {
    int64_t features = 0;
    /// A forest need not use the last features.
    bool allows_more_features = false;
    int64_t scores = 1;
    int64_t measures = 0;
    /// How many numbers `measure` and `predict` need for their own use.
    int64_t work = 0;
    /// A rough count of operations for one sample.
    int64_t cost = 0;
  };

  /// A regressor has no labels.
  explicit Predictor(PostTransform transform, Tensor labels = {})
      : transform_(transform), labels_(std::move(labels)) {}

  /// The costly half of a prediction. By default, it pairs the sample with each row of `anchors_`.
  virtual void measure(std::span<const double> x, std::span<double> measures, std::span<double> work) const;
  /// The same for a block of samples, if `measures_floats`. `room` has `room()` floats for each.
  virtual void measure_floats(const float* x, int64_t samples, int64_t features, double* measures,
                              float* room) const;
  virtual bool measures_floats() const { return !float_anchors_.empty(); }
  virtual int64_t room() const { return sizes_.measures; }

  /// Sets one sample's scores as they are before the post transform. A classifier returns its class.
  virtual int64_t predict(std::span<double> measures, std::span<double> scores,
                          std::span<double> work) const = 0;

  int64_t class_count() const { return labels_.size(); }
  /// True if the post transform takes scores that may have any sign, rather than probabilities.
  bool transforms_margins() const {
    return transform_ != PostTransform::None && transform_ != PostTransform::Probit;
  }

  Sizes sizes_;
  /// [measures, features]: the weights of a linear model, or support vectors.
  std::span<const double> anchors_;
  kernels::Pairing pairing_ = kernels::Pairing::Product;

 private:
  void predict_all(RunContext& context, bool in_floats) const;
  size_t score_output() const { return class_count() > 0 ? 1 : 0; }

  PostTransform transform_;
  Tensor labels_;
  /// In the order that suits the kernel.
  std::vector<float> float_anchors_;
  kernels::StridedMatrix<const float> anchor_matrix_;
};

/// The position of the first of the highest scores.
int64_t best_class(std::span<const double> scores);

/// A model of two classes may compute the second one's score alone, in `scores[0]`. This spreads it over
/// both, as [1 - s, s] for a probability and [-s, s] for a margin.
void spread_binary_score(std::span<double> scores, bool is_probability);

double dot_product(std::span<const double> a, const double* b);

}  // namespace tercel
