#include "jobs/comparison.h"

#include <algorithm>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "codegen/class_outputs.h"
#include "eval/made_up_samples.h"
#include "eval/quantized_ends.h"
#include "formats/arrays/arrays.h"
#include "formats/model/model_file.h"
#include "graph/model_access.h"
#include "jobs/scoring.h"
#include "profile/html/html.h"
#include "tensor/data_type.h"
#include "tercel/import.h"

namespace tercel {
namespace {

constexpr std::int64_t kMadeUpSamples = 16;

/// A classifier's maps become arrays.
ModelDef with_tensor_outputs(const Model& model) {
  ModelDef definition = ModelAccess::definition(model);
  const auto is_list = [](const ValueDecl& output) { return output.type.kind == TypeKind::Sequence; };
  if (std::ranges::any_of(definition.graph.outputs, is_list)) number_class_outputs(definition);
  return definition;
}

std::optional<SampleSource> saved_inputs(const SavedValues& saved, std::span<const ValueSpec> inputs) {
  InputArrays found{.origin = saved.origin};
  for (const NamedTensor& array : saved.arrays) {
    if (std::ranges::count(inputs, array.name, &ValueSpec::name) > 0) found.arrays.push_back(array);
  }
  if (found.arrays.size() == inputs.size()) return found;
  fail(ErrorCode::InvalidArgument,
       "{}: the inputs for these values are missing; give them as data or with -i, or save them there under "
       "their names",
       saved.origin);
}

void write_difference(JsonWriter& json, const Difference& difference) {
  json.key("error").number(difference.relative());
  json.key("largest_error").number(difference.largest());
  json.key("cosine").number(difference.cosine());
}

void write_comparison_members(JsonWriter& json, const ModelComparison& result, bool with_bins) {
  json.key("agree").boolean(result.agrees());
  json.key("tolerance").number(result.tolerance);
  json.key("samples").integer(result.samples);
  json.key("outputs").objects(result.outputs, [&](const OutputComparison& output) {
    json.key("name").string(output.name);
    json.key("other_name").string(output.other_name);
    write_difference(json, output.difference);
    json.key("changed_classes");
    output.rows > 0 ? json.number(static_cast<double>(output.changed_rows) / static_cast<double>(output.rows))
                    : json.null();
  });
  for (const auto& [key, index] :
       {std::pair("first_to_part", result.first_to_part()), {"worst_layer", result.worst_layer()}}) {
    json.key(key);
    if (!index) {
      json.null();
      continue;
    }
    json.object([&, at = *index] {
      json.key("index").unsigned_integer(at);
      json.key("layer").string(result.values[at].layer);
      json.key("name").string(result.values[at].name);
    });
  }
  json.key("traced_runs").integer(result.traced_runs);
  json.key("unmatched_values").integer(result.unmatched_values);
  json.key("values").objects(result.values, [&](const ValueComparison& value) {
    json.key("name").string(value.name);
    json.key("other_name").string(value.other_name);
    json.key("layer").string(value.layer);
    json.key("type").string(value.type);
    json.key("shape").list(value.shape, [&](std::int64_t size) { json.integer(size); });
    json.key("matched_by").string(value.is_matched_by_name ? "name" : "place");
    json.key("rescaled").boolean(value.is_rescaled);
    write_difference(json, value.difference);
    json.key("added_error").number(value.added_error);
    json.key("ranges").objects(value.spreads, [&](const ValueComparison::Spread& spread) {
      json.key("low").number(spread.low);
      json.key("high").number(spread.high);
      if (with_bins) json.key("bins").list(spread.bins, [&](std::int64_t count) { json.integer(count); });
    });
  });
}

}  // namespace

SecondSide load_second_side(const std::filesystem::path& path, const ModelEdits& edits) {
  if (const std::string extension = extension_of(path); extension == ".npz" || extension == ".npy")
    return SavedValues{read_arrays(path), path.string()};
  return edited_like_first(import_model(path), edits);
}

Model edited_like_first(const Model& second, ModelEdits edits) {
  const std::vector<ValueDecl>& inputs = ModelAccess::definition(second).graph.inputs;
  const auto lacks_input = [&](const std::string& name) {
    return std::ranges::count(inputs, name, &ValueDecl::name) == 0;
  };
  std::erase_if(edits.shapes, [&](const auto& pin) { return lacks_input(pin.first); });
  std::erase_if(edits.state, [&](const StatePair& pair) { return lacks_input(pair.input); });
  std::erase_if(edits.dims, [&](const auto& pin) {
    return std::ranges::none_of(inputs, [&](const ValueDecl& input) {
      return input.type.shape && std::ranges::count(*input.type.shape, pin.first, &DeclaredDim::name) > 0;
    });
  });
  return edits.applied_to(second);
}

Model first_side_for(const Model& first, const SecondSide& second) {
  ModelDef definition = with_tensor_outputs(first);
  const auto* other = std::get_if<Model>(&second);
  const auto is_real = [](const ValueSpec& input) { return is_float(input.element_type); };
  for (const ValueSpec& input : first.inputs()) {
    if (other && !is_real(input) && std::ranges::any_of(other->inputs(), is_real))
      make_end_real(definition, input.name);
  }
  const auto holds_floats = [](const NamedTensor& array) { return is_float(array.tensor.type()); };
  for (const ValueSpec& output : first.outputs()) {
    if (is_real(output) || std::ranges::count(definition.graph.outputs, output.name, &ValueDecl::name) == 0)
      continue;
    if (!other) {
      // Integers that were saved are compared as they are.
      const std::vector<NamedTensor>& arrays = std::get<SavedValues>(second).arrays;
      const auto named = std::ranges::find(arrays, output.name, &NamedTensor::name);
      if (named == arrays.end() ? std::ranges::none_of(arrays, holds_floats) : !holds_floats(*named))
        continue;
    }
    make_end_real(definition, output.name);
  }
  return ModelAccess::wrap(std::move(definition));
}

ModelComparison compare_sides(const Model& first, const SecondSide& second, ComparisonOptions options,
                              const Remarks& remarks) {
  auto files = ModelAccess::definition(first).source.files;
  if (const auto* other = std::get_if<Model>(&second))
    std::ranges::copy(ModelAccess::definition(*other).source.files, std::back_inserter(files));
  return read_in_place(files, [&] {
    const ComparedModel model(ModelAccess::definition(first));
    SampleRunner runner(model.model, options.session);
    remarks.warn_of_each(runner.session().warnings());
    const auto* saved = std::get_if<SavedValues>(&second);
    if (!options.data && options.samples.empty() && saved) {
      options.data = saved_inputs(*saved, runner.inputs());
    } else if (!options.data && options.samples.empty()) {
      options.samples = make_up_samples(model.model, runner, kMadeUpSamples);
      remarks.note("the inputs are made up, so a quantised model may do better on real ones");
    }
    const std::unique_ptr<Counterpart> counterpart =
        saved
            ? saved_counterpart(model, runner, saved->arrays, saved->origin)
            : model_counterpart(model, runner, with_tensor_outputs(std::get<Model>(second)), options.session);
    if (const auto paired = std::ssize(counterpart->rules.outputs); paired < std::ssize(runner.outputs()))
      remarks.warn(fmt::format("only {} of the first model's {} has a counterpart", paired,
                               counted(std::ssize(runner.outputs()), "output")));
    const auto supply = [&](FunctionRef<void(const Sample&)> take) {
      for (const Sample& sample : options.samples) take(sample);
      if (!options.data) return;
      const SampleReader reader(first, runner, std::move(*options.data), std::nullopt);
      std::int64_t rows = 0;
      const ReadCounts counts = reader.read([&](const Sample& sample, double share) {
        take(sample);
        if (options.on_progress) options.on_progress(++rows, share);
      });
      tell_of_changed_rows(counts, reader.options(), remarks);
    };
    return compare_models(model, runner, *counterpart, supply, options.tolerance, options.session);
  });
}

void write_model_comparison(const ModelComparison& result, const TextSink& sink) {
  JsonWriter json(sink);
  json.object([&] { write_comparison_members(json, result, false); });
}

std::vector<std::filesystem::path> files_of_sides(const Model& first, const SecondSide& second,
                                                  const std::optional<std::filesystem::path>& data) {
  const auto* other = std::get_if<Model>(&second);
  std::vector<std::filesystem::path> files = first.files();
  if (data) files.push_back(*data);
  if (other) {
    std::ranges::copy(other->files(), std::back_inserter(files));
  } else {
    files.emplace_back(std::get<SavedValues>(second).origin);
  }
  return files;
}

ComparisonHeading heading_for(const Model& first, const SecondSide& second) {
  const auto title_of = [](const Model& model, const char* otherwise) {
    return model.files().empty() ? otherwise : model.files().front().filename().string();
  };
  const auto* other = std::get_if<Model>(&second);
  return {title_of(first, "A"),
          other ? title_of(*other, "B")
                : std::filesystem::path(std::get<SavedValues>(second).origin).filename().string()};
}

void save_comparison_page(const ModelComparison& result, const ComparisonHeading& heading,
                          const std::filesystem::path& path) {
  const auto write_data = [&](JsonWriter& json) {
    json.object([&] {
      json.key("first").string(heading.first);
      json.key("second").string(heading.second);
      json.key("figures").list(heading.figures, [&](const auto& figure) {
        json.list(figure, [&](const std::string& text) { json.string(text); });
      });
      write_comparison_members(json, result, true);
    });
  };
  AtomicFile file(path);
  write_page("models.html", write_data, [&](std::string_view piece) { file.write(bytes_of(piece)); });
  file.commit();
}

}  // namespace tercel
