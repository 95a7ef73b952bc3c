#include "formats/dataset/line_reader.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/ascii.h"
#include "base/error.h"
#include "formats/recording/file_format.h"

namespace tercel {
namespace {

constexpr std::size_t kTextBlock = std::size_t{64} << 10;
constexpr std::size_t kLongestLineMb = 16;

struct ByteOrderMark {
  std::string_view bytes;
  std::string_view encoding;
};

std::optional<ByteOrderMark> byte_order_mark(std::string_view start) {
  constexpr std::array<ByteOrderMark, 5> kMarks{{{"\xEF\xBB\xBF", "UTF-8"},
                                                 {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
                                                 {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                                                 {"\xFF\xFE", "UTF-16LE"},
                                                 {"\xFE\xFF", "UTF-16BE"}}};
  for (const ByteOrderMark& mark : kMarks) {
    if (start.starts_with(mark.bytes)) return mark;
  }
  return std::nullopt;
}

/// iconv's spelling of a name, which may be Python's.
std::string iconv_name(std::string_view encoding) {
  std::string name(encoding);
  for (char& c : name) c = c == '_' ? '-' : ascii_upper(c);
  if (name.ends_with("-LE") || name.ends_with("-BE") || name.starts_with("LATIN-")) {
    name.erase(name.rfind('-'), 1);
  }
  return name == "UTF8" || name == "UTF-8-SIG" ? "UTF-8" : name == "MAC-ROMAN" ? "MACINTOSH" : name;
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path, std::string_view encoding)
    : path_(path), file_(path, std::ios::binary) {
  read_block(text_);
  if (const auto name = binary_format_name(text_))
    fail(ErrorCode::InvalidArgument, "{}: the file is {}, and not text", path.string(), *name);
  if (const std::optional<ByteOrderMark> mark = byte_order_mark(text_)) {
    text_.erase(0, mark->bytes.size());
    encoding = mark->encoding;
  }
  if (iconv_name(encoding) == "UTF-8") return;
  open_converter(encoding);
  pending_.swap(text_);
  convert_pending();
}

void LineReader::open_converter(std::string_view encoding) {
  const std::string name = iconv_name(encoding);
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail(ErrorCode::InvalidArgument, "there is no encoding '{}'; 'iconv --list' gives their names", encoding);
  }
  converter_.reset(converter);
  code_unit_ = name.starts_with("UTF-16") ? 2 : name.starts_with("UTF-32") ? 4 : 1;
}

void LineReader::read_block(std::string& target) {
  const std::size_t size = target.size();
  target.resize(size + kTextBlock);
  file_.read(target.data() + size, kTextBlock);
  if (file_.fail() && !file_.eof()) {
    fail(ErrorCode::Io, "cannot read {}: {}", path_.string(), std::generic_category().message(errno));
  }
  target.resize(size + file_.gcount());
  bytes_read_ += file_.gcount();
}

void LineReader::convert_pending() {
  char* source = pending_.data();
  std::size_t left = pending_.size();
  std::array<char, 4096> piece;
  while (left > 0) {
    char* target = piece.data();
    std::size_t room = piece.size();
    const int problem = iconv(converter_.get(), &source, &left, &target, &room) == SIZE_MAX ? errno : 0;
    text_.append(piece.data(), target);
    if (problem == 0 || problem == E2BIG) continue;
    if (problem == EINVAL && !file_.eof()) break;  // The character goes on in the next block.
    const std::size_t invalid = std::min(code_unit_, left);
    text_ += '\xFF';
    source += invalid;
    left -= invalid;
  }
  pending_.erase(0, pending_.size() - left);
}

bool LineReader::refill() {
  text_.erase(0, position_);
  position_ = 0;
  if (text_.size() > kLongestLineMb << 20) {
    fail(ErrorCode::InvalidArgument, "{}:{}: the line is longer than {} MB; put each row on its own line",
         path_.string(), line_number_ + 1, kLongestLineMb);
  }
  if (file_.eof()) {
    if (text_.empty()) return false;
    text_ += line_end_;
  } else {
    read_block(converter_ ? pending_ : text_);
    if (converter_) convert_pending();
  }
  return true;
}

std::size_t LineReader::read_to_line_end() {
  std::size_t end = std::string::npos;
  while (end == std::string::npos) {
    // Excel for Mac ends lines with a carriage return alone.
    if (line_number_ == 0 && text_.find('\r') < text_.find_last_not_of('\r')) {
      line_end_ = '\r';
      return text_.find(line_end_);
    }
    const std::size_t searched = text_.size() - position_;
    if (!refill()) break;
    end = text_.find(line_end_, searched);
  }
  return end;
}

bool is_text_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string start = first_bytes(path, 64);
  // A serial monitor's log may start with noise, and UTF-16 without a mark has null bytes.
  if (is_named_as_table(path) && !start.starts_with("\x93NUMPY")) return true;
  const auto is_binary = [](unsigned char c) { return c < ' ' && !is_ascii_space(static_cast<char>(c)); };
  return byte_order_mark(start) || (!start.empty() && std::none_of(start.begin(), start.end(), is_binary));
}

}  // namespace tercel
