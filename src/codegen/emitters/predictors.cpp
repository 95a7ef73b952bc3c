// The classifiers and regressors of classical machine learning: linear models, trees and SVMs.

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/emitters/products.h"
#include "codegen/forest_tables.h"
#include "codegen/loops.h"
#include "ops/ml/predictor.h"

namespace tercel {
namespace {

/// The rows of results, which are `stride` apart.
struct ScoreRows {
  CPointer data;
  int64_t stride;
};

class PredictorEmitter {
 public:
  PredictorEmitter(LayerBuilder& layer, const Predictor& predictor)
      : layer_(layer),
        predictor_(predictor),
        terms_(predictor.terms()),
        features_(layer.node().sizes(0).back()),
        rows_(layer.node().rank(0) == 1 ? 1 : layer.node().sizes(0).front()),
        classes_(predictor.labels().size()) {
    if (features_ == 0) unsupported("a model of no features cannot be compiled");
    const size_t output = classes_ > 0 ? 1 : 0;
    const int64_t count = predictor.score_count();
    gives_scores_ = layer.needs_output(output);
    scores_ = {gives_scores_ ? layer.output(output) : layer.scratch(rows_ * count), count};
    if (classes_ == 0 || !layer.needs_output(0)) return;
    if (predictor.labels().type() == DataType::String)
      unsupported("its labels are strings, which compile to C only as an output of the model");
    labels_ = layer.constant("labels", predictor.labels()).read_in_flash();
    label_ = layer.output(0);
  }

  void emit() {
    const auto* svm = std::get_if<SvmTerms>(&terms_.model);
    if (svm && classes_ > 0) {
      emit_pairs(*svm);
    } else {
      std::visit([&](const auto& model) { emit_scores(model, scores_); }, terms_.model);
      emit_choice();
    }
    if (gives_scores_) emit_transform();
  }

 private:
  bool gives_label() const { return label_.memory != CPointer::Memory::Null; }

  CPointer floats(std::string role, std::span<const double> values) {
    return float_constant(layer_, std::move(role), {values.begin(), values.end()}).read_in_flash();
  }

  void emit_scores(const LinearTerms& linear, const ScoreRows& y) {
    const std::vector<float> weights(linear.coefficients.begin(), linear.coefficients.end());
    const std::vector<float> bias(linear.intercepts.begin(), linear.intercepts.end());
    const CStruct settings{"tercel_dense_layer",
                           {{"weights", float_constant(layer_, "weights", dense_weights(weights, bias))},
                            {"depth", features_},
                            {"columns", std::ssize(bias)},
                            {"ending", int64_t{0}},
                            {"low", 0.0F},
                            {"high", 0.0F}}};
    layer_.note_sum(features_);
    layer_.call("linear_scores", {settings, layer_.input(0), y.data, rows_, y.stride});
  }

  void emit_scores(const ForestTerms& terms, const ScoreRows& y) {
    const Forest& forest = *terms.forest;
    const ForestTables tables = forest_tables(forest);
    const int64_t largest = kernel_index(tables.entries.empty() ? 0 : std::ranges::max(tables.entries));
    const DataType type = largest <= UINT8_MAX    ? DataType::UInt8
                          : largest <= UINT16_MAX ? DataType::UInt16
                                                  : DataType::Int32;
    const int64_t targets = terms_.binary ? 1 : y.stride;
    std::vector<double> base_values(terms.base_values.begin(), terms.base_values.end());
    base_values.resize(targets);
    constexpr std::array kAggregates{"TERCEL_FOREST_SUM", "TERCEL_FOREST_SUM", "TERCEL_FOREST_MIN",
                                     "TERCEL_FOREST_MAX"};
    const bool averages = forest.aggregate() == Forest::Aggregate::Average && forest.tree_count() > 0;
    const CStruct settings{"tercel_forest_layer",
                           {{"trees", int32_table(layer_, "trees", tables.trees)},
                            {"thresholds", float_constant(layer_, "thresholds", tables.thresholds)},
                            {"entries", layer_.constant("entries", vector_tensor(tables.entries).cast(type))},
                            {"leaves", float_constant(layer_, "leaves", tables.leaves)},
                            {"base_values", floats("base values", base_values)},
                            {"tree_count", forest.tree_count()},
                            {"rows", rows_},
                            {"features", features_},
                            {"targets", targets},
                            {"stride", y.stride},
                            {"aggregate", CName{kAggregates[static_cast<size_t>(forest.aggregate())]}},
                            {"divisor", averages ? static_cast<float>(forest.tree_count()) : 1.0F}}};
    layer_.call("forest", {settings, layer_.input(0), y.data, layer_.scratch(targets), c_size_of(type)});
  }

  /// With a linear kernel, each pair's support vectors add up to one.
  void emit_linear_pairs(const SvmTerms& svm, const ScoreRows& y) {
    const int64_t classes = std::ssize(svm.starts) - 1;
    std::vector<double> weights(checked_mul(std::ssize(svm.intercepts), features_));
    double* row = weights.data();
    const auto add_share = [&](int64_t owner, int64_t rival) {
      for (int64_t v = svm.starts[owner]; v < svm.starts[owner + 1]; ++v) {
        for (int64_t i = 0; i < features_; ++i)
          row[i] += svm.coefficients[rival * svm.starts.back() + v] * svm.vectors[v * features_ + i];
      }
    };
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, row += features_) {
        add_share(i, j - 1);
        add_share(j, i);
      }
    }
    emit_scores(LinearTerms{weights, svm.intercepts}, y);
  }

