#include "formats/keras/files/h5_model.h"

#include <set>

#include "base/error.h"
#include "formats/keras/files/model_config.h"
#include "formats/keras/files/stored_weight.h"
#include "formats/keras/files/weight_order.h"
#include "formats/keras/optimization.h"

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

std::string describe_h5_writer(Hdf5File& file, const Hdf5Object& group, const std::string& key) {
  const std::optional<std::string> text = file.text(file.root(), key);
  return text ? *text : file.text(group, key).value_or("");
}

/// Returns the names that the file lists and the model lacks.
std::set<std::string> read_listed_weights(Hdf5File& file, const Hdf5Object& group, KerasModel& model) {
  if (describe_h5_writer(file, group, "backend") == "theano") refuse_theano_convolutions(model.root);
  const std::vector<std::string> names = read_h5_names(file, group, "layer_names");
  const std::set<std::string> stored(names.begin(), names.end());
  std::set<std::string> others = stored;
  for (KerasLayer& layer : model.root.layers) {
    if (!stored.contains(layer.name)) continue;
    others.erase(layer.name);
    distribute_weights(layer, read_h5_weights(file, group, layer.name), model.major_version);
  }
  settle_wrapped_weights(model.root);
  return others;
}

[[noreturn]] void fail_without_h5_config(const Hdf5Object& root) {
  if (holds_keras_weights(root)) {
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
  KerasModel model = parse_keras_config(*config, describe_h5_writer(file, group, "keras_version"));
  read_listed_weights(file, group, model);
  return model;
}

bool holds_keras_weights(const Hdf5Object& root) {
  return root.attributes.contains("layer_names") || root.attributes.contains("layer_names0") ||
         root.links.contains("vars") || root.links.contains("layers") || root.links.contains("model_weights");
}

void read_named_weights(Hdf5File& file, KerasModel& model) {
  const Hdf5Object* inner = file.find(file.root(), "model_weights");
  const Hdf5Object& group = inner != nullptr ? *inner : file.root();
  for (const std::string& name : read_listed_weights(file, group, model)) {
    if (read_h5_weights(file, group, name).empty()) continue;
    fail(ErrorCode::InvalidModel,
         "there are weights for a layer '{}', which the JSON lacks; write both files from the same model",
         name);
  }
}

}  // namespace tercel
