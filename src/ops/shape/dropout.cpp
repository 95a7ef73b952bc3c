#include <algorithm>
#include <random>

#include "ops/common/draw.h"
#include "ops/registry.h"

namespace tercel {
namespace {

bool dropout_may_train(const NodeContext& node) {
  if (node.opset() < 7) return !node.get_flag("is_test");
  node.require_type(2, {DataType::Bool});
  return node.has_input(2) && node.constant_ints(2) != std::vector<int64_t>{0};
}

class Dropout final : public Operator {
 public:
  explicit Dropout(const NodeContext& node)
      : may_train_(dropout_may_train(node)),
        has_mask_(node.has_output(1)),
        mask_type_(node.opset() < 10 ? node.type(0) : DataType::Bool),
        ratio_(node.opset() < 12 ? node.get_float("ratio", 0.5F) : 0.5F) {
    if (node.opset() >= 12 && node.has("seed")) seed_ = static_cast<uint32_t>(node.get_int("seed"));
  }

  void infer_types(InferContext& context) const override {
    context.require_float(0);
    context.require_float(1);
    context.set_type(1, mask_type_);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(1, "the ratio");
    context.require_scalar(2, "training_mode");
    context.set_shape(0, context.shape(0));
    context.set_shape(1, context.shape(0));
  }

  bool is_view() const override { return !may_train_ && !has_mask_; }
  bool is_deterministic() const override { return !may_train_; }

  void run(RunContext& context) const override {
    const auto ratio = context.read_scalar<double>(1, ratio_);
    if (may_train_ && context.read_scalar<bool>(2, true) && ratio != 0) return drop(context, ratio);
    context.copy_input(0, 0);
    if (has_mask_) std::fill_n(context.write<bool>(1).begin(), context.input(0).size(), true);
  }

 private:
  void drop(RunContext& context, double ratio) const {
    require(ratio > 0 && ratio < 1, "the ratio must be at least 0 and below 1, but is {}", ratio);
    FractionSource generator(seed_ ? *seed_ : std::random_device()());
    const std::span<const double> x = context.read<double>(0);
    const std::span<double> y = context.write<double>(0);
    const std::span<bool> kept = has_mask_ ? context.write<bool>(1) : context.scratch<bool>(std::ssize(x));
    for (size_t i = 0; i < x.size(); ++i) {
      kept[i] = generator.draw() >= ratio;
      y[i] = x[i] * (kept[i] ? 1 / (1 - ratio) : 0);
    }
  }

  bool may_train_;
  bool has_mask_;
  DataType mask_type_;
  double ratio_;
  std::optional<uint32_t> seed_;
};

}  // namespace

void register_dropout(OpRegistry& registry) {
  registry.add<Dropout>("Dropout", {.inputs = {1, 3}, .outputs = {1, 2}});
}

}  // namespace tercel
