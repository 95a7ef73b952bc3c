#include "formats/keras/reader.h"

#include "base/error.h"
#include "formats/arrays/zip_archive.h"
#include "formats/hdf5/image.h"
#include "formats/keras/files/archive_weights.h"
#include "formats/keras/files/h5_model.h"
#include "formats/keras/files/model_config.h"
#include "formats/keras/files/python_json.h"

namespace tercel {
namespace {

constexpr const char* kKerasMetadata = "metadata.json";
constexpr const char* kKerasConfig = "config.json";
constexpr const char* kKerasWeights = "model.weights.h5";
constexpr const char* kKerasPickledWeights = "model.weights.npz";

using KerasMembers = std::map<std::string, SharedBytes>;

/// Spares unpacking another kind of archive. Names are at the start, and in the directory at the end.
bool may_be_keras_archive(std::span<const std::byte> content) {
  const std::size_t probed = std::min<std::size_t>(content.size(), 1 << 16);
  return is_zip(content) && (as_text(content.first(probed)).find(kKerasMetadata) != std::string_view::npos ||
                             as_text(content.last(probed)).find(kKerasMetadata) != std::string_view::npos);
}

KerasMembers unpack_keras_archive(std::span<const std::byte> content) {
  KerasMembers members;
  try {
    for_each_zip_entry(content, [&](std::string_view name, const SharedBytes& member) {
      // Zipping an unzipped model again puts its folder in front.
      if (name.find("assets/") == std::string_view::npos) {
        members.emplace(name.substr(name.rfind('/') + 1), member);
      }
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidArgument) throw;
    throw Error(ErrorCode::InvalidModel, error.what());
  }
  return members;
}

std::string read_archive_version(const SharedBytes& metadata) {
  try {
    return KerasConfig(parse_python_json(as_text(metadata.bytes))).get_string("keras_version");
  } catch (const Error& error) {
    rethrow_in(kKerasMetadata, error);
  }
}

std::optional<KerasModel> read_keras_members(const KerasMembers& members) {
  if (!members.contains(kKerasMetadata) || !members.contains(kKerasConfig)) return std::nullopt;
  KerasModel model = parse_keras_config(as_text(members.at(kKerasConfig).bytes),
                                        read_archive_version(members.at(kKerasMetadata)));
  if (members.contains(kKerasWeights)) {
    try {
      read_archive_weights(members.at(kKerasWeights).bytes, model);
    } catch (const Error& error) {
      rethrow_in(kKerasWeights, error);
    }
    return model;
  }
  if (members.contains(kKerasPickledWeights)) {
    fail(ErrorCode::Unsupported,
         "{} holds Python pickles, which are code; load it in the Keras that wrote it, and call model.save()",
         kKerasPickledWeights);
  }
  fail(ErrorCode::InvalidModel, "{} is missing; copy or save the model again", kKerasWeights);
}

}  // namespace

std::optional<KerasModel> read_keras_model(std::span<const std::byte> content) {
  if (may_be_keras_archive(content)) return read_keras_members(unpack_keras_archive(content));
  // An archive's HDF5 member may happen to lie where a user block would end.
  if (!is_zip(content) && is_hdf5(content)) return read_h5_model(content);
  return std::nullopt;
}

std::optional<KerasModel> read_keras_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  if (exists(path / "saved_model.pb", ignored) || path.filename() == "saved_model.pb") {
    fail(ErrorCode::Unsupported,
         "it is a TensorFlow SavedModel; save the model with model.save('model.keras'), or convert it with "
         "tf2onnx");
  }
  KerasMembers members;
  for (const std::filesystem::path& file : files_of_keras_folder(path))
    members[file.filename().string()] = read_whole_file(file);
  return read_keras_members(members);
}

std::vector<std::filesystem::path> files_of_keras_folder(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> files;
  for (const char* name : {kKerasMetadata, kKerasConfig, kKerasWeights, kKerasPickledWeights}) {
    if (std::error_code ignored; is_regular_file(path / name, ignored)) files.push_back(path / name);
  }
  return files;
}

}  // namespace tercel
