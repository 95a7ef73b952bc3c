#include "kernels/recurrent.h"
#include "ops/recurrent/recurrent.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Rnn final : public Recurrent {
 public:
  explicit Rnn(const NodeContext& node) : Recurrent(node, {.gates = 1, .default_functions = {"Tanh"}}) {}

 private:
  void plain_step(const PlainStep& step) const override {
    for (int64_t unit = 0; unit < step.size; ++unit) step.hidden[unit] = step.functions[0](step.sum(0, unit));
  }

  void fast_step(const FastStep& step) const override { step.advance(kernels::CellUpdate::Rnn); }
};

}  // namespace

void register_rnn(OpRegistry& registry) { registry.add<Rnn>("RNN", {.inputs = {3, 6}, .outputs = {0, 2}}); }

}  // namespace tercel
