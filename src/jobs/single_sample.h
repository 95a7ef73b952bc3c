#pragma once

#include <string>

#include "optimize/analysis.h"
#include "tercel/model.h"

namespace tercel {

struct SingleSampleModel {
  Model model;
  /// Unless it is empty, an axis was pinned that may be no batch, and this is the error that says so.
  std::string doubt;
};

/// `model`, of which `analysis` was made, with each open batch axis pinned to 1.
SingleSampleModel for_single_samples(const Model& model, const Analysis& analysis);

}  // namespace tercel
