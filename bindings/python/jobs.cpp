#include "jobs.h"

#include <array>

#include "arrays.h"
#include "base/same_file.h"
#include "formats/dataset/label_file.h"
#include "gil.h"
#include "graph/model_access.h"
#include "jobs/comparison.h"
#include "jobs/compilation.h"
#include "jobs/conversion.h"
#include "jobs/inspection.h"
#include "jobs/model_edits.h"
#include "jobs/quantization.h"
#include "jobs/scoring.h"
#include "sources.h"
#include "tercel/import.h"

namespace tercel {
namespace {

template <class Number>
std::vector<Number> numbers_from_python(nb::handle items) {
  std::vector<Number> numbers;
  for (const nb::handle item : items) numbers.push_back(nb::cast<Number>(item));
  return numbers;
}

std::optional<std::int64_t> integer_unless_none(nb::handle number) {
  return number.is_none() ? std::nullopt : std::optional(nb::cast<std::int64_t>(number));
}

std::optional<double> real_unless_none(nb::handle number) {
  return number.is_none() ? std::nullopt : std::optional(nb::cast<double>(number));
}

ModelEdits edits_from_python(const nb::dict& given) {
  ModelEdits edits{
      .labels = nb::isinstance<nb::list>(given["labels"])
                    ? utf8_of_each(given["labels"], "a label")
                    : read_label_file(path_from_python(given["labels"])),
      .normalization = {numbers_from_python<double>(given["mean"]), numbers_from_python<double>(given["std"]),
                        numbers_from_python<double>(given["scale"])},
      .allow_newer_opset = nb::cast<bool>(given["allow_newer_opset"])};
  for (const auto [name, size] : nb::cast<nb::dict>(given["dims"])) {
    edits.dims.emplace_back(utf8_of(name, "a dimension's name"), nb::cast<std::int64_t>(size));
  }
  for (const auto [name, sizes] : nb::cast<nb::dict>(given["shapes"])) {
    edits.shapes.emplace_back(utf8_of(name, "an input's name"), numbers_from_python<std::int64_t>(sizes));
  }
  for (const auto [name, text] : nb::cast<nb::dict>(given["preprocessing"]))
    edits.preprocessing.emplace(utf8_of(name, "an option"), utf8_of(text, "an option's value"));
  for (const auto [input, output] : nb::cast<nb::dict>(given["state"]))
    edits.state.push_back({utf8_of(input, "a state's input"), utf8_of(output, "a state's output")});
  return edits;
}

/// One call: a model and its edits in, and JSON and warnings out.
class PythonJob {
 public:
  PythonJob(nb::handle model, const nb::dict& edits)
      : source_(model_source(model)), edits_(edits_from_python(edits)) {}

  const nb::object& source() const { return source_; }
  const ModelEdits& edits() const { return edits_; }

  Remarks remarks() {
    const auto keep = [this](const std::string& message) { warnings_.push_back(message); };
    return {keep, keep};
  }
  TextSink sink() {
    return [this](std::string_view text) { json_ += text; };
  }

  void with_edited_model(FunctionRef<void(const Model&)> use) const {
    use_model_without_gil(source_, [&](const Model& model) { use(edits_.applied_to(model)); });
  }

  nb::tuple result() const { return nb::make_tuple(python_text(json_), python_texts(warnings_)); }

