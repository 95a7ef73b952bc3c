// One step of a recurrent cell, for one item of a batch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tercel::kernels {

/// A cell's activation. `Linear` is `alpha * x + beta`, kept from `low` to `high`.
struct GateActivation {
  enum class Kind { Sigmoid, Tanh, Linear };

  Kind kind = Kind::Linear;
  float alpha = 1;
  float beta = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  /// The input is first kept between these.
  float lowest_input = -std::numeric_limits<float>::infinity();
  float highest_input = std::numeric_limits<float>::infinity();

  /// With the input's size bounded by `clip`, and by where the function is flat and e^x could overflow.
  GateActivation clipped(float clip) const {
    GateActivation result = *this;
    result.lowest_input = -std::min(clip, kind == Kind::Sigmoid ? 89 : kind == Kind::Tanh ? 10 : clip);
    result.highest_input = std::min(clip, kind == Kind::Sigmoid ? 88 : kind == Kind::Tanh ? 10 : clip);
    return result;
  }
};

/// Gates and activations are in ONNX's order.
enum class CellUpdate {
  Rnn,
  Lstm,
  /// A GRU whose reset gate scales the candidate's product. `cell` holds that product.
  GruLinearBeforeReset,
  /// The halves of any other GRU. The first leaves the reset state in `cell`, and the second multiplies it.
  GruReset,
  GruCandidate,
  /// An LSTM with peepholes, or whose forget gate is one less its input gate.
  PeepholeLstm,
};

/// Each gate and each state is padded to `stride` floats, which is a multiple of the GEMM tile's width.
struct CellStep {
  std::int64_t size = 0;
  std::int64_t stride = 0;
  const GateActivation* activations = nullptr;
  /// The recurrent weights of all gates, packed for GEMM.
  const float* weights = nullptr;
  /// What the candidate's product starts from, for `GruLinearBeforeReset`.
  const float* separate_bias = nullptr;
  /// The gates' sums, which start as the input's share with the biases. They are overwritten.
  float* sums = nullptr;
  const float* previous = nullptr;
  float* hidden = nullptr;
  float* cell = nullptr;
  /// For `PeepholeLstm`. The weights are zeros if it has none.
  const float* peepholes = nullptr;
  bool couples_gates = false;
};

/// Updates the states from sums that already hold the recurrent products.
void finish_cell(CellUpdate update, const CellStep& step);

/// Adds the recurrent products and updates the states, for the units from `begin` to `end`, which are
/// multiples of the tile's width. A step that reads the weights in the other order than the one before it
/// starts with those that are still in the cache.
void advance_cell(CellUpdate update, const CellStep& step, std::int64_t begin, std::int64_t end,
                  bool descending);

}  // namespace tercel::kernels
