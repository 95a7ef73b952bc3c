// Inputs and outputs that are quantised, and so stand for real numbers.
#pragma once

#include "optimize/analysis.h"

namespace tercel {

/// A real number is (stored - zero_point) * scale.
struct EndQuantization {
  float scale = 1;
  int32_t zero_point = 0;
};

/// The lowest and the highest value of an integer type of up to 32 bits.
std::pair<double, double> integer_limits(DataType type);

/// What the metadata says of an input or an output, or else what the DequantizeLinear after it or the
/// QuantizeLinear before it does. Nothing if it is not quantised.
std::optional<EndQuantization> quantization_of_end(const ModelDef& model, const Analysis& analysis,
                                                   const std::string& name);

/// Makes a quantised input or output float32, by adding a node. Returns false if it is not quantised.
bool make_end_real(ModelDef& model, const std::string& name);

}  // namespace tercel
