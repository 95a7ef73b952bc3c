#include "formats/keras/files/h5_model.h"

#include <set>

#include "base/error.h"
#include "formats/keras/files/model_config.h"
#include "formats/keras/files/stored_weight.h"
#include "formats/keras/files/weight_order.h"

namespace tercel {
namespace {

/// A long list is split into attributes that end in 0, 1 and so on.
std::vector<std::string> read_h5_names(Hdf5File& file, const Hdf5Object& group, const std::string& list) {
  if (!group.attributes.contains(list + "0")) return file.texts(group, list);
  std::vector<std::string> names;
  for (int part = 0; group.attributes.contains(list + std::to_string(part)); ++part) {
    for (std::string& name : file.texts(group, list + std::to_string(part))) names.push_back(std::move(name));
  }
  return names;
}

std::vector<Tensor> read_h5_weights(Hdf5File& file, const Hdf5Object& all, const std::string& layer) {
  try {
    const Hdf5Object& group = file.open(all, layer);
    std::vector<Tensor> weights;
    for (const std::string& name : read_h5_names(file, group, "weight_names")) {
      if (name.ends_with("seed_generator_state") || name.ends_with("StateVar:0")) continue;
      if (auto tensor = read_stored_weight(file, group, name)) weights.push_back(std::move(*tensor));
    }
    return weights;
  } catch (const Error& error) {
    rethrow_in(fmt::format("layer '{}'", layer), error);
  }
}

/// Theano flips a convolution's kernel, and the other back ends do not.
void refuse_theano_convolutions(const KerasLayer& layer) {
  if (layer.class_name.find("Conv") != std::string::npos) {
    fail(ErrorCode::Unsupported,
         "layer '{}' has Theano's flipped kernel; load the model in Keras 2.2 with TensorFlow, and save it "
         "again",
         layer.name);
  }
  for (const KerasLayer& inner : layer.layers) refuse_theano_convolutions(inner);
}

[[noreturn]] void fail_without_h5_config(const Hdf5Object& root) {
  if (root.attributes.contains("layer_names") || root.attributes.contains("layer_names0") ||
      root.links.contains("vars") || root.links.contains("layers") || root.links.contains("model_weights")) {
    fail(ErrorCode::InvalidModel,
         "the file has weights but no model; in Keras, build the model, call load_weights() and then "
         "save('model.keras')");
  }
  fail(ErrorCode::InvalidModel, "the file is HDF5, but not a Keras model; write one with model.save()");
}

}  // namespace

KerasModel read_h5_model(std::span<const std::byte> bytes) {
  Hdf5File file(bytes);
  const std::optional<std::string> config = file.text(file.root(), "model_config");
  if (!config) fail_without_h5_config(file.root());
  const Hdf5Object& group = file.open(file.root(), "model_weights");
  const auto describe_writer = [&](const std::string& key) {
    const std::optional<std::string> text = file.text(file.root(), key);
    return text ? *text : file.text(group, key).value_or("");
  };
  KerasModel model = parse_keras_config(*config, describe_writer("keras_version"));
  if (describe_writer("backend") == "theano") refuse_theano_convolutions(model.root);

  const std::vector<std::string> names = read_h5_names(file, group, "layer_names");
  const std::set<std::string> stored(names.begin(), names.end());
  for (KerasLayer& layer : model.root.layers) {
    if (!stored.contains(layer.name)) continue;
    distribute_weights(layer, read_h5_weights(file, group, layer.name), model.major_version);
  }
  return model;
}

}  // namespace tercel
