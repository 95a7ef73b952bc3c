#pragma once

#include <filesystem>
#include <optional>

#include "base/function_ref.h"
#include "jobs/streaming.h"

namespace tercel {

/// Checks the model that `load` gives, and saves it in the format of `target`'s extension. `source` is its
/// file, if it has one, from which keras-lite JSON takes the layers. With `stream`, it saves the streamed
/// model, and returns what each output then gives.
std::vector<StreamedOutput> convert_model(const std::optional<std::filesystem::path>& source,
                                          FunctionRef<Model()> load, const std::filesystem::path& target,
                                          const std::optional<StreamRequest>& stream, const Remarks& remarks);

}  // namespace tercel
