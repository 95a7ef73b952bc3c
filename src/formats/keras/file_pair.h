// A model in two files: the JSON of `model.to_json()`, and the HDF5 of `model.save_weights()` beside it.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "formats/keras/layer.h"

namespace tercel {

/// The other file of the pair, or nothing if `content`, which is that of `path`, is neither kind of file.
/// Throws unless exactly one file fits.
std::optional<std::filesystem::path> find_keras_partner(std::span<const std::byte> content,
                                                        const std::filesystem::path& path);

/// The two may come in either order.
KerasModel read_keras_pair(std::span<const std::byte> one, std::span<const std::byte> other);

}  // namespace tercel
