// WAV files as samples from -1 to 1. Errors leave it to the caller to name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

namespace tercel {

/// Reads a block at a time, so that a long recording takes little memory. A frame is a sample of each
/// channel.
class SoundReader {
 public:
  /// Converts to `channels` and to `rate`, where 0 keeps the file's rate. Throws for a length beyond the
  /// limit.
  SoundReader(const std::filesystem::path& path, std::int64_t rate, std::int64_t channels);
  SoundReader(const SoundReader&) = delete;
  SoundReader& operator=(const SoundReader&) = delete;
  ~SoundReader();

  std::int64_t rate_in_file() const;
  /// How many there are after the conversion.
  std::int64_t frames() const { return frames_; }

  /// Fills `samples` with the next frames.
  void read(std::span<double> samples);

 private:
  class File;
  class Resampler;

  std::unique_ptr<File> file_;
  std::unique_ptr<Resampler> resampler_;
  std::int64_t frames_ = 0;
};

}  // namespace tercel
