// NegativeLogLikelihoodLoss, and SoftmaxCrossEntropyLoss, which is the same after a LogSoftmax.

#include "ops/registry.h"

namespace tercel {
namespace {

class NegativeLogLikelihoodLoss final : public Operator {
 public:
  explicit NegativeLogLikelihoodLoss(const NodeContext& node)
      : reduction_(node.get_choice<Reduction>("reduction", {"mean", "sum", "none"})) {
    if (node.has("ignore_index")) ignored_ = node.get_int("ignore_index");
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_type(1, {DataType::Int32, DataType::Int64});
    context.require_same_type(0, 2);
  }

  void infer_shapes(InferContext& context) const override {
    Dims samples = context.shape(0);
    require(samples.size() >= 2, "the input must have a batch axis and a class axis, but has shape {}",
            list_text(samples));
    context.require_shape(2, {samples[1]}, "the weights");
    samples.erase(samples.begin() + 1);
    context.require_shape(1, samples, "the labels");
    context.set_shape(0, reduction_ == Reduction::None ? samples : Dims());
  }

  void run(RunContext& context) const override {
    if (context.input(0).type() == DataType::Float64) return pick<double>(context);
    pick<float>(context);
  }

 private:
  enum class Reduction { Mean, Sum, None };

  template <class T>
  void pick(RunContext& context) const {
    const AxisSplit classes = split_at_axis(context.input(0).shape(), 1);
    const T* x = context.read<T>(0).data();
    const std::span<const int64_t> labels = context.read<int64_t>(1);
    const double* weights = context.has_input(2) ? context.read<double>(2).data() : nullptr;
    double* y = context.write<double>(0).data();
    double total_loss = 0;
    double total_weight = 0;
    for (int64_t i = 0; i < std::ssize(labels); ++i) {
      double loss = 0;
      if (const int64_t label = labels[i]; label != ignored_) {
        require(label >= 0 && label < classes.length,
                "label {} is not one of the {} classes; to skip it, set 'ignore_index'", label,
                classes.length);
        const double weight = weights ? weights[label] : 1;
        loss = -weight * x[(i / classes.inner * classes.length + label) * classes.inner + i % classes.inner];
        total_weight += weight;
      }
      total_loss += loss;
      if (reduction_ == Reduction::None) y[i] = loss;
    }
    if (reduction_ == Reduction::Sum) *y = total_loss;
    if (reduction_ == Reduction::Mean) *y = total_loss / total_weight;
  }

  Reduction reduction_;
  std::optional<int64_t> ignored_;
};

std::string spell_softmax_cross_entropy(const NodeContext& node) {
  node.get_string("reduction", "mean");
  node.get_int("ignore_index", 0);
  return R"(softmax_cross_entropy <reduction, ignore_index> (Scores, Labels, Weights) => (Loss, Logarithms) {
      Logarithms = LogSoftmax <axis = 1> (Scores)
      Loss = NegativeLogLikelihoodLoss <reduction: string = @reduction, ignore_index: int = @ignore_index>
          (Logarithms, Labels, Weights)
    })";
}

}  // namespace

void register_likelihood_loss(OpRegistry& registry) {
  registry.add<NegativeLogLikelihoodLoss>("NegativeLogLikelihoodLoss", {.since = 12, .inputs = {2, 3}});
  registry.add_decomposition("SoftmaxCrossEntropyLoss", {.since = 12, .inputs = {2, 3}, .outputs = {1, 2}},
                             spell_softmax_cross_entropy);
}

}  // namespace tercel
