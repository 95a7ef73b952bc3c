// HannWindow, HammingWindow and BlackmanWindow.

#include <array>
#include <cmath>
#include <numbers>

#include "ops/common/int_list.h"
#include "ops/registry.h"
#include "ops/signal/generated_type.h"

namespace tercel {
namespace {

class CosineWindow final : public Operator {
 public:
  /// The weights of cos(0), cos(x) and cos(2x).
  using Terms = std::array<double, 3>;

  CosineWindow(const NodeContext& node, const Terms& terms)
      : terms_(terms), type_(generated_type(node)), periodic_(node.get_flag("periodic", true)) {}
  CosineWindow(const NodeContext& node, Terms (*terms_of)(const NodeContext&))
      : CosineWindow(node, terms_of(node)) {}

  void infer_types(InferContext& context) const override {
    context.require_integer(0);
    context.set_type(0, type_);
  }

  void infer_shapes(InferContext& context) const override {
    context.require_scalar(0, "'size'");
    context.set_shape(0, {scalar_element(context, 0)});
  }

  void run(RunContext& context) const override {
    const std::span<double> y = context.write<double>(0);
    const auto period = static_cast<double>(periodic_ ? y.size() : y.size() - 1);
    for (size_t i = 0; i < y.size(); ++i) {
      // A symmetric window of one point is its peak.
      const double x = std::numbers::pi * (period == 0 ? 1 : 2 * static_cast<double>(i) / period);
      y[i] = terms_[0] + terms_[2] * std::cos(2 * x) + terms_[1] * std::cos(x);
    }
  }

 private:
  Terms terms_;
  DataType type_;
  bool periodic_;
};

CosineWindow::Terms hamming_terms(const NodeContext& node) {
  if (node.opset() < 29) return {25.0 / 46, -21.0 / 46, 0};
  return {node.get_float("alpha", 0.54F), -node.get_float("beta", 0.46F), 0};
}

}  // namespace

void register_cosine_window(OpRegistry& registry) {
  registry.add<CosineWindow>("HannWindow", {.since = 17}, CosineWindow::Terms{0.5, -0.5, 0});
  registry.add<CosineWindow>("HammingWindow", {.since = 17}, &hamming_terms);
  registry.add<CosineWindow>("BlackmanWindow", {.since = 17}, CosineWindow::Terms{0.42, -0.5, 0.08});
}

}  // namespace tercel
