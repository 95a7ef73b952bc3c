#pragma once

#include <string>
#include <vector>

#include "eval/input_layout.h"

namespace tercel {

/// The names that the model has for the values of a row, in their order: those of its inputs if it has
/// several, and otherwise those in its metadata. Empty if it has none.
std::vector<std::string> feature_names(const Model& model, std::span<const RowInput> inputs);

/// The list of `count` names in the metadata, or none.
std::vector<std::string> stored_feature_names(const Model& model, std::int64_t count);

}  // namespace tercel