  void emit_scores(const SvmTerms& svm, const ScoreRows& y) {
    if (svm.kernel == SvmKernel::Linear) return emit_linear_pairs(svm, y);
    const double degree = svm.kernel == SvmKernel::Polynomial ? svm.degree : 0;
    if (degree < 0 || degree > INT32_MAX || degree != std::floor(degree))
      unsupported("its polynomial has the degree {}, but only a whole number from 0 up compiles to C",
                  degree);
    const int64_t classes = std::ssize(svm.starts) - 1;
    const int64_t count = svm.starts.back();
    std::vector<double> vectors;
    for (int64_t v = 0; v < count; ++v) {
      const std::span<const double> vector = svm.vectors.subspan(v * features_, features_);
      vectors.insert(vectors.end(), vector.begin(), vector.end());
      for (int64_t rival = 0; rival + 1 < classes; ++rival)
        vectors.push_back(svm.coefficients[rival * count + v]);
    }
    std::vector<int64_t> counts;
    for (int64_t i = 0; i < classes; ++i) counts.push_back(svm.starts[i + 1] - svm.starts[i]);
    const CStruct settings{"tercel_svm_layer",
                           {{"vectors", floats("vectors", vectors)},
                            {"vectors_of_class", int32_table(layer_, "counts", counts)},
                            {"intercepts", floats("intercepts", svm.intercepts)},
                            {"rows", rows_},
                            {"features", features_},
                            {"classes", classes},
                            {"stride", y.stride},
                            {"degree", static_cast<int64_t>(degree)},
                            {"gamma", static_cast<float>(svm.gamma)},
                            {"offset", static_cast<float>(svm.offset)}}};
    constexpr std::array kKernels{"", "TERCEL_SVM_POLYNOMIAL", "TERCEL_SVM_RADIAL", "TERCEL_SVM_SIGMOID"};
    layer_.note_sum(features_);
    layer_.call("svm", {settings, layer_.input(0), y.data, CName{kKernels[static_cast<size_t>(svm.kernel)]}});
  }

  /// An SVM's label comes from its decisions, even where it has probabilities.
  void emit_pairs(const SvmTerms& svm) {
    const int64_t pairs = std::ssize(svm.intercepts);
    const bool couples = !svm.slopes.empty();
    const ScoreRows decisions = couples ? ScoreRows{layer_.scratch(rows_ * pairs), pairs} : scores_;
    emit_scores(svm, decisions);
    if (gives_label())
      layer_.call("svm_vote", {decisions.data, labels_, label_, rows_, classes_, decisions.stride});
    if (!gives_scores_) return;
    if (couples) {
      std::vector<double> sigmoids;
      for (int64_t i = 0; i < pairs; ++i) sigmoids.insert(sigmoids.end(), {svm.slopes[i], svm.offsets[i]});
      layer_.call("svm_probabilities", {decisions.data, floats("sigmoids", sigmoids), scores_.data,
                                        layer_.scratch(classes_ * (classes_ + 1)), rows_, classes_});
    } else if (classes_ == 2) {
      layer_.call("two_classes", {scores_.data, CPointer(), CPointer(), rows_, 0.0F, 0.0F});
    }
  }

  void emit_choice() {
    const CPointer y = scores_.data;
    if (terms_.gives_sign) layer_.call("binarize", {y, y, rows_, 0.0F, -1.0F});
    if (const auto& binary = terms_.binary) {
      layer_.call("two_classes",
                  {y, labels_, label_, rows_, binary->is_probability ? 1.0F : 0.0F, binary->threshold});
    } else if (gives_label()) {
      layer_.call("best_class", {y, labels_, label_, rows_, classes_});
    }
  }

  void emit_transform() {
    const auto [y, length] = scores_;
    const PostTransform transform = predictor_.transform();
    if (transform == PostTransform::Logistic) layer_.call("sigmoid", {y, y, rows_ * length});
    if (transform == PostTransform::Probit) layer_.call("probit", {y, y, rows_ * length});
    if (transform == PostTransform::SoftmaxZero) layer_.call("drop_zero_scores", {y, rows_, length});
    if (transform == PostTransform::Softmax || transform == PostTransform::SoftmaxZero)
      layer_.call("softmax", {y, y, rows_, length, int64_t{1}});
  }

  LayerBuilder& layer_;
  const Predictor& predictor_;
  PredictorTerms terms_;
  int64_t features_;
  int64_t rows_;
  /// 0 for a regressor.
  int64_t classes_;
  bool gives_scores_ = false;
  ScoreRows scores_{};
  /// The table and the output, or null if nothing reads that.
  CPointer labels_;
  CPointer label_;
};

void emit_predictor(LayerBuilder& layer) {
  require_float32_inputs(layer.node());
  const std::unique_ptr<Operator> op = definition_of(layer.node().node()).make(layer.node());
  PredictorEmitter(layer, dynamic_cast<const Predictor&>(*op)).emit();
}

}  // namespace

void add_predictors_emitters(EmitterTable& table) {
  table.add({"LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor", "TreeEnsemble",
             "TreeEnsembleClassifier", "TreeEnsembleRegressor"},
            emit_predictor);
}

}  // namespace tercel
