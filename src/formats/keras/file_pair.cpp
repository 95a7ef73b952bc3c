#include "formats/keras/file_pair.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/arrays/zip_archive.h"
#include "formats/hdf5/image.h"
#include "formats/keras/files/archive_weights.h"
#include "formats/keras/files/h5_model.h"
#include "formats/keras/files/model_config.h"
#include "formats/keras/files/python_json.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

/// Keras 3 notes its release in neither file. Under the number of one that is yet to come, a mask that
/// releases treat differently is refused.
constexpr const char* kUnknownKeras3 = "3.99";

/// A larger JSON file is someone's data, and is not read to see whether it is a model.
constexpr std::uintmax_t kLargestArchitecture = 64 << 20;

std::string_view without_byte_order_mark(std::span<const std::byte> content) {
  const std::string_view text = as_text(content);
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

bool is_keras_architecture(std::span<const std::byte> content) {
  const std::string_view text = without_byte_order_mark(content);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || text[first] != '{' ||
      text.find("\"config\"") == std::string_view::npos)
    return false;
  try {
    const nlohmann::json root = parse_python_json(text);
    return root.contains("class_name") && root.contains("config");
  } catch (const Error&) {
    return false;  // The reader of keras-lite's JSON says where it is damaged.
  }
}

bool is_keras_weights(std::span<const std::byte> content) {
  if (is_zip(content) || !is_hdf5(content)) return false;
  Hdf5File file(content);
  return !file.root().attributes.contains("model_config") && holds_keras_weights(file.root());
}

/// "net" for net.json, net_architecture.json, net.weights.h5 and net_weights.h5, and "" for weights.h5.
std::string model_name_in(const fs::path& file) {
  std::string name = file.stem().string();
  for (const std::string_view role : {"weights", "weight", "architecture", "arch", "config"}) {
    if (!name.ends_with(role)) continue;
    std::string rest = name.substr(0, name.size() - role.size());
    if (rest.empty()) return rest;
    if (rest.ends_with('_') || rest.ends_with('-') || rest.ends_with('.'))
      return rest.substr(0, rest.size() - 1);
  }
  return name;
}

/// The files of the other kind whose names allow them to belong to `path`.
std::vector<fs::path> possible_partners(const fs::path& path, bool wants_weights) {
  const std::string model = model_name_in(path);
  std::vector<fs::path> found;
  std::error_code error;
  fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const fs::path file = path.parent_path() / entry->path().filename();
    const fs::path kind = file.extension();
    if (wants_weights ? kind != ".h5" && kind != ".hdf5" : kind != ".json") continue;
    const std::string name = model_name_in(file);
    if (name != model && !name.empty() && !model.empty()) continue;
    std::error_code ignored;
    if (!is_regular_file(file, ignored)) continue;
    if (!wants_weights && file_size(file, ignored) > kLargestArchitecture) continue;
    if (wants_weights || is_keras_architecture(read_whole_file(file).bytes)) found.push_back(file);
  }
  std::ranges::sort(found);
  return found;
}

void require_one_partner(const fs::path& path, const std::vector<fs::path>& partners) {
  if (partners.size() <= 1) return;
  std::vector<std::string> names;
  for (const fs::path& file : partners) names.push_back(file.filename().string());
  fail(ErrorCode::InvalidModel,
       "{} may belong with any of {}; put the model's JSON and its weights in a folder of their own",
       path.filename().string(), join(names));
}

std::string version_of_pair(std::string_view architecture, Hdf5File& weights) {
  std::string stated = KerasConfig(parse_python_json(architecture)).get_string("keras_version", "");
  if (stated.empty()) stated = weights.text(weights.root(), "keras_version").value_or("");
  if (!stated.empty()) return stated;
  if (architecture.find("\"batch_shape\"") != std::string_view::npos) return kUnknownKeras3;
  fail(ErrorCode::InvalidModel,
       "neither file says which Keras wrote it; load them in Keras, and call model.save('model.keras')");
}

}  // namespace

std::optional<fs::path> find_keras_partner(std::span<const std::byte> content, const fs::path& path) {
  const bool wants_weights = is_keras_architecture(content);
  if (!wants_weights && !is_keras_weights(content)) return std::nullopt;
  const std::vector<fs::path> partners = possible_partners(path, wants_weights);
  if (partners.empty()) {
    const std::string name = model_name_in(path).empty() ? "model" : model_name_in(path);
    if (wants_weights) {
      fail(ErrorCode::InvalidModel,
           "the file is a Keras architecture without weights, as to_json() writes; put them beside it as "
           "{}.weights.h5, or save the whole model with model.save('model.keras')",
           name);
    }
    fail(ErrorCode::InvalidModel,
         "the file has weights but no model; put the text of to_json() beside it as {}.json, or save the "
         "whole "
         "model with model.save('model.keras')",
         name);
  }
  require_one_partner(path, partners);
  // A file that is named after no model may as well be another's.
  const fs::path& partner = partners.front();
  if (model_name_in(partner) != model_name_in(path))
    require_one_partner(partner, possible_partners(partner, !wants_weights));
  return partner;
}

KerasModel read_keras_pair(std::span<const std::byte> one, std::span<const std::byte> other) {
  if (is_hdf5(one)) std::swap(one, other);
  if (is_zip(other) || !is_hdf5(other)) fail(ErrorCode::InvalidModel, "the file of weights is not HDF5");
  Hdf5File file(other);
  if (!holds_keras_weights(file.root()))
    fail(ErrorCode::InvalidModel, "the HDF5 file has no weights of Keras");
  const std::string_view architecture = without_byte_order_mark(one);
  KerasModel model = parse_keras_config(architecture, version_of_pair(architecture, file));
  if (file.root().links.contains("vars") && !file.root().attributes.contains("layer_names")) {
    read_archive_weights(other, model);
  } else {
    read_named_weights(file, model);
  }
  return model;
}

}  // namespace tercel
