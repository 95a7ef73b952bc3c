#include "formats/recording/file_format.h"

#include <algorithm>
#include <fstream>

#include "base/ascii.h"
#include "base/error.h"
#include "formats/model/model_file.h"
#include "formats/onnx/foreign_file.h"

namespace tercel {
namespace {

struct FileSignature {
  std::size_t offset;
  std::string_view bytes;
  std::string_view name;
  /// Text stands for all that is neither of the others.
  Medium medium = Medium::Text;

  bool is_in(std::string_view start) const {
    return start.substr(std::min(offset, start.size())).starts_with(bytes);
  }
};

constexpr FileSignature kJpegSignature{0, "\xff\xd8\xff", "a JPEG picture", Medium::Picture};
constexpr FileSignature kPngSignature{0, "\x89PNG", "a PNG picture", Medium::Picture};
constexpr FileSignature kWavSignature{8, "WAVE", "a WAV recording", Medium::Sound};

const FileSignature* signature_in(std::string_view start) {
  static constexpr FileSignature kSignatures[] = {
      kJpegSignature,
      kPngSignature,
      kWavSignature,
      {0, "GIF8", "a GIF picture", Medium::Picture},
      {8, "WEBPVP8", "a WebP picture", Medium::Picture},
      {0, {"II*\0", 4}, "a TIFF picture", Medium::Picture},
      {0, {"MM\0*", 4}, "a TIFF picture", Medium::Picture},
      {4, "ftyphei", "a HEIC picture", Medium::Picture},
      {4, "ftypavif", "an AVIF picture", Medium::Picture},
      {4, "ftyp", "an MP4 recording"},
      {0, "fLaC", "a FLAC recording", Medium::Sound},
      {0, {"OggS\0", 5}, "an Ogg recording", Medium::Sound},
      {0, "ID3\3", "an MP3 recording", Medium::Sound},
      {0, "ID3\4", "an MP3 recording", Medium::Sound},
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "PK\3\4", "a zip archive, such as an Excel workbook"},
      {0, "\xd0\xcf\x11\xe0", "an old Office document, such as an .xls workbook"},
      {0, "\x1f\x8b\x08", "compressed with gzip"},
      {0, "%PDF-", "a PDF document"},
      {0, "\x89HDF", "HDF5"},
      {0, "PAR1\x15", "a Parquet table"},
      {0, "SQLite format 3", "an SQLite database"}};
  // A table's header may spell one of the signatures that lie further in.
  const bool is_riff = start.starts_with("RIFF") || start.starts_with("RIFX") || start.starts_with("RF64");
  const auto is_there = [&](const FileSignature& signature) {
    return signature.is_in(start) && (signature.offset == 0 || is_riff || start.front() == '\0');
  };
  const auto* found = std::ranges::find_if(kSignatures, is_there);
  return found == std::end(kSignatures) ? nullptr : found;
}

}  // namespace

std::string first_bytes(const std::filesystem::path& path, std::size_t count) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(count, '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

Medium medium_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  const auto is_among = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::count(extensions, extension) > 0;
  };
  if (is_among({".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".heic", ".avif"}))
    return Medium::Picture;
  if (is_among({".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a"})) return Medium::Sound;
  // To look into a pipe would use it up.
  std::error_code ignored;
  if (is_named_as_table(path) || !std::filesystem::is_regular_file(path, ignored)) return Medium::Text;
  const FileSignature* signature = signature_in(first_bytes(path, kSignatureBytes));
  return signature ? signature->medium : Medium::Text;
}

bool is_named_as_table(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".txt" || extension == ".csv" || extension == ".tsv" || extension == ".xlsx";
}

bool is_jpeg(std::string_view start) { return kJpegSignature.is_in(start); }
bool is_png(std::string_view start) { return kPngSignature.is_in(start); }
bool is_wav(std::string_view start) { return binary_format_name(start) == kWavSignature.name; }

std::optional<std::string_view> binary_format_name(std::string_view start) {
  const FileSignature* signature = signature_in(start);
  return signature ? std::optional(signature->name) : std::nullopt;
}

std::optional<std::string_view> text_format_name(std::string_view start) {
  if (is_lfs_pointer(bytes_of(start))) return "a Git LFS pointer, which 'git lfs pull' replaces";
  const std::string lower = in_lower_case(start.substr(0, kSignatureBytes));
  if (lower.starts_with("<!") || lower.starts_with("<html") || lower.starts_with("<?xml"))
    return "an HTML or XML page";
  if (start.starts_with('{') || start.starts_with("[{") || start.starts_with("[\"") || start == "[")
    return "JSON";
  return std::nullopt;
}

void fail_format(std::string_view start, std::string_view expected) {
  if (start.empty()) fail(ErrorCode::InvalidArgument, "the file is empty");
  if (const auto name = binary_format_name(start))
    fail(ErrorCode::Unsupported, "the file is {}, and not {}; convert it first", *name, expected);
  if (const auto name = text_format_name(start))
    fail(ErrorCode::InvalidArgument, "the file is {}, and not {}", *name, expected);
  fail(ErrorCode::InvalidArgument, "the file is not {}; if it has another format, convert it first",
       expected);
}

}  // namespace tercel
