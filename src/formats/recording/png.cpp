#include <spng.h>

#include "base/error.h"
#include "formats/recording/codecs.h"

namespace tercel {
namespace {

void check_png(int status) {
  if (status != 0)
    fail(ErrorCode::InvalidArgument, "the PNG picture cannot be decoded: {}", spng_strerror(status));
}

}  // namespace

Picture decode_png(std::span<const std::byte> file) {
  // Compressed text and colour profiles could unpack to any size.
  constexpr std::size_t kMostChunkBytes = std::size_t{64} << 20;
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> decoder(spng_ctx_new(0), spng_ctx_free);
  if (!decoder) throw std::bad_alloc();
  check_png(spng_set_chunk_limits(decoder.get(), kMostChunkBytes, kMostChunkBytes));
  check_png(spng_set_png_buffer(decoder.get(), file.data(), file.size()));
  spng_ihdr header{};
  check_png(spng_get_ihdr(decoder.get(), &header));

  const bool is_grey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE && header.bit_depth == 8;
  Picture picture(header.width, header.height, is_grey ? 1 : 3);
  check_png(spng_decode_image(decoder.get(), picture.row(0), picture.row_size() * picture.height(),
                              is_grey ? SPNG_FMT_G8 : SPNG_FMT_RGB8, 0));
  spng_exif exif{};
  if (spng_get_exif(decoder.get(), &exif) != 0) return picture;
  return turned_upright(std::move(picture),
                        orientation_in_exif(std::as_bytes(std::span(exif.data, exif.length))));
}

}  // namespace tercel
