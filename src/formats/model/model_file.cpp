#include "formats/model/model_file.h"

#include <algorithm>
#include <cctype>

#include "base/atomic_file.h"
#include "base/error.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/foreign_file.h"
#include "formats/onnx/reader.h"
#include "formats/onnx/writer.h"
#include "formats/onnx_text/parser.h"
#include "formats/onnx_text/printer.h"

namespace tercel {
namespace {

/// Only the start is looked at, because a string further on may hold any byte.
bool starts_like_text(std::string_view content) {
  constexpr std::size_t kProbed = 16;
  const std::string_view head = content.substr(0, kProbed);
  return std::none_of(head.begin(), head.end(),
                      [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); });
}

ModelDef decode_named_model(const SharedBytes& content, const Source& source) {
  try {
    if (const auto foreign = foreign_file_text(content.bytes); foreign && !has_model_fields(content.bytes)) {
      fail(ErrorCode::InvalidModel, "the file is {}", *foreign);
    }
    ModelDef model = decode_model(content);
    model.source = source;
    return model;
  } catch (const Error& error) {
    rethrow_in_source(source, error);
  }
}

ModelDef model_without_external_data(const SharedBytes& content, Source& source) {
  const std::string_view text = as_text(content.bytes);
  if (starts_like_text(text) && !foreign_file_text(content.bytes) && !has_model_fields(content.bytes)) {
    source.text = std::make_shared<const std::string>(text);
  }
  return source.text ? parse_model(source) : decode_named_model(content, source);
}

}  // namespace

ModelDef read_model_file(const SharedBytes& content, const std::optional<std::filesystem::path>& path) {
  Source source{.name = path ? path->string() : ""};
  ModelDef model = model_without_external_data(content, source);
  try {
    load_external_data(model, path);
  } catch (const Error& error) {
    rethrow_in_source(source, error);
  }
  return model;
}

std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> files{path};
  // A pipe can be read only once.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return files;
  try {
    Source source;
    for (const auto& location : external_locations(model_without_external_data(map_file(path), source)))
      files.push_back(path.parent_path() / location);
  } catch (const Error&) {
    return {path};  // It is of another format, or loading it will say what is wrong.
  }
  return files;
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

void write_model_file(const ModelDef& model, const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".onnx") return save_binary_model(model, path);
  if (extension == ".onnxtxt") return write_file(path, print_model(model));
  fail(ErrorCode::InvalidArgument,
       "cannot write {}: the extension chooses the format; use .onnx for binary or .onnxtxt for text",
       path.string());
}

}  // namespace tercel
