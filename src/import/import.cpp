#include "tercel/import.h"

#include "base/file_pages.h"
#include "base/function_ref.h"
#include "base/input_file.h"
#include "formats/keras/file_pair.h"
#include "formats/keras/reader.h"
#include "formats/model/model_file.h"
#include "formats/tflite/reader.h"
#include "graph/model_access.h"
#include "import/keras/to_onnx.h"
#include "import/keras_lite/files.h"
#include "import/tflite/to_onnx.h"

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

Model import_tflite(const Source& source, std::span<const std::byte> bytes) try {
  // FlatBuffers reads its offsets in place.
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data()) % alignof(std::uint64_t) == 0;
  const std::vector<std::byte> copy(bytes.begin(), is_aligned ? bytes.begin() : bytes.end());
  ModelDef model = convert_tflite_model(read_tflite(is_aligned ? bytes : copy));
  model.source = source;
  return ModelAccess::wrap(std::move(model));
} catch (const Error& error) {
  rethrow_in_source(source, error);
}

/// A JSON file and its weights, of which `path` is either.
std::optional<Model> import_keras_pair(const SharedBytes& content, const std::filesystem::path& path,
                                       FileReading& reading) {
  SharedBytes other;
  const std::string name = path.string();
  try {
    const std::optional<std::filesystem::path> partner = find_keras_partner(content.bytes, path);
    if (!partner) return std::nullopt;
    other = reading.open(*partner);
  } catch (const Error& error) {
    rethrow_in_source({.name = name}, error);
  }
  return import_keras({.name = name, .files = reading.files()},
                      [&] { return read_keras_pair(content.bytes, other.bytes); });
}

Model import_content(const SharedBytes& content, const std::optional<std::filesystem::path>& path,
                     FileReading& reading) {
  const Source source{.name = path ? path->string() : "", .files = reading.files()};
  std::optional<Model> model;
  if (is_tflite(content.bytes)) model = import_tflite(source, content.bytes);
  if (!model) model = import_keras(source, [&] { return read_keras_model(content.bytes); });
  if (!model) model = import_keras_lite(content.bytes, source.name, source.files);
  if (!model) return ModelAccess::wrap(read_model_file(content, path, reading));
  drop_file_pages(content.bytes);
  return *model;
}

/// The reader opens the files again, by their paths.
std::optional<Model> import_keras_folder(const std::filesystem::path& path) {
  return read_in_place({}, [&](FileReading& reading) {
    for (const std::filesystem::path& file : files_of_keras_folder(path)) reading.open(file);
    std::optional<Model> model = import_keras({.name = path.string(), .files = reading.files()},
                                              [&] { return read_keras_folder(path); });
    for (const auto& file : reading.files()) file->require_current();
    return model;
  });
}

}  // namespace

Model import_model(const std::filesystem::path& path) {
  if (auto model = import_keras_folder(path)) return *model;
  return read_in_place({}, [&](FileReading& reading) {
    const SharedBytes content = reading.open(path);
    if (auto model = import_keras_pair(content, path, reading)) return *model;
    return import_content(content, path, reading);
  });
}

Model import_model(std::span<const std::byte> bytes) {
  return read_in_place(
      {}, [&](FileReading& reading) { return import_content({.bytes = bytes}, std::nullopt, reading); });
}

}  // namespace tercel
