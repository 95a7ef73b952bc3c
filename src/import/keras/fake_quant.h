// TensorFlow's FakeQuant, which rounds floats to the levels of a trained range, as standard QDQ.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/builder/graph_builder.h"

namespace tercel {

/// Levels from `lowest` to `highest`, of which `zero` stands for 0.
struct FakeQuantGrid {
  float scale = 1;
  int32_t lowest = 0;
  int32_t highest = 0;
  int32_t zero = 0;
};

/// TensorFlow nudges the range so that 0 is one of the levels.
FakeQuantGrid fake_quant_grid(float least, float most, int64_t bits, bool is_narrow);

/// Quantises activations, and remembers which tensors hold only the levels of a grid.
class FakeQuantizer {
 public:
  explicit FakeQuantizer(GraphBuilder& graph) : graph_(graph) {}

  /// A QuantizeLinear to uint8, and its DequantizeLinear.
  GraphValue rounded(const GraphValue& x, const FakeQuantGrid& grid);
  /// Notes that `moved` holds only zeros and elements of `source`.
  void note_moved(const GraphValue& moved, const GraphValue& source);
  /// `x` straight from a DequantizeLinear, if it has a grid. That changes no element, but only such an input
  /// makes an engine multiply in integers.
  GraphValue dequantized_again(const GraphValue& x);

 private:
  struct Levels {
    FakeQuantGrid grid;
    bool is_moved = false;
  };

  GraphBuilder& graph_;
  std::map<std::string, Levels> levels_;
};

/// A constant of int8 behind a DequantizeLinear. If there are several grids, they repeat along axis 0.
GraphValue quantized_weight(GraphBuilder& graph, std::string_view role, const Tensor& weight,
                            const std::vector<FakeQuantGrid>& grids);

}  // namespace tercel
