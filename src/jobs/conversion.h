#pragma once

#include <filesystem>
#include <optional>

#include "base/function_ref.h"
#include "jobs/remarks.h"
#include "tercel/model.h"

namespace tercel {

/// Checks the model that `load` gives, and saves it in the format of `target`'s extension. `source` is its
/// file, if it has one, from which keras-lite JSON takes the layers.
void convert_model(const std::optional<std::filesystem::path>& source, FunctionRef<Model()> load,
                   const std::filesystem::path& target, const Remarks& remarks);

}  // namespace tercel
