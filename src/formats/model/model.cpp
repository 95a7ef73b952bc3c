#include "tercel/model.h"

#include <algorithm>

#include "base/error.h"
#include "base/function_ref.h"
#include "formats/model/model_file.h"
#include "formats/model/pin.h"
#include "formats/onnx/writer.h"
#include "graph/metadata.h"
#include "graph/model_access.h"
#include "graph/signature.h"

namespace tercel {
namespace {

/// Changes a copy, so that other handles to the definition, and this one after an error, keep the old one.
Model edited_model(ModelDef definition, FunctionRef<void(ModelDef&)> edit) {
  try {
    edit(definition);
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  return ModelAccess::wrap(std::move(definition));
}

}  // namespace

Model Model::load(const std::filesystem::path& path) {
  return ModelAccess::wrap(read_in_place(
      {}, [&](FileReading& reading) { return read_model_file(reading.open(path), path, reading); }));
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  return ModelAccess::wrap(read_in_place(
      {}, [&](FileReading& reading) { return read_model_file({.bytes = bytes}, std::nullopt, reading); }));
}

void Model::save(const std::filesystem::path& path) const { write_model_file(*definition_, path); }

std::vector<std::byte> Model::to_bytes() const { return encode_model(*definition_); }

std::vector<std::filesystem::path> Model::files() const { return files_of_model(*definition_); }

std::vector<ValueSpec> Model::inputs() const { return input_specs(definition_->graph); }

std::vector<ValueSpec> Model::outputs() const { return output_specs(definition_->graph); }

std::map<std::string, std::string> Model::metadata() const {
  std::map<std::string, std::string> entries;
  for (const auto& [key, value] : definition_->annotations.metadata) entries[key] = value;
  return entries;
}

std::vector<std::string> Model::labels() const {
  const std::string text = metadata()[std::string(kLabelsKey)];
  std::vector<std::string> labels;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    std::string& label = labels.emplace_back(text, start, end - start);
    if (label.ends_with('\r')) label.pop_back();
    start = end + 1;
  }
  return labels;
}

void Model::set_labels(const std::vector<std::string>& labels) {
  *this = edited_model(*definition_, [&](ModelDef& model) { tercel::set_labels(model, labels); });
}

void Model::pin_shape(std::string_view input, const Shape& shape) {
  *this = edited_model(*definition_, [&](ModelDef& model) { pin_input_shape(model, input, shape); });
}

void Model::pin_dimension(std::string_view name, std::int64_t size) {
  *this = edited_model(*definition_, [&](ModelDef& model) { pin_named_dimension(model, name, size); });
}

}  // namespace tercel