 private:
  nb::object source_;
  ModelEdits edits_;
  std::vector<std::string> warnings_;
  std::string json_;
};

nb::tuple inspect_for_python(nb::handle model, const nb::dict& edits, bool each_operator) {
  PythonJob job(model, edits);
  job.with_edited_model([&](const Model& edited) {
    const ModelSummary summary = summarize(ModelAccess::definition(edited));
    job.remarks().warn_of_each(summary.warnings);
    write_summary(edited, summary, each_operator, job.sink());
  });
  return job.result();
}

nb::tuple convert_for_python(nb::handle model, const nb::dict& edits, nb::handle output, nb::handle stream) {
  PythonJob job(model, edits);
  const std::filesystem::path target = path_from_python(output);
  std::optional<StreamRequest> request;
  if (!stream.is_none())
    request = {utf8_of(nb::object(stream[0]), "an axis"), nb::cast<std::int64_t>(stream[1])};
  std::vector<StreamedOutput> outputs;
  if (is_python_path(job.source())) {
    const std::filesystem::path source = path_from_python(job.source());
    const auto load = [&] { return job.edits().applied_to(import_model(source)); };
    outputs = without_gil([&] { return convert_model(source, load, target, request, job.remarks()); });
  } else {
    job.with_edited_model([&](const Model& edited) {
      outputs = convert_model(std::nullopt, [&] { return edited; }, target, request, job.remarks());
    });
  }
  JsonWriter json(job.sink());
  json.object([&] {
    json.key("outputs").objects(outputs, [&](const StreamedOutput& each) {
      json.key("name").string(each.name);
      json.key("frames").integer(each.frames);
      json.key("delay").integer(each.delay);
    });
  });
  return job.result();
}

DataOptions data_options_from_python(const nb::dict& given, const Remarks& remarks) {
  const std::string decimal_mark = utf8_of(given["decimal_mark"], "decimal");
  return with_listeners({.columns = utf8_of_each(given["columns"], "a column"),
                         .features = {utf8_of_each(given["features"], "a feature")},
                         .maxlen = nb::cast<std::int64_t>(given["maxlen"]),
                         .pads_at_end = nb::cast<bool>(given["pads_at_end"]),
                         .window = nb::cast<std::int64_t>(given["window"]),
                         .hop = nb::cast<std::int64_t>(given["hop"]),
                         .encoding = utf8_of(given["encoding"], "encoding"),
                         .decimal_mark = decimal_mark[0],
                         .header_lines = integer_unless_none(given["header_lines"])},
                        nb::cast<bool>(given["skips_bad_rows"]), remarks);
}

/// `data` is a path, or a tuple of two arrays and the features' names. The result may point into `owners`.
DataSet data_set_from_python(nb::handle data, DataOptions options, std::array<nb::object, 2>& owners) {
  if (!nb::isinstance<nb::tuple>(data)) return {path_from_python(data), std::move(options)};
  owners = {data[0], data[1]};
  return {SampleArrays{tensor_over_array(owners[0]), tensor_over_array(owners[1]),
                       utf8_of_each(data[2], "a column")},
          std::move(options)};
}

SessionOptions session_options_from_python(const nb::dict& given) {
  return {.threads = nb::cast<int>(given["threads"]),
          .optimize = nb::cast<bool>(given["optimize"]),
          .memory_budget = nb::cast<std::int64_t>(given["memory_budget"]),
          .time_limit = std::chrono::duration<double>(nb::cast<double>(given["time_limit"]))};
}

nb::tuple evaluate_for_python(nb::handle model, const nb::dict& edits, nb::handle data,
                              const nb::dict& given) {
  PythonJob job(model, edits);
  std::array<nb::object, 2> owners;
  const DataSet data_set = data_set_from_python(data, data_options_from_python(given, job.remarks()), owners);
  const ScoringOptions options{.session = session_options_from_python(given),
                               .mode = data_mode_named(utf8_of(given["mode"], "mode")),
                               .threshold = real_unless_none(given["threshold"]),
                               .as_firmware = nb::cast<bool>(given["firmware"])};
  job.with_edited_model([&](const Model& edited) {
    write_evaluation(score_model(edited, data_set, options, job.remarks()), data_set, job.sink());
  });
  return job.result();
}

std::vector<NamedTensor> named_arrays_from_python(nb::handle arrays) {
  std::vector<NamedTensor> tensors;
  for (const auto [name, array] : nb::cast<nb::dict>(arrays)) {
    nb::object owner = nb::borrow(array);
    tensors.push_back({utf8_of(name, "an array's name"), tensor_over_array(owner).clone()});
  }
  return tensors;
}

/// None, a path, a dict of arrays, or what `data_set_from_python` takes.
class PythonSamples {
 public:
  PythonSamples(nb::handle data, DataOptions options) : options_(std::move(options)) {
    if (nb::isinstance<nb::dict>(data)) {
      source_ = InputArrays{named_arrays_from_python(data), "data", options_};
    } else if (nb::isinstance<nb::tuple>(data)) {
      source_ = data_set_from_python(data, options_, owners_);
    } else {
      path = path_unless_none(data);
    }
  }

  /// It needs no GIL.
  std::optional<SampleSource> open_for(const Model& model) const {
    return path ? open_samples(*path, model, options_) : source_;
  }

  std::optional<std::filesystem::path> path;

