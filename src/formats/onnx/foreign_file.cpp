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

std::optional<std::string_view> foreign_binary_text(std::string_view head) {
  const std::string_view after_four = head.substr(std::min<std::size_t>(4, head.size()));
  constexpr std::size_t kZipNameOffset = 30;
  if (head.starts_with("PK\3\4") &&
      head.substr(std::min(kZipNameOffset, head.size())).starts_with("metadata.json")) {
    return "a Keras model; read it with import_model, or make ONNX of it with 'tercel convert'";
  }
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
  if (head.starts_with("\x93NUMPY")) return "a NumPy array, not a model; pass it as an input";
  if (head.starts_with("GGUF")) return "a GGUF model; look for an ONNX export of it";
  if (after_four.starts_with("TFL3")) return "a TensorFlow Lite model; convert it with tf2onnx";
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
  return std::nullopt;
}

}  // namespace tercel
