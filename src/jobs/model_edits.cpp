#include "jobs/model_edits.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "eval/quantized_ends.h"
#include "graph/model_access.h"
#include "runtime/input_check.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// A quantised model has no float to normalise until its input or output is one.
void make_sole_end_real(ModelDef& model, std::vector<ValueSpec> ends) {
  for (const StatePair& pair : declared_state(model))
    std::erase_if(ends,
                  [&](const ValueSpec& end) { return end.name == pair.input || end.name == pair.output; });
  if (ends.size() == 1 && is_integer(ends.front().element_type)) make_end_real(model, ends.front().name);
}

/// Each gets zeros as its default, unless it has one.
Model with_state(const Model& model, const std::vector<StatePair>& state) {
  ModelDef definition = ModelAccess::definition(model);
  for (const StatePair& pair : state) declare_state(definition, pair);
  const Analysis analysis = analyze(definition);
  try {
    const DeclaredNames inputs(analysis.graph.inputs);
    const DeclaredNames outputs(analysis.graph.outputs);
    for (const StatePair& pair : state) {
      inputs.position_of(pair.input, "input");
      outputs.position_of(pair.output, "output");
      if (std::ranges::count(state, pair.input, &StatePair::input) > 1 ||
          std::ranges::count(state, pair.output, &StatePair::output) > 1)
        fail(ErrorCode::InvalidArgument, "'{}' or '{}' is in two states; each may be in one", pair.input,
             pair.output);
      const ValueInfo& input = analysis.facts.at(pair.input);
      const ValueInfo& output = analysis.facts.at(pair.output);
      check_state_ends(pair, input, output);
      if (std::ranges::count(analysis.starting_values, pair.input, &NamedTensor::name) == 0)
        definition.graph.initializers.push_back(
            {.name = pair.input, .tensor = zero_state(pair, input, output)});
    }
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  // Before this version, an input with an initializer could not be fed.
  definition.ir_version = std::max<int64_t>(definition.ir_version, 4);
  return ModelAccess::wrap(std::move(definition));
}

Model with_normalization(const Model& model, const Normalization& normalization) {
  if (normalization.mean.empty() && normalization.deviation.empty() && normalization.scale.empty())
    return model;
  ModelDef definition = ModelAccess::definition(model);
  if (!normalization.mean.empty() || !normalization.deviation.empty())
    make_sole_end_real(definition, model.inputs());
  if (!normalization.scale.empty()) make_sole_end_real(definition, model.outputs());
  try {
    set_normalization(definition, normalization);
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  return ModelAccess::wrap(std::move(definition));
}

Model with_preprocessing(const Model& model, PreprocessingTexts texts, const Normalization& normalization) {
  // A new mean or deviation takes the place of a stored scaling, so that pixels are not scaled twice.
  const bool rescales = std::ranges::any_of(normalization.mean, [](double x) { return x != 0; }) ||
                        std::ranges::any_of(normalization.deviation, [](double x) { return x != 1; });
  if (rescales) texts.emplace("pixels", "");
  if (texts.empty()) return model;
  ModelDef definition = ModelAccess::definition(model);
  store_preprocessing(definition, texts);
  return ModelAccess::wrap(std::move(definition));
}

Model with_newer_opset_allowed(const Model& model) {
  ModelDef definition = ModelAccess::definition(model);
  definition.allow_newer_opset = true;
  return ModelAccess::wrap(std::move(definition));
}

}  // namespace

Model ModelEdits::applied_to(Model model) const {
  if (allow_newer_opset) model = with_newer_opset_allowed(model);
  // Dimensions go first, because pinning a shape takes away the names in it.
  for (const auto& [name, size] : dims) model.pin_dimension(name, size);
  for (const auto& [name, shape] : shapes) model.pin_shape(name, shape);
  if (!state.empty()) model = with_state(model, state);
  if (!labels.empty()) model.set_labels(labels);
  model = with_preprocessing(model, preprocessing, normalization);
  return read_in_place(ModelAccess::definition(model).source.files,
                       [&] { return with_normalization(model, normalization); });
}

}  // namespace tercel
