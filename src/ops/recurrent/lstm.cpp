#include "kernels/recurrent.h"
#include "ops/recurrent/recurrent.h"
#include "ops/registry.h"

namespace tercel {
namespace {

class Lstm final : public Recurrent {
 public:
  explicit Lstm(const NodeContext& node)
      : Recurrent(node, {.gates = 4,
                         .default_functions = {"Sigmoid", "Tanh", "Tanh"},
                         .couples_gates = node.get_flag("input_forget")}) {}

 private:
  enum Gate { Input, Output, Forget, Candidate };

  void plain_step(const PlainStep& step) const override {
    const bool couples_gates = cell().couples_gates;
    for (int64_t unit = 0; unit < step.size; ++unit) {
      double& cell = step.cell[unit];
      const auto open = [&](Gate gate) {
        const double peeped = step.peepholes ? step.peepholes[gate * step.size + unit] * cell : 0;
        return step.functions[0](step.sum(gate, unit) + peeped);
      };
      const double input = open(Input);
      const double forget = couples_gates ? 1 - input : open(Forget);
      cell = forget * cell + input * step.functions[1](step.sum(Candidate, unit));
      step.hidden[unit] = open(Output) * step.functions[2](cell);
    }
  }

  void fast_step(const FastStep& step) const override {
    step.advance(step.peepholes ? kernels::CellUpdate::PeepholeLstm : kernels::CellUpdate::Lstm);
  }
};

}  // namespace

void register_lstm(OpRegistry& registry) {
  registry.add<Lstm>("LSTM", {.inputs = {3, 8}, .outputs = {0, 3}});
}

}  // namespace tercel
