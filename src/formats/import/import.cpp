#include "tercel/import.h"

#include "base/function_ref.h"
#include "formats/keras/reader.h"
#include "formats/keras/to_onnx.h"
#include "formats/keras_lite/files.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"

namespace tercel {
namespace {

std::optional<Model> import_keras(const Source& source, FunctionRef<std::optional<KerasModel>()> read) {
  try {
    const std::optional<KerasModel> keras = read();
    if (!keras) return std::nullopt;
    ModelDef model = convert_keras_model(*keras);
    model.source = source;
    return ModelAccess::wrap(std::move(model));
  } catch (const Error& error) {
    rethrow_in_source(source, error);
  }
}

Model import_content(const SharedBytes& content, const std::optional<std::filesystem::path>& path) {
  const Source source{.name = path ? path->string() : ""};
  if (auto model = import_keras(source, [&] { return read_keras_model(content.bytes); })) return *model;
  if (auto model = import_keras_lite(content.bytes, source.name)) return *model;
  return ModelAccess::wrap(read_model_file(content, path));
}

}  // namespace

Model import_model(const std::filesystem::path& path) {
  const Source folder{.name = path.string(), .weight_files = files_of_keras_folder(path)};
  if (auto model = import_keras(folder, [&] { return read_keras_folder(path); })) return *model;
  return import_content(map_file(path), path);
}

Model import_model(std::span<const std::byte> bytes) {
  return import_content({.bytes = bytes}, std::nullopt);
}

}  // namespace tercel
