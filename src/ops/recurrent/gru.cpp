#include "kernels/recurrent.h"
#include "ops/recurrent/recurrent.h"
#include "ops/registry.h"

namespace tercel {
namespace {

/// The reset gate acts on what goes into the candidate's weights or comes out of them. The cell state, which
/// GRU lacks, holds that term.
class Gru final : public Recurrent {
 public:
  explicit Gru(const NodeContext& node)
      : Recurrent(node, {.gates = 3,
                         .default_functions = {"Sigmoid", "Tanh"},
                         .has_separate_bias = node.get_flag("linear_before_reset")}) {}

 private:
  enum Gate { Update, Reset, Candidate };

  bool linear_before_reset() const { return cell().has_separate_bias; }

  void plain_step(const PlainStep& step) const override {
    for (int64_t unit = 0; unit < step.size; ++unit) {
      step.cell[unit] =
          step.functions[0](step.sum(Reset, unit)) *
          (linear_before_reset() ? step.from_state(Candidate, unit, step.previous) : step.previous[unit]);
    }
    for (int64_t unit = 0; unit < step.size; ++unit) {
      const double recalled =
          linear_before_reset() ? step.cell[unit] : step.from_state(Candidate, unit, step.cell);
      const double candidate = step.functions[1](step.from_input(Candidate, unit) + recalled);
      const double update = step.functions[0](step.sum(Update, unit));
      step.hidden[unit] = (1 - update) * candidate + update * step.previous[unit];
    }
  }

  void fast_step(const FastStep& step) const override {
    if (linear_before_reset()) return step.advance(kernels::CellUpdate::GruLinearBeforeReset);
    step.advance(kernels::CellUpdate::GruReset);
    step.advance(kernels::CellUpdate::GruCandidate);
  }
};

}  // namespace

void register_gru(OpRegistry& registry) { registry.add<Gru>("GRU", {.inputs = {3, 6}, .outputs = {0, 2}}); }

}  // namespace tercel
