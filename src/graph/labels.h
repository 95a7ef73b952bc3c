// What a model's metadata says of its classes and of the data that it expects.
#pragma once

#include "graph/graph.h"

namespace tercel {

inline constexpr std::string_view kLabelsKey = "labels";

/// An input's name follows each, and the value is a list with commas. The model was trained on (x - mean) /
/// std, but no node computes that.
inline constexpr std::string_view kExpectedMeanKey = "tercel.expected_mean.";
inline constexpr std::string_view kExpectedDeviationKey = "tercel.expected_std.";

/// Throws for a label with a line break.
void set_labels(ModelDef& model, const std::vector<std::string>& labels);

}  // namespace tercel