 private:
  DataOptions options_;
  std::array<nb::object, 2> owners_;
  std::optional<SampleSource> source_;
};

nb::tuple quantize_for_python(nb::handle model, const nb::dict& edits, nb::handle data,
                              const nb::dict& given) {
  PythonJob job(model, edits);
  const PythonSamples samples(data, data_options_from_python(given, job.remarks()));
  const QuantizationOptions options{
      .output = path_from_python(given["output"]),
      .html = path_unless_none(given["html"]),
      .weight_bits = nb::cast<int>(given["weights"]),
      .max_loss = nb::cast<double>(given["max_loss"]),
      .answers = {data_mode_named(utf8_of(given["mode"], "mode")), real_unless_none(given["threshold"])},
      .session = session_options_from_python(given)};
  job.with_edited_model([&](const Model& edited) {
    write_quantization(quantize_model(edited, samples.open_for(edited), options, job.remarks()), job.sink());
  });
  return job.result();
}

/// The result may point into `owner`.
SecondSide second_side_from_python(nb::handle second, const ModelEdits& edits, nb::object& owner) {
  if (nb::isinstance<nb::dict>(second)) return SavedValues{named_arrays_from_python(second), "b"};
  owner = model_source(second);
  if (is_python_path(owner)) return load_second_side(path_from_python(owner), edits);
  if (PyObject_CheckBuffer(owner.ptr()) != 0) owner = owned(PyBytes_FromObject(owner.ptr()));
  std::optional<Model> model;
  use_model_without_gil(owner, [&](const Model& loaded) { model = edited_like_first(loaded, edits); });
  return *model;
}

nb::tuple compare_for_python(nb::handle model, const nb::dict& edits, nb::handle other, nb::handle data,
                             const nb::dict& given) {
  PythonJob job(model, edits);
  const PythonSamples samples(data, data_options_from_python(given, job.remarks()));
  nb::object owner;
  const SecondSide second = second_side_from_python(other, job.edits(), owner);
  const std::optional<std::filesystem::path> html = path_unless_none(given["html"]);
  ComparisonOptions options{session_options_from_python(given), real_unless_none(given["tolerance"])};
  job.with_edited_model([&](const Model& edited) {
    const Model first = first_side_for(edited, second);
    if (html) refuse_to_replace(*html, files_of_sides(first, second, samples.path));
    options.data = samples.open_for(first);
    const ModelComparison result = compare_sides(first, second, std::move(options), job.remarks());
    if (html) save_comparison_page(result, heading_for(first, second), *html);
    write_model_comparison(result, job.sink());
  });
  return job.result();
}

nb::tuple compile_for_python(nb::handle model, const nb::dict& edits, nb::handle output,
                             const nb::dict& given) {
  PythonJob job(model, edits);
  const CompilationOptions options{.folder = path_from_python(output),
                                   .name = utf8_of(given["name"], "name"),
                                   .max_ram = integer_unless_none(given["max_ram"]),
                                   .max_flash = integer_unless_none(given["max_flash"]),
                                   .threshold = real_unless_none(given["threshold"]),
                                   .self_test = nb::cast<bool>(given["self_test"]),
                                   .arduino = nb::cast<bool>(given["arduino"]),
                                   .force = nb::cast<bool>(given["force"])};
  job.with_edited_model([&](const Model& edited) {
    write_compilation(compile_to_c(edited, options, job.remarks()), job.sink());
  });
  return job.result();
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  module.def("inspect_job", inspect_for_python, "model"_a.none(), "edits"_a, "ops"_a);
  module.def("convert_job", convert_for_python, "model"_a.none(), "edits"_a, "output"_a.none(),
             "stream"_a.none());
  module.def("evaluate_job", evaluate_for_python, "model"_a.none(), "edits"_a, "data"_a, "options"_a);
  module.def("quantize_job", quantize_for_python, "model"_a.none(), "edits"_a, "data"_a.none(), "options"_a);
  module.def("compare_job", compare_for_python, "a"_a.none(), "edits"_a, "b"_a.none(), "data"_a.none(),
             "options"_a);
  module.def("compile_job", compile_for_python, "model"_a.none(), "edits"_a, "output"_a.none(), "options"_a);
  module.attr("MOST_SAMPLES_IN_STEP") = kMostSamplesInStep;
  module.attr("LONGEST_MAXLEN") = kLongestMaxlen;
}

}  // namespace tercel
