#include <libexif/exif-loader.h>

#include <algorithm>
#include <string>

#include "base/mapped_file.h"
#include "formats/recording/codecs.h"

namespace tercel {
namespace {

/// Takes ownership of `loaded`, which may be null.
int orientation_in(ExifData* loaded) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(loaded, exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

}  // namespace

int orientation_in_jpeg(std::span<const std::byte> file) {
  const std::unique_ptr<ExifLoader, void (*)(ExifLoader*)> loader(exif_loader_new(), exif_loader_unref);
  // It only reads them.
  auto* bytes = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(file.data()));
  exif_loader_write(loader.get(), bytes, file.size());
  return orientation_in(exif_loader_get_data(loader.get()));
}

int orientation_in_exif(std::span<const std::byte> tiff) {
  const std::string block = std::string("Exif\0\0", 6).append(as_text(tiff));
  return orientation_in(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()));
}

Picture turned_upright(Picture picture, int orientation) {
  if (orientation == 1) return picture;
  const bool swaps_axes = orientation >= 5;
  const bool reverses_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool reverses_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::int64_t width = picture.width();
  const std::int64_t height = picture.height();
  const std::int64_t channels = picture.channels();
  const std::uint8_t* corner =
      picture.row(reverses_rows ? height - 1 : 0) + (reverses_columns ? (width - 1) * channels : 0);
  std::int64_t across = reverses_columns ? -channels : channels;
  std::int64_t down = reverses_rows ? -picture.row_size() : picture.row_size();
  if (swaps_axes) std::swap(across, down);

  Picture upright(swaps_axes ? height : width, swaps_axes ? width : height, channels);
  // In strips, so that the rows which are read across stay in cache.
  constexpr std::int64_t kStrip = 64;
  for (std::int64_t left = 0; left < upright.width(); left += kStrip) {
    for (std::int64_t y = 0; y < upright.height(); ++y) {
      std::uint8_t* target = upright.row(y) + left * channels;
      for (std::int64_t x = left; x < std::min(left + kStrip, upright.width()); ++x) {
        const std::uint8_t* pixel = corner + y * down + x * across;
        *target++ = pixel[0];
        if (channels == 3) target = std::copy_n(pixel + 1, 2, target);
      }
    }
  }
  return upright;
}

}  // namespace tercel
