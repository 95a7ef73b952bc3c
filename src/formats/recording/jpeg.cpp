#include <turbojpeg.h>

#include <algorithm>

#include "base/error.h"
#include "formats/recording/codecs.h"

namespace tercel {
namespace {

/// libjpeg also only warns of missing data, for which it fills in grey. These warnings cost no pixel, and are
/// common in photographs from phones and from the web.
bool is_harmless_jpeg_warning(std::string_view message) {
  constexpr std::string_view kPhrases[] = {"extraneous bytes before marker", "unknown JFIF revision",
                                           "Unknown Adobe color transform", "Invalid SOS parameters"};
  return std::ranges::any_of(
      kPhrases, [&](std::string_view phrase) { return message.find(phrase) != std::string_view::npos; });
}

[[noreturn]] void fail_jpeg(tjhandle decoder) {
  fail(ErrorCode::InvalidArgument, "the JPEG picture cannot be decoded: {}", tjGetErrorStr2(decoder));
}

/// As Adobe's programs do, files store the light that each ink lets through.
Picture rgb_from_inks(const Picture& inks) {
  Picture rgb(inks.width(), inks.height(), 3);
  for (std::int64_t i = 0; i < rgb.width() * rgb.height(); ++i) {
    const std::uint8_t* pixel = inks.row(0) + 4 * i;
    for (int c = 0; c < 3; ++c) rgb.row(0)[3 * i + c] = (pixel[c] * pixel[3] + 127) / 255;
  }
  return rgb;
}

}  // namespace

Picture decode_jpeg(std::span<const std::byte> file) {
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  // It also reports a failure for a warning or a rare subsampling, but has then read the size.
  tjDecompressHeader3(decoder.get(), bytes, file.size(), &width, &height, &subsampling, &colours);
  if (width < 1 || height < 1) fail_jpeg(decoder.get());

  const bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const TJPF format = has_inks ? TJPF_CMYK : colours == TJCS_GRAY ? TJPF_GRAY : TJPF_RGB;
  Picture picture(width, height, tjPixelSize[format]);
  const int status = tjDecompress2(decoder.get(), bytes, file.size(), picture.row(0), width, 0, height,
                                   format, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS);
  if (status != 0 && !is_harmless_jpeg_warning(tjGetErrorStr2(decoder.get()))) fail_jpeg(decoder.get());
  return turned_upright(has_inks ? rgb_from_inks(picture) : std::move(picture), orientation_in_jpeg(file));
}

}  // namespace tercel
