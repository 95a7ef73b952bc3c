// What RNN, GRU and LSTM share. Each of them adds only its cell: one step, plain and fast.
#pragma once

#include "ops/recurrent/fast_step.h"
#include "ops/recurrent/gate_function.h"
#include "ops/recurrent/sweep.h"

namespace tercel {

/// One step of one item, on the plain path. Gates are counted in the order of the weights' rows.
struct PlainStep {
  int64_t size;
  const GateFunction* functions;
  /// The input's share of each gate, with its bias.
  const double* projected;
  const double* recurrence;
  /// These two are null if the node lacks them.
  const double* recurrence_bias;
  const double* peepholes;
  /// The hidden state before this step.
  const double* previous;
  double* hidden;
  /// A cell that has no such state may use it as it likes.
  double* cell;

  double from_input(int64_t gate, int64_t unit) const { return projected[gate * size + unit]; }
  double from_state(int64_t gate, int64_t unit, const double* state) const;
  double sum(int64_t gate, int64_t unit) const {
    return from_input(gate, unit) + from_state(gate, unit, previous);
  }
};

struct RecurrentCell {
  int64_t gates;
  std::vector<std::string_view> default_functions;
  /// The last gate's recurrence bias cannot be added in advance.
  bool has_separate_bias = false;
  /// An LSTM's forget gate is one less its input gate.
  bool couples_gates = false;
};

class Recurrent : public Operator {
 public:
  Recurrent(const NodeContext& node, RecurrentCell cell);

  void infer_types(InferContext& context) const override;
  void infer_shapes(InferContext& context) const override;
  Dim multiply_adds(const InferContext& context) const override;
  void run(RunContext& context) const override;
  SmallInts pack(const InputInfos& inputs) override;
  Task prepare(const InferContext& context) const override;

 protected:
  const RecurrentCell& cell() const { return cell_; }

 private:
  virtual void plain_step(const PlainStep& step) const = 0;
  virtual void fast_step(const FastStep& step) const = 0;

  int64_t directions() const { return direction_ == RecurrentDirection::Bidirectional ? 2 : 1; }
  /// Checks the shapes of W and R, and gives the hidden size.
  Dim check_weights(const InputInfos& inputs) const;
  RecurrentLayout layout_for(IntSpan input, int64_t hidden) const;
  /// Writes each gate's bias, and then the separate one, as `FastStep` lays out its sums.
  void gather_biases(const float* given, const RecurrentLayout& layout, float* biases) const;
  /// W or R, which is packed now unless it is constant.
  const float* packed_weights(RunContext& context, size_t input) const;
  void run_packed(RunContext& context, const RecurrentLayout& layout) const;

  RecurrentCell cell_;
  int64_t gates_;
  RecurrentDirection direction_;
  bool batch_first_;
  std::optional<int64_t> hidden_size_;
  std::vector<GateFunction> functions_;
  std::vector<kernels::GateActivation> activations_;
  /// W and R, each if it is constant.
  std::array<LastingBuffer, 2> packed_;
};

}  // namespace tercel
