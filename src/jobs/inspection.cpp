#include "jobs/inspection.h"

#include <algorithm>

#include "base/mapped_file.h"
#include "formats/model/normalization.h"
#include "formats/recording/preprocessing.h"
#include "graph/metadata.h"
#include "graph/model_access.h"
#include "graph/state.h"
#include "tensor/access.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

/// In ONNX's notation, as `ValueSpec::type` is.
std::string inferred_type_text(const ValueInfo& info) {
  const std::string inner = info.inner.empty() ? "?" : inferred_type_text(info.inner.front());
  const std::string text = info.kind == TypeKind::Tensor     ? fmt::format("tensor({})", info.type)
                           : info.kind == TypeKind::Sequence ? fmt::format("seq({})", inner)
                           : info.kind == TypeKind::Map      ? fmt::format("map({},{})", info.type, inner)
                                                             : "?";
  return info.optional ? fmt::format("optional({})", text) : text;
}

void write_end_notes(JsonWriter& json, const EndNotes& notes) {
  if (notes.quantization) {
    json.key("scale").element(scalar_tensor(notes.quantization->scale), 0);
    json.key("zero_point").integer(notes.quantization->zero_point);
  }
  if (notes.expected_mean.empty()) return;
  json.key("expected_mean").list(notes.expected_mean, [&](double number) { json.number(number); });
  json.key("expected_std").list(notes.expected_deviation, [&](double number) { json.number(number); });
}

void write_signature(JsonWriter& json, const std::vector<ValueSummary>& values,
                     const std::map<std::string, EndNotes>& notes = {}) {
  json.objects(values, [&](const ValueSummary& value) {
    json.key("name").string(value.name);
    if (const auto found = notes.find(value.name); found != notes.end()) write_end_notes(json, found->second);
    json.key("type").string(inferred_type_text(value.info));
    if (!value.info.shape) return json.key("shape").null();
    json.key("shape").list(*value.info.shape, [&](const Dim& dim) {
      dim.known() ? json.integer(dim.value()) : json.string(dim.to_string());
    });
  });
}

void write_cost(JsonWriter& json, const Cost& cost) {
  cost.complete ? json.integer(cost.amount) : json.null();
}

void write_totals(JsonWriter& json, const Model& model, const ModelSummary& summary) {
  json.key("opsets").object([&] {
    for (const auto& [domain, version] : opsets_by_domain(model)) json.key(domain).integer(version);
  });
  json.key("labels").list(model.labels(), [&](const std::string& label) { json.string(label); });
  for (const auto& step : normalization_by_option(model)) {
    json.key(step.first).array([&] {
      for (int64_t i = 0; i < step.second.size(); ++i) json.element(step.second, i);
    });
  }
  json.key("preprocessing").object([&] {
    for (const auto& [name, text] : stored_preprocessing(ModelAccess::definition(model)))
      json.key(name).string(text);
  });
  json.key("parameters").integer(summary.parameters);
  write_cost(json.key("flops"), summary.flops);
  json.key("weight_bytes").integer(summary.weight_bytes);
  write_cost(json.key("arena_bytes"), summary.arena_bytes);
  write_cost(json.key("load_bytes"), summary.load_bytes);
  write_cost(json.key("session_bytes"), summary.session_bytes);
  write_cost(json.key("peak_bytes"), summary.peak_bytes);
  json.key("open_dims_as_one").boolean(summary.open_dims_as_one);
  json.key("types").object([&] {
    for (const TypeTotal& total : totals_by_type(summary)) json.key(total.type).integer(total.count);
  });
  json.key("states").object([&] {
    for (const ShapeState state : kShapeStates)
      json.key(to_string(state)).integer(count_in_state(summary, state));
  });
}

void write_problems(JsonWriter& json, const ModelSummary& summary) {
  json.key("causes").objects(summary.causes, [&](const CauseSummary& cause) {
    json.key("cause").string(cause.text);
    json.key("count").integer(cause.operators);
    cause.pin.empty() ? json.key("pin").null() : json.key("pin").string(cause.pin);
  });
  json.key("unsupported").objects(summary.missing, [&](const Missing& missing) {
    json.key("reason").string(missing.what);
    json.key("count").integer(missing.count);
  });
}

