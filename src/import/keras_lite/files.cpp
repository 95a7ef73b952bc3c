#include "import/keras_lite/files.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/keras/reader.h"
#include "formats/keras_lite/json_file.h"
#include "formats/keras_lite/reader.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "import/keras/to_onnx.h"

namespace tercel {
namespace {

template <class Work>
auto naming_file_in_errors(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    rethrow_in_source({.name = name}, error);
  }
}

KerasModel read_any_keras_file(const std::filesystem::path& path, const std::string& name,
                               FileReading& reading) {
  for (const std::filesystem::path& file : files_of_keras_folder(path)) reading.open(file);
  if (auto model = naming_file_in_errors(name, [&] { return read_keras_folder(path); })) return *model;
  const SharedBytes content = reading.open(path);
  if (starts_like_json(content.bytes)) return read_keras_lite(content.bytes, name).model;
  if (auto model = naming_file_in_errors(name, [&] { return read_keras_model(content.bytes); }))
    return *model;
  // A file that is no model at all has a better message of its own.
  read_model_file(content, path, reading);
  fail(ErrorCode::Unsupported,
       "{}: keras-lite JSON holds Keras layers, which an ONNX graph no longer has; convert the .keras or .h5 "
       "file that this model came from",
       name);
}

}  // namespace

std::optional<Model> import_keras_lite(std::span<const std::byte> content, const std::string& name,
                                       const InputFiles& files) {
  if (!starts_like_json(content)) return std::nullopt;
  const KerasLiteFile file = read_keras_lite(content, name);
  ModelDef definition = naming_file_in_errors(name, [&] {
    ModelDef converted = convert_keras_model(file.model);
    set_normalization(converted, file.normalization);
    return converted;
  });
  definition.source = {.name = name, .files = files};
  Model model = ModelAccess::wrap(std::move(definition));
  if (!file.labels.empty()) model.set_labels(file.labels);
  return model;
}

BoardModel read_board_model(const std::filesystem::path& path, const std::string& name) {
  return read_in_place({}, [&](FileReading& reading) {
    const KerasModel model = read_any_keras_file(path, name, reading);
    BoardModel board = naming_file_in_errors(name, [&] { return make_board_model(model); });
    board.files = reading.files();
    return board;
  });
}

}  // namespace tercel
