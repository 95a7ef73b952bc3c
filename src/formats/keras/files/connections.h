// Which layer feeds which.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/keras/layer.h"

namespace tercel {

/// Gives `model` its inputs and outputs, and its layers their calls. They are those of `config`, in order.
void connect_functional(KerasLayer& model, const nlohmann::json& config, int major_version);

/// Makes each layer feed the next.
void connect_sequential(KerasLayer& model);

}  // namespace tercel
