// The parts of `decode_picture`.
#pragma once

#include "formats/recording/picture.h"

namespace tercel {

Picture decode_jpeg(std::span<const std::byte> file);
Picture decode_png(std::span<const std::byte> file);

/// EXIF's orientation, from 1 to 8. It is 1, for upright, if none is given.
int orientation_in_jpeg(std::span<const std::byte> file);
int orientation_in_exif(std::span<const std::byte> tiff);

Picture turned_upright(Picture picture, int orientation);

}  // namespace tercel
