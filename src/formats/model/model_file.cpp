#include "formats/model/model_file.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file_pages.h"
#include "base/input_file.h"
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

}  // namespace

ModelDef read_model_file(const SharedBytes& content, const std::optional<std::filesystem::path>& path,
                         FileReading& reading) {
  Source source{.name = path ? path->string() : ""};
  const std::string_view text = as_text(content.bytes);
  if (starts_like_text(text) && !foreign_file_text(content.bytes) && !has_model_fields(content.bytes)) {
    source.text = std::make_shared<const std::string>(text);
  }
  ModelDef model = source.text ? parse_model(source) : decode_named_model(content, source);
  try {
    load_external_data(model, path, reading);
  } catch (const Error& error) {
    rethrow_in_source(source, error);
  }
  model.source.files = reading.files();
  if (std::any_of(reading.files().begin(), reading.files().end(),
                  [](const auto& file) { return file->is_mapped(); }))
    copy_sizes_and_indices(model);
  drop_file_pages(content.bytes);
  return model;
}

std::string extension_of(const std::filesystem::path& path) {
  return in_lower_case(path.extension().string());
}

std::optional<std::filesystem::path> write_model_file(const ModelDef& model,
                                                      const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  refuse_to_replace_files_of(model, path);
  if (extension == ".onnx") return save_binary_model(model, path);
  if (extension == ".onnxtxt") {
    write_file(path, read_in_place(model.source.files, [&] { return print_model(model); }));
    return std::nullopt;
  }
  fail(ErrorCode::InvalidArgument,
       "cannot write {}: the extension chooses the format; use .onnx for binary or .onnxtxt for text",
       path.string());
}

}  // namespace tercel
