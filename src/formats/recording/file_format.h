// What a data file holds, by its name and by its first bytes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tercel {

enum class Medium { Text, Picture, Sound };

/// Up to `count` bytes from the start of a file. Empty if it cannot be read.
std::string first_bytes(const std::filesystem::path& path, std::size_t count);

/// By the extension, or by the content if the extension is none that pictures, sound or tables have. Formats
/// that are not decoded count too, so that such a file is refused and not passed over.
Medium medium_of(const std::filesystem::path& path);

/// Whether its extension is .txt, .csv, .tsv or .xlsx, in any case.
bool is_named_as_table(const std::filesystem::path& path);

/// Enough of a file's start for the functions below.
inline constexpr std::size_t kSignatureBytes = 64;

bool is_jpeg(std::string_view start);
bool is_png(std::string_view start);
bool is_wav(std::string_view start);

/// To follow "the file is ", as in "a GIF picture". Nothing if the format is not known.
std::optional<std::string_view> binary_format_name(std::string_view start);
/// The same for text that holds no table.
std::optional<std::string_view> text_format_name(std::string_view start);

/// Throws that a file which starts so is not `expected`, as in "a WAV recording".
[[noreturn]] void fail_format(std::string_view start, std::string_view expected);

}  // namespace tercel
