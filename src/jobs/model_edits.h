#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/model/normalization.h"
#include "formats/recording/preprocessing.h"
#include "graph/state.h"
#include "tercel/model.h"

namespace tercel {

/// The changes to make to a model once it is loaded.
struct ModelEdits {
  std::vector<std::pair<std::string, std::int64_t>> dims;
  std::vector<std::pair<std::string, Shape>> shapes;
  /// If there are none, the model keeps its own.
  std::vector<std::string> labels;
  Normalization normalization;
  PreprocessingTexts preprocessing;
  std::vector<StatePair> state;
  bool allow_newer_opset = false;

  Model applied_to(Model model) const;
};

}  // namespace tercel
