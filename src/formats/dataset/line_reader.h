#pragma once

#include <iconv.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tercel {

/// The lines of a text file, as UTF-8. It reads in blocks, because the pages of a mapped file would count as
/// the process's memory.
class LineReader {
 public:
  LineReader(const std::filesystem::path& path, std::string_view encoding);

  /// The next line, valid until the next call. A line feed or a carriage return follows it in memory. Bytes
  /// that the encoding does not allow are never dropped: they are, or become, invalid UTF-8.
  std::optional<std::string_view> next() {
    std::size_t end = std::string_view(text_).find(line_end_, position_);
    if (end == std::string_view::npos) end = read_to_line_end();
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view line(text_.data() + position_, end - position_);
    position_ = end + 1;
    ++line_number_;
    return line;
  }

  std::int64_t line_number() const { return line_number_; }
  std::int64_t bytes_read() const { return bytes_read_; }

 private:
  struct CloseConverter {
    void operator()(iconv_t converter) const { iconv_close(converter); }
  };

  void open_converter(std::string_view encoding);
  void read_block(std::string& target);
  void convert_pending();
  bool refill();
  /// The position in `text_`, or `npos` at the end of the file.
  std::size_t read_to_line_end();

  std::filesystem::path path_;
  std::ifstream file_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseConverter> converter_;
  std::size_t code_unit_ = 1;
  /// Read, and not yet converted.
  std::string pending_;
  std::string text_;
  std::size_t position_ = 0;
  char line_end_ = '\n';
  std::int64_t line_number_ = 0;
  std::int64_t bytes_read_ = 0;
};

/// Whether a regular file could be text, by its start or else its extension.
bool is_text_file(const std::filesystem::path& path);

}  // namespace tercel
