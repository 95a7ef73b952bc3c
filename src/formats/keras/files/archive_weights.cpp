#include "formats/keras/files/archive_weights.h"

#include <algorithm>

#include "base/error.h"
#include "formats/keras/files/stored_weight.h"
#include "formats/keras/optimization.h"

namespace tercel {
namespace {

/// Keras's own rule: "Conv2DTranspose" gives "conv2d_transpose", and "PReLU" gives "p_re_lu".
std::string keras_snake_case(std::string_view name) {
  const auto is_lower = [&](std::size_t i) { return i < name.size() && name[i] >= 'a' && name[i] <= 'z'; };
  std::string key;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool is_upper = name[i] >= 'A' && name[i] <= 'Z';
    if (is_upper && i > 0 && (is_lower(i - 1) || is_lower(i + 1))) key += '_';
    key += is_upper ? static_cast<char>(name[i] - 'A' + 'a') : name[i];
  }
  return key;
}

std::string numbered_key(const std::string& key, std::size_t repeat) {
  return repeat == 0 ? key : fmt::format("{}_{}", key, repeat);
}

void copy_keras_weights(const KerasLayer& from, KerasLayer& to) {
  to.weights = from.weights;
  if (from.layers.size() != to.layers.size()) return;
  for (std::size_t i = 0; i < to.layers.size(); ++i) copy_keras_weights(from.layers[i], to.layers[i]);
}

class ArchiveWeightReader {
 public:
  ArchiveWeightReader(std::span<const std::byte> bytes, int major_version)
      : file_(bytes), is_keras2_(major_version < 3) {}

  void read_model(KerasLayer& model, const std::string& prefix) {
    std::map<std::string, std::size_t> totals;
    for (const KerasLayer& layer : model.layers) ++totals[layer.saved_class];
    std::map<std::string, std::size_t> repeats;
    for (KerasLayer& layer : model.layers) {
      const std::string key = keras_snake_case(layer.saved_class);
      if (key.empty()) continue;
      // A layer that two models share is stored with the first. Keras 2 does not count it in the second.
      const std::string last_key = numbered_key(key, totals[layer.saved_class] - 1);
      if (is_keras2_ && !find_layer(prefix, last_key) && copy_shared(layer)) continue;
      if (const auto path = find_layer(prefix, numbered_key(key, repeats[key]++))) {
        read_layer(layer, *path);
      } else {
        copy_shared(layer);
      }
    }
  }

 private:
  bool has(std::string_view path) { return file_.find(file_.root(), path) != nullptr; }

  /// On Windows, some versions make the whole path one name, with backslashes.
  std::optional<std::string> find_group(std::string path) {
    if (has(path)) return path;
    std::replace(path.begin(), path.end(), '/', '\\');
    return has(path) ? std::optional(path) : std::nullopt;
  }

  std::optional<std::string> find_layer(const std::string& prefix, const std::string& key) {
    for (const char* list : {"layers", "_layer_checkpoint_dependencies"}) {
      std::string path = fmt::format("{}{}/{}", prefix, list, key);
      if (find_group(path)) return path;
    }
    return std::nullopt;
  }

  bool copy_shared(KerasLayer& layer) const {
    const auto [first, last] = seen_.equal_range({layer.saved_class, layer.name});
    if (first == last) return false;
    if (std::next(first) != last && !(first->second->weights.empty() && layer.layers.empty())) {
      fail(ErrorCode::Unsupported,
           "layer '{}' is shared between models, and its name is not unique; rename it and save again",
           layer.name);
    }
    copy_keras_weights(*first->second, layer);
    return true;
  }

  void read_layer(KerasLayer& layer, const std::string& path) {
    const std::string& kind = layer.class_name;
    if (kind == "Functional") {
      read_model(layer, path + "/");
    } else if (kind == "TimeDistributed") {
      read_inner(layer.layers[0], path + "/layer");
    } else if (is_optimizing_wrapper(layer)) {
      append_variables(layer, path);
      read_inner(layer.layers[0], path + "/layer");
    } else if (kind == "Bidirectional") {
      read_inner(layer.layers[0], path + "/forward_layer");
      read_inner(layer.layers[1], path + "/backward_layer");
    } else if (kind == "LSTM" || kind == "GRU" || kind == "SimpleRNN" || kind.starts_with("ConvLSTM")) {
      append_variables(layer, path + "/cell");
    } else if (kind == "MultiHeadAttention") {
      for (const char* part : {"query", "key", "value", "output"}) {
        append_variables(layer, fmt::format("{}/{}_dense", path, part));
        append_variables(layer, fmt::format("{}/_{}_dense", path, part));
      }
    } else {
      append_variables(layer, path);
    }
    if (!layer.weights.empty() || kind == "Functional") check_name(layer, path);
    seen_.emplace(std::pair(layer.saved_class, layer.name), &layer);
  }

  void read_inner(KerasLayer& layer, const std::string& path) {
    if (find_group(path) || !copy_shared(layer)) read_layer(layer, path);
  }

  void append_variables(KerasLayer& layer, const std::string& path) {
    const std::optional<std::string> group = find_group(path);
    for (int i = 0; group && has(fmt::format("{}/vars/{}", *group, i)); ++i) {
      if (auto tensor = read_stored_weight(file_, file_.root(), fmt::format("{}/vars/{}", *group, i))) {
        layer.weights.push_back(std::move(*tensor));
      }
    }
  }

  /// Keras 3.6 and later note whose weights these are.
  void check_name(const KerasLayer& layer, const std::string& path) {
    const Hdf5Object* variables = file_.find(file_.root(), path + "/vars");
    if (variables == nullptr) return;
    const std::optional<std::string> name = file_.text(*variables, "name");
    if (name && *name != layer.name) {
      fail(ErrorCode::InvalidModel,
           "'{}' should hold the weights of layer '{}', but holds those of '{}'; save the model again", path,
           layer.name, *name);
    }
  }

  Hdf5File file_;
  bool is_keras2_;
  /// By class and name.
  std::multimap<std::pair<std::string, std::string>, const KerasLayer*> seen_;
};

}  // namespace

void read_archive_weights(std::span<const std::byte> bytes, KerasModel& model) {
  ArchiveWeightReader(bytes, model.major_version).read_model(model.root, "");
  settle_wrapped_weights(model.root);
}

}  // namespace tercel
