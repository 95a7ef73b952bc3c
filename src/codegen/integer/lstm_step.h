// TensorFlow Lite's LSTM, which differs from ONNX's in limiting its cell. The importer writes it as a Scan.
//
// The inputs are the rows [batch * steps, features], and h and c as [batch, hidden]. The outputs are the last
// h and c, and each h as [batch, steps, hidden]. The gates are in the order input, forget, cell, output.
#pragma once

#include "codegen/integer/fixed_steps.h"

namespace tercel {

struct LstmSizes {
  int64_t batch = 1;
  int64_t steps = 1;
  int64_t features = 0;
  int64_t hidden = 0;

  void infer(InferContext& context) const;
  int64_t multiply_adds() const { return batch * steps * 4 * hidden * (features + hidden); }
  bool operator==(const LstmSizes&) const = default;
};

/// Its rows and h are bytes, and c is int16.
struct FixedLstmSpec : FixedSpec<FixedLstmSpec>, LstmSizes {
  /// Their multipliers lead to 12 bits of fraction.
  FixedProductSpec of_input;
  FixedProductSpec of_state;
  /// The cell counts in steps of 2^cell_power, and stays within `cell_limit` of 0.
  int32_t cell_power = 0;
  int32_t cell_limit = 0;
  Multiplier to_hidden;

  /// 65536 times the sigmoid of i / 24.
  static const std::vector<int32_t>& sigmoids();
  void run(RunContext& context) const;
  bool operator==(const FixedLstmSpec&) const = default;
};

struct ClippedLstmSpec : FixedSpec<ClippedLstmSpec>, LstmSizes {
  /// [4 * hidden, features], [4 * hidden, hidden] and [4 * hidden].
  std::vector<float> input_weights;
  std::vector<float> state_weights;
  std::vector<float> bias;
  float cell_limit = 0;

  void run(RunContext& context) const;
  bool operator==(const ClippedLstmSpec&) const = default;
};

}  // namespace tercel
