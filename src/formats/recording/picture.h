// JPEG and PNG files as pixels. Errors leave it to the caller to name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace tercel {

/// Throws for a size beyond the limits.
void check_picture_size(std::int64_t width, std::int64_t height);

/// Rows of 8-bit levels from the top, with a pixel's channels side by side: grey, or red, green and blue.
class Picture {
 public:
  /// Checks the size. The levels are not set.
  Picture(std::int64_t width, std::int64_t height, std::int64_t channels);

  std::int64_t width() const { return width_; }
  std::int64_t height() const { return height_; }
  std::int64_t channels() const { return channels_; }
  std::int64_t row_size() const { return width_ * channels_; }

  std::uint8_t* row(std::int64_t y) { return levels_.get() + y * row_size(); }
  const std::uint8_t* row(std::int64_t y) const { return levels_.get() + y * row_size(); }

 private:
  std::int64_t width_;
  std::int64_t height_;
  std::int64_t channels_;
  std::unique_ptr<std::uint8_t[]> levels_;
};

/// Turned upright as its EXIF orientation says. Alpha is dropped, and of 16 bits the upper 8 are kept.
Picture decode_picture(std::span<const std::byte> file);
Picture read_picture(const std::filesystem::path& path);

/// With the luma of ITU-R 601.
Picture in_grey(Picture picture);

}  // namespace tercel
