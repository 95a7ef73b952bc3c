// The operator for a usual DynamicQuantizeLSTM. dynamic_quantize_lstm.cpp writes any other as standard nodes.
#pragma once

#include <array>

#include "kernels/recurrent.h"
#include "ops/common/packed_matrix.h"
#include "ops/recurrent/gate_function.h"
#include "ops/recurrent/sweep.h"

namespace tercel {

struct QuantizedLstmOptions {
  explicit QuantizedLstmOptions(const NodeContext& node);

  int64_t passes() const { return direction == RecurrentDirection::Bidirectional ? 2 : 1; }
  /// Checks the shapes that are known.
  void check_inputs(const InputInfos& inputs) const;

  RecurrentDirection direction;
  int64_t hidden;
  bool coupled;
  /// Three for each direction.
  std::vector<GateFunction> functions;
};

class QuantizedLstm final : public Operator {
 public:
  explicit QuantizedLstm(const NodeContext& node);

  /// False for sequence lengths, peepholes, coupled gates, clipping and unusual activations.
  static bool suits(const QuantizedLstmOptions& options, const NodeContext& node);

  void infer_types(InferContext& context) const override;
  void infer_shapes(InferContext& context) const override;
  Dim multiply_adds(const InferContext& context) const override;
  void run(RunContext& context) const override;
  SmallInts pack(const InputInfos& inputs) override;
  Task prepare(const InferContext& context) const override;

 private:
  /// One direction of W or R, with each gate's columns padded.
  struct Gates {
    PackedMatrix matrix;
    std::vector<float> scales;
    /// Empty if all are 0.
    std::vector<int32_t> zero_points;
  };
  using Weights = std::vector<std::array<Gates, 2>>;

  Weights pack_weights(FunctionRef<const Tensor&(size_t)> input) const;
  Gates pack_gates(const Tensor& weights, const Tensor& scales, const Tensor& zero_points,
                   int64_t pass) const;
  void sweep(RunContext& context, const Weights& weights) const;

  QuantizedLstmOptions options_;
  int64_t padded_;
  std::vector<kernels::GateActivation> activations_;
  Weights packed_;
};

}  // namespace tercel
