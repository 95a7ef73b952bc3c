// Paths and models, in each form that Python code may give them.
#pragma once

#include <filesystem>
#include <optional>

#include "base/function_ref.h"
#include "tercel/model.h"
#include "text.h"

namespace tercel {

/// A `str` or an `os.PathLike`.
bool is_python_path(nb::handle object);
std::filesystem::path path_from_python(nb::handle path);
std::optional<std::filesystem::path> path_unless_none(nb::handle path);

/// A `ModelProto` or ONNX text as bytes, and anything else as it is.
nb::object model_source(nb::handle model);

/// Loads a model from all that `tercel.Session` takes. It must not outlive the call of `use`.
void use_model_without_gil(nb::handle model, FunctionRef<void(const Model&)> use);

}  // namespace tercel
