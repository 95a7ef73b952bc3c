// What a model's metadata says of its classes and of the data that it expects.
#pragma once

#include "graph/graph.h"

namespace tercel {

inline constexpr std::string_view kLabelsKey = "labels";

/// An input's name follows each, and the value is a list with commas. The model was trained on (x - mean) /
/// std, but no node computes that.
inline constexpr std::string_view kExpectedMeanKey = "tercel.expected_mean.";
inline constexpr std::string_view kExpectedDeviationKey = "tercel.expected_std.";

/// The name of an option such as "pixels" follows, and the value is what that option takes.
inline constexpr std::string_view kPreprocessingKey = "tercel.preprocessing.";

/// The name of a quantised input or output follows, and the value is its scale, a comma and its zero point.
inline constexpr std::string_view kQuantizationKey = "tercel.quantization.";

/// A streamed input's name follows, and the value is the axis along which a recording is cut into steps.
inline constexpr std::string_view kStreamAxisKey = "tercel.stream_axis.";
/// A streamed output's name follows, and the value is its delay.
inline constexpr std::string_view kDelayKey = "tercel.delay.";

/// The value of the last entry whose key is `prefix` and `name`, or null.
const std::string* find_metadata(const ModelDef& model, std::string_view prefix, std::string_view name);
/// The numbers between the commas of that value. There are none if it is absent, or is anything else.
std::vector<double> metadata_numbers(const ModelDef& model, std::string_view prefix, std::string_view name);

/// Throws for a label with a line break.
void set_labels(ModelDef& model, const std::vector<std::string>& labels);

}  // namespace tercel
