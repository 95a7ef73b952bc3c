// The JSON that describes a model, which both file formats share.
#pragma once

#include <string_view>

#include "formats/keras/layer.h"

namespace tercel {

/// The layers and their connections, without weights. `version` is Keras's: "2.2.4-tf".
/// A class that is not Keras's own gets its module in front of its name, so it cannot pass for a built-in
/// one.
KerasModel parse_keras_config(std::string_view text, std::string_view version);

}  // namespace tercel
