#include "jobs/scoring.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "codegen/c_types.h"
#include "codegen/firmware_builder.h"
#include "eval/data_fit.h"
#include "eval/predictor.h"
#include "eval/quantized_ends.h"
#include "graph/model_access.h"
#include "jobs/single_sample.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

void warn_of_doubts(const Evaluation& result, const Remarks& remarks) {
  if (result.unanswered > 0) {
    remarks.warn(fmt::format("the model gave NaN{} for {}",
                             result.mode == DataMode::Regression ? "" : " or an unknown class",
                             counted(result.unanswered, "row")));
  }
}

/// Scores and targets are real numbers.
Model with_real_output(const Model& model) {
  const std::vector<ValueSpec> outputs = model.outputs();
  if (outputs.empty() || is_float(outputs.front().element_type)) return model;
  ModelDef definition = ModelAccess::definition(model);
  return make_end_real(definition, outputs.front().name) ? ModelAccess::wrap(std::move(definition)) : model;
}

Model firmware_on_desk(const Model& model) {
  const ModelDef& definition = ModelAccess::definition(model);
  return read_in_place(definition.source.files, [&] {
    const PortableGraph graph = portable_graph(definition);
    // A score would mislead if there could be no such firmware.
    compile_firmware(graph, definition.source, {});
    return desk_model(graph);
  });
}

std::pair<DataSet, EvalOptions> prepare_scoring(const Model& model, const Session& session,
                                                const DataSet& data, const ScoringOptions& options) {
  const ModelDef& definition = ModelAccess::definition(model);
  return with_analysis(definition, [&](const Analysis& analysis) {
    const std::vector<ValueDecl>& outputs = analysis.graph.outputs;
    const int threads = options.session.threads;
    FittedData fitted =
        fit_data(model, analysis, inputs_for_rows(definition, analysis, session), data, threads);
    return std::pair(
        std::move(fitted.data),
        EvalOptions{.mode = options.mode,
                    .labels = model.labels(),
                    .threshold = options.threshold,
                    .inputs = std::move(fitted.inputs),
                    .output = outputs.empty() ? OutputMeaning() : meaning_of(analysis, outputs.front().name),
                    .threads = threads,
                    .on_progress = options.on_progress});
  });
}

void write_classes(JsonWriter& json, const Evaluation& result) {
  const std::int64_t classes = result.labels.size();
  json.key("correct").integer(result.confusion.correct());
  json.key("accuracy").number(accuracy_of(result));
  json.key("labels").list(result.labels.names(), [&](const std::string& name) { json.string(name); });
  json.key("confusion").array([&] {
    for (std::int64_t row = 0; row < classes; ++row) {
      json.array([&] {
        for (std::int64_t column = 0; column < classes; ++column)
          json.integer(result.confusion.count(row, column));
      });
    }
  });
  std::int64_t label = 0;
  json.key("classes").objects(result.labels.names(), [&](const std::string& name) {
    const ClassFigures figures = result.confusion.figures(label++);
    json.key("label").string(name);
    json.key("samples").integer(figures.samples);
    json.key("precision").number(figures.precision);
    json.key("recall").number(figures.recall);
    json.key("f1").number(figures.f1);
  });
}

void write_miss(JsonWriter& json, const MissedRow& miss, const Evaluation& result, const DataSet& data) {
  json.key("file");
  data.is_in_memory() ? json.null() : json.string(data.files()[miss.place.file].path);
  json.key("line");
  miss.place.line == kNoLine ? json.null() : json.integer(miss.place.line);
  for (const auto& [key, value] : {std::pair("expected", miss.expected), {"predicted", miss.predicted}}) {
    if (result.mode == DataMode::Regression) {
      json.key(key).number(value);
    } else if (std::isnan(value)) {
      json.key(key).null();
    } else {
      json.key(key).string(name_of_class(result, value));
    }
  }
}

}  // namespace

DataOptions with_listeners(DataOptions options, bool skips_bad_rows, const Remarks& remarks) {
  options.has_flags = true;
  options.on_note = remarks.note;
  if (!skips_bad_rows) return options;
  options.on_bad_row = [warn = remarks.warn, count = std::int64_t{0}](const std::string& message) mutable {
    constexpr std::int64_t kShown = 10;
    if (++count <= kShown + 1) warn(count <= kShown ? message : "further bad rows are only counted");
  };
  return options;
}

void tell_of_changed_rows(const ReadCounts& counts, const DataOptions& options, const Remarks& remarks) {
  if (counts.skipped > 0) remarks.warn(fmt::format("skipped {}", counted(counts.skipped, "bad row")));
  if (counts.cut + counts.padded > 0) {
    remarks.note(fmt::format(
        "--maxlen cut {} at the end, and padded {} at the {}{}", counted(counts.cut, "row"), counts.padded,
        options.pads_at_end ? "end" : "front",
        counts.padded == counts.rows ? "; if each line is one reading, use --window instead" : ""));
  }
}

Evaluation score_model(const Model& given, const DataSet& data, const ScoringOptions& options,
                       const Remarks& remarks) {
  Model model = with_real_output(options.as_firmware ? with_c_types(given) : given);
  // Whole batches share the cores better than the steps of a small model do.
  SessionOptions on_one_thread = options.session;
  on_one_thread.threads = 1;
  on_one_thread.optimize |= options.as_firmware;
  if (options.as_firmware) {
    model = with_analysis(ModelAccess::definition(model), [&](const Analysis& analysis) {
      return for_single_samples(model, analysis).model;
    });
  }
  const Session session(options.as_firmware ? firmware_on_desk(model) : model, on_one_thread);
  remarks.warn_of_each(session.warnings());
  const auto [fitted, how] = prepare_scoring(model, session, data, options);
  Evaluation result = evaluate(session, fitted, how);
  tell_of_changed_rows(result.counts, data.options(), remarks);
  warn_of_doubts(result, remarks);
  return result;
}

double accuracy_of(const Evaluation& result) {
  return static_cast<double>(result.confusion.correct()) / static_cast<double>(result.counts.rows);
}

const std::string& name_of_class(const Evaluation& result, double index) {
  return result.labels.names()[static_cast<std::size_t>(index)];
}

void write_evaluation(const Evaluation& result, const DataSet& data, const TextSink& sink) {
  JsonWriter json(sink);
  json.object([&] {
    json.key("mode").string(to_string(result.mode));
    json.key("samples").integer(result.counts.rows);
    json.key("skipped").integer(result.counts.skipped);
    if (result.mode == DataMode::Regression) {
      json.key("mae").number(result.errors.mae());
      json.key("rmse").number(result.errors.rmse());
      json.key("r2").number(result.errors.r2());
    } else {
      write_classes(json, result);
    }
    json.key("worst").objects(result.worst.rows(),
                              [&](const MissedRow& miss) { write_miss(json, miss, result, data); });
  });
}

}  // namespace tercel
