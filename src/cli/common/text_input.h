#pragma once

#include <string>
#include <vector>

#include "cli/common/inputs.h"
#include "formats/dataset/options.h"
#include "tercel/model.h"

namespace tercel {

/// A text file with a sample on each line, as the runs that the inputs `specs` of the model need for it: one,
/// or one for each line if samples cannot share a run. Several inputs each take a column.
std::vector<NamedInputs> read_text_input(const std::string& path, const Model& model,
                                         const std::vector<ValueSpec>& specs, const DataOptions& options);

}  // namespace tercel
