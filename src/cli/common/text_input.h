#pragma once

#include <string>
#include <vector>

#include "formats/dataset/options.h"
#include "tercel/model.h"

namespace tercel {

/// A text file with a sample on each line, as one batch of the input's type and shape. If the input takes
/// just one sample, each line is a batch.
std::vector<Tensor> read_text_input(const std::string& path, const ValueSpec& input,
                                    const DataOptions& options);

}  // namespace tercel