void write_operators(JsonWriter& json, const ModelSummary& summary) {
  json.objects(summary.operators, [&](const OperatorSummary& op) {
    json.key("name").string(op.name);
    json.key("type").string(op.type);
    json.key("state").string(to_string(op.state));
    json.key("causes").list(op.causes, [&](size_t cause) { json.string(summary.causes[cause].text); });
    write_cost(json.key("flops"), op.flops);
    write_signature(json.key("outputs"), op.outputs);
    if (op.takes_plain_path) json.key("plain_path").boolean(true);
    if (!summary.steps) return;
    json.key("steps").objects(op.steps, [&](size_t step) {
      json.key("number").integer(static_cast<int64_t>(step) + 1);
      json.key("type").string((*summary.steps)[step]);
    });
    if (!op.near_miss.empty()) json.key("near_miss").string(op.near_miss);
  });
}

}  // namespace

std::map<std::string, EndNotes> notes_on_ends(const Model& model) {
  const ModelDef& definition = ModelAccess::definition(model);
  std::map<std::string, EndNotes> notes;
  std::optional<Analysis> analysis;
  for (const std::vector<ValueSpec>& ends : {model.inputs(), model.outputs()}) {
    for (const ValueSpec& end : ends) {
      EndNotes& each = notes[end.name];
      each.expected_mean = metadata_numbers(definition, kExpectedMeanKey, end.name);
      each.expected_deviation = metadata_numbers(definition, kExpectedDeviationKey, end.name);
      if (!is_integer(end.element_type) || bit_width(end.element_type) > 16) continue;
      if (!analysis) analysis = analyze(definition, /*allow_newer_opset=*/true);
      each.quantization = quantization_of_end(definition, *analysis, end.name);
    }
  }
  return notes;
}

int64_t count_in_state(const ModelSummary& summary, ShapeState state) {
  return std::count_if(summary.operators.begin(), summary.operators.end(),
                       [&](const OperatorSummary& op) { return op.state == state; });
}

std::map<std::string, int64_t> opsets_by_domain(const Model& model) {
  std::map<std::string, int64_t> versions;
  for (const OpsetImport& opset : ModelAccess::definition(model).opsets) {
    versions[opset.domain.empty() ? "ai.onnx" : opset.domain] = opset.version;
  }
  return versions;
}

std::vector<TypeTotal> totals_by_type(const ModelSummary& summary) {
  std::map<std::string, TypeTotal> by_type;
  for (const OperatorSummary& op : summary.operators) {
    TypeTotal& total = by_type.try_emplace(op.type, TypeTotal{op.type}).first->second;
    ++total.count;
    total.dynamic += op.state == ShapeState::Dynamic ? 1 : 0;
    total.flops += op.flops;
  }
  std::vector<TypeTotal> totals;
  totals.reserve(by_type.size());
  for (const auto& [type, total] : by_type) totals.push_back(total);
  std::stable_sort(totals.begin(), totals.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return totals;
}

std::array<std::pair<std::string, Tensor>, 3> normalization_by_option(const Model& model) {
  const ModelDef& definition = ModelAccess::definition(model);
  return read_in_place(definition.source.files, [&]() -> std::array<std::pair<std::string, Tensor>, 3> {
    const StoredNormalization stored = stored_normalization(definition.graph);
    return {
        {{"mean", stored.mean.clone()}, {"std", stored.deviation.clone()}, {"scale", stored.scale.clone()}}};
  });
}

void write_summary(const Model& model, const ModelSummary& summary, bool each_operator,
                   const TextSink& sink) {
  JsonWriter json(sink);
  json.object([&] {
    const std::map<std::string, EndNotes> notes = notes_on_ends(model);
    write_signature(json.key("inputs"), summary.inputs, notes);
    write_signature(json.key("outputs"), summary.outputs, notes);
    json.key("state").objects(declared_state(ModelAccess::definition(model)), [&](const StatePair& pair) {
      json.key("input").string(pair.input);
      json.key("output").string(pair.output);
    });
    write_totals(json, model, summary);
    write_problems(json, summary);
    if (each_operator) write_operators(json.key("operators"), summary);
  });
}

}  // namespace tercel
