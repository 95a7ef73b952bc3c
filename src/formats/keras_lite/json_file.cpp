#include "formats/keras_lite/json_file.h"

#include <iconv.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/json/json_depth.h"
#include "graph/source.h"

namespace tercel {
namespace {

using namespace std::string_view_literals;

std::string json_text_in_utf8(std::string_view bytes, const std::string& name) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  if (!bytes.starts_with("\xff\xfe") && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  std::string source(bytes);
  std::string text(source.size() * 2, '\0');
  char* in = source.data();
  char* out = text.data();
  std::size_t in_left = source.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) {
    const std::string message =
        fmt::format("cannot read byte {} as UTF-16; save the file as UTF-8", source.size() - in_left);
    throw Error(ErrorCode::InvalidModel, located_message({.name = name}, {}, message));
  }
  text.resize(text.size() - out_left);
  return text;
}

/// JSON allows neither, but such a file is still meant as JSON, and should get a message that says so.
bool starts_with_pasted_line(std::string_view text) {
  return text.starts_with("//") || text.starts_with("```");
}

/// The library's own account of an error, without its code and position.
std::string_view json_error_reason(const nlohmann::json::exception& error) {
  const std::string_view text = error.what();
  const std::size_t dash = text.find(" - ");
  const std::string_view reason =
      text.substr(dash == std::string_view::npos ? text.find("] ") + 2 : dash + 3);
  return reason.substr(0, reason.find("; last read"));
}

std::string json_syntax_message(std::string_view text, std::size_t at,
                                const nlohmann::json::exception& error) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return fmt::format("a number is {}, as after a training run that diverged; train the model again",
                       rest.starts_with("NaN") ? "NaN" : "infinite");
  }
  if (rest.empty()) return "the file stops short, in the middle of the JSON; copy or export it again";
  if (starts_with_pasted_line(rest)) return "JSON cannot hold a comment or a code fence; delete it";
  if (rest.starts_with('\0'))
    return "a null byte, as in UTF-16 without a byte-order mark; save the file as UTF-8";
  if (std::string_view(error.what()).ends_with("expected end of input")) {
    return "more text follows the end of the JSON; delete it, or export the model again";
  }
  return fmt::format("not valid JSON: {}", json_error_reason(error));
}

}  // namespace

bool starts_like_json(std::span<const std::byte> bytes) {
  std::string_view text = as_text(bytes);
  while (starts_with_pasted_line(text)) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  const std::size_t first = text.find_first_not_of(" \t\r\n\0\xef\xbb\xbf\xfe\xff"sv);
  return first != std::string_view::npos && text[first] == '{';
}

nlohmann::json parse_json_file(std::span<const std::byte> bytes, const std::string& name) {
  const Source source{name, std::make_shared<const std::string>(json_text_in_utf8(as_text(bytes), name))};
  const std::string& text = *source.text;
  try {
    check_json_depth(text);
    return nlohmann::json::parse(text);
  } catch (const Error& error) {
    rethrow_in_source(source, error);
  } catch (const nlohmann::json::parse_error& error) {
    const std::size_t at = std::min(error.byte - 1, text.size());
    throw Error(ErrorCode::InvalidModel, located_message(source, at, json_syntax_message(text, at, error)));
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorCode::InvalidModel, located_message(source, {}, json_error_reason(error)));
  }
}

}  // namespace tercel
