#include "formats/recording/picture.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/units.h"
#include "formats/recording/codecs.h"
#include "formats/recording/file_format.h"
#include "kernels/resample.h"

namespace tercel {

void check_picture_size(std::int64_t width, std::int64_t height) {
  constexpr std::int64_t kLongestSide = 65535;
  constexpr std::int64_t kMostMegapixels = 128;
  if (std::max(width, height) > kLongestSide || width * height > kMostMegapixels * 1'000'000) {
    fail(ErrorCode::LimitExceeded,
         "the picture has {} x {} pixels, but the limits are {} megapixels, and {} on a side; scale it down "
         "first",
         width, height, kMostMegapixels, kLongestSide);
  }
}

Picture::Picture(std::int64_t width, std::int64_t height, std::int64_t channels)
    : width_(width), height_(height), channels_(channels) {
  check_picture_size(width, height);
  levels_ = std::make_unique_for_overwrite<std::uint8_t[]>(row_size() * height + kernels::kResampleOverrun);
}

Picture decode_picture(std::span<const std::byte> file) {
  if (is_jpeg(as_text(file))) return decode_jpeg(file);
  if (is_png(as_text(file))) return decode_png(file);
  fail_format(as_text(file), "a JPEG or PNG picture");
}

Picture read_picture(const std::filesystem::path& path) {
  constexpr std::int64_t kLargestFile = std::int64_t{512} << 20;
  std::error_code problem;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, problem));
  if (!problem && size > kLargestFile) {
    fail(ErrorCode::LimitExceeded, "the file has {}, but the limit for a picture is {}", bytes_text(size),
         bytes_text(kLargestFile));
  }
  return decode_picture(read_whole_file(path).bytes);
}

Picture in_grey(Picture picture) {
  if (picture.channels() == 1) return picture;
  Picture grey(picture.width(), picture.height(), 1);
  const std::uint8_t* colour = picture.row(0);
  // 0.299, 0.587 and 0.114, in 16 bits.
  std::generate_n(grey.row(0), grey.width() * grey.height(), [&] {
    const unsigned sum = 19595U * colour[0] + 38470U * colour[1] + 7471U * colour[2];
    colour += 3;
    return static_cast<std::uint8_t>((sum + 0x8000) >> 16);
  });
  return grey;
}

}  // namespace tercel
