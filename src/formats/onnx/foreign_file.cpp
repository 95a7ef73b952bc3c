#include "formats/onnx/foreign_file.h"

#include <algorithm>
#include <initializer_list>

#include "base/mapped_file.h"

namespace tercel {
namespace {

using namespace std::string_view_literals;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

/// The name of a zip archive's first entry, if it is a short one.
std::string_view first_zipped_name(std::string_view head) {
  constexpr std::size_t kLengthOffset = 26;
  constexpr std::size_t kNameOffset = 30;
  if (!head.starts_with("PK\3\4") || head.size() < kNameOffset) return {};
  return head.substr(kNameOffset, static_cast<unsigned char>(head[kLengthOffset]));
}

/// ONNX text has a header, a comment or a graph's '(' before its first comma.
bool starts_like_table(std::string_view text) {
  const std::size_t stop = text.find_first_of(",;<#(\"\n");
  const std::string_view cell = text.substr(0, stop);
  return stop != std::string_view::npos && (text[stop] == ',' || text[stop] == ';') &&
         std::none_of(cell.begin(), cell.end(), [](unsigned char byte) { return byte < ' '; });
}

std::optional<std::string_view> foreign_binary_text(std::string_view head) {
  const std::string_view after_four = head.substr(std::min<std::size_t>(4, head.size()));
  if (first_zipped_name(head) == "metadata.json") {
    return "a Keras model; read it with import_model, or make ONNX of it with 'tercel convert'";
  }
  if (head.starts_with("\x93NUMPY") || first_zipped_name(head).ends_with(".npy"))
    return "a NumPy array, not a model; pass it as an input";
  if (head.starts_with("PK\3\4")) {
    return "a zip archive, such as a PyTorch checkpoint; unpack it, or export the model with "
           "torch.onnx.export";
  }
  if (starts_with_any(head, {"\x80\2", "\x80\3", "\x80\4", "\x80\5"})) {
    return "a Python pickle, such as an old PyTorch checkpoint; export it to ONNX with the library that made "
           "it";
  }
  if (head.starts_with("\x89HDF")) {
    return "HDF5, such as a Keras model; read it with import_model, or make ONNX of it with 'tercel convert'";
  }
  if (starts_with_any(head, {"\x1f\x8b",
                             "\xfd"
                             "7zXZ",
                             "\x28\xb5\x2f\xfd"}))
    return "compressed; unpack it first";
  if (head.starts_with("SQLite format 3")) return "a database, not a model; 'tercel report' reads profiles";
  if (head.starts_with("GGUF")) return "a GGUF model; look for an ONNX export of it";
  if (after_four.starts_with("TFL3"))
    return "a TensorFlow Lite model; read it with import_model, or make ONNX of it with 'tercel convert'";
  if (after_four.starts_with("ORTM"))
    return "in ONNX Runtime's own format; use the .onnx file that it was made from";
  if (after_four.starts_with("\0\0\0\0{\""sv)) {
    return "a safetensors file, which has weights but no graph; export the model to ONNX";
  }
  if (starts_with_any(head, {"\xff\xfe", "\xfe\xff"})) return "UTF-16 text; save it as UTF-8";
  return std::nullopt;
}

}  // namespace

bool is_lfs_pointer(std::span<const std::byte> bytes) {
  return as_text(bytes).starts_with("version https://git-lfs.");
}

std::optional<std::string_view> foreign_file_text(std::span<const std::byte> bytes) {
  if (bytes.empty()) return "empty; download or export it again";
  if (is_lfs_pointer(bytes)) return "a Git LFS pointer; fetch the real file with 'git lfs pull'";
  if (starts_with_any(as_text(bytes), {"\x89PNG", "\xff\xd8\xff"}))
    return "a picture, not a model; pass it as an input";
  std::string_view text = as_text(bytes);
  if (const auto binary = foreign_binary_text(text)) return binary;

  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), text.size()));
  if (starts_with_any(text, {"<!", "<html", "<HTML", "<?xml"})) {
    return "an HTML or XML page; download the file itself, not the page that shows it";
  }
  if (text.starts_with("{")) {
    return "JSON, not ONNX; read a keras-lite model with import_model, or look for a file that ends in .onnx";
  }
  if (text.starts_with("ir_version:")) {
    return "in protobuf's text format; load it with Python's onnx package, and save it as .onnx";
  }
  if (starts_like_table(text)) {
    return "a table, not a model; name the model before the data, and use 'tercel report' for a capture";
  }
  return std::nullopt;
}

}  // namespace tercel
