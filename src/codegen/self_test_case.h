// What a self-test gives the model, and what it expects of each layer.
#pragma once

#include <array>

#include "codegen/firmware.h"
#include "codegen/portable_graph.h"

namespace tercel {

/// How far a value on the board may be from the one here.
enum class Agreement {
  Exact,
  /// Floats that differ in their last bits.
  Close,
  /// Such floats have been rounded to integers on the way, so a rare one is a whole step off.
  Rough,
};

/// A few numbers that change if a layer's result does. The C in self_test.cpp makes the same.
struct LayerDigest {
  DataType type = DataType::Float32;
  /// Exact bytes have the hash, and anything else the sums.
  bool is_exact = false;
  std::uint32_t hash = 0;
  /// Of the elements less `centre`, with three patterns of signs.
  std::array<double, 3> sums{};
  double centre = 0;
  double tolerance = 0;
};

struct SelfTestCase {
  /// Several for a model with state, each on the same inputs.
  std::int64_t steps = 1;
  std::vector<Tensor> inputs;
  /// Of the last step. One that only agrees roughly is left to the digests.
  std::vector<std::optional<Tensor>> outputs;
  /// By probe.
  std::vector<LayerDigest> digests;
};

/// `graph` is the model's, and `firmware` was made from it.
SelfTestCase make_self_test_case(const Model& model, const PortableGraph& graph, const Firmware& firmware);

}  // namespace tercel
