#include "jobs/compilation.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "codegen/arduino.h"
#include "codegen/c_types.h"
#include "codegen/firmware_builder.h"
#include "codegen/self_test.h"
#include "codegen/writers.h"
#include "eval/output_meaning.h"
#include "graph/model_access.h"
#include "graph/state.h"
#include "jobs/single_sample.h"

namespace tercel {
namespace {

void check_firmware_budgets(const Firmware& firmware, const CompilationOptions& options,
                            const Source& source) {
  std::vector<std::string> faults;
  const auto check = [&](std::string_view flag, std::string_view memory, std::optional<std::int64_t> most,
                         std::int64_t needed, std::int64_t CLayer::* share) {
    if (!most || needed <= *most) return;
    const CLayer& worst =
        *std::max_element(firmware.layers.begin(), firmware.layers.end(),
                          [&](const CLayer& a, const CLayer& b) { return a.*share < b.*share; });
    faults.push_back(fmt::format(
        "the model needs {} bytes of {}, but {} allows {}; layer '{}' ({}) takes the most, {} bytes",
        fmt::group_digits(needed), memory, flag, fmt::group_digits(*most), worst.name, worst.type,
        fmt::group_digits(worst.*share)));
  };
  check("--max-ram", "RAM", options.max_ram, firmware.arena.bytes, &CLayer::ram_bytes);
  check("--max-flash", "flash", options.max_flash, flash_bytes(firmware), &CLayer::flash_bytes);
  if (!faults.empty()) rethrow_in_source(source, Error(ErrorCode::InvalidArgument, join(faults, "\n")));
}

void choose_threshold(Firmware& firmware, std::optional<double> given, const Analysis& analysis) {
  firmware.threshold = given;
  if (!has_one_score(firmware)) {
    if (!given) return;
    fail(ErrorCode::InvalidArgument,
         "--threshold is for one score that tells two classes apart, but the model has {}",
         firmware.labels.empty() ? "no float output of one element" : "a score for each label");
  }
  const size_t scores = *output_with_scores(firmware);
  const CPort& output = firmware.outputs[scores];
  if (!given &&
      meaning_of(analysis, analysis.graph.outputs[scores].name).kind != OutputMeaning::Kind::Probability) {
    fail(ErrorCode::InvalidArgument,
         "output '{}' is one score for two labels, but no sigmoid or softmax makes it a probability; {}",
         output.name, kThresholdAdvice);
  }
  firmware.threshold = rounded_threshold(given.value_or(kEvenOdds), output.type);
}

Firmware firmware_for(const Model& model, const CompilationOptions& options) {
  const ModelDef& definition = ModelAccess::definition(model);
  if (const std::vector<StatePair> state = declared_state(definition); !state.empty()) {
    throw Error(ErrorCode::Unsupported,
                located_message(definition.source, {},
                                fmt::format("C keeps no state between runs, and the model has some: '{}'",
                                            state.front().input)));
  }
  const Analysis analysis = analyze(definition);
  const SingleSampleModel single = for_single_samples(model, analysis);
  // What cannot be compiled at all is the first thing to know.
  Firmware firmware = compile_firmware(single.model);
  try {
    if (!single.doubt.empty()) throw Error(ErrorCode::Unsupported, single.doubt);
    choose_threshold(firmware, options.threshold, analysis);
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  return firmware;
}

void write_firmware_costs(JsonWriter& json, std::int64_t ram, std::int64_t flash,
                          std::int64_t multiply_adds) {
  json.key("ram_bytes").integer(ram);
  json.key("flash_bytes").integer(flash);
  json.key("multiply_adds").integer(multiply_adds);
}

}  // namespace

Compilation compile_to_c(const Model& given, const CompilationOptions& options, const Remarks& remarks) {
  const Model model = with_c_types(given);
  const std::string& name = options.name;
  if (const auto fault = fault_in_c_name(name))
    fail(ErrorCode::InvalidArgument, "cannot use the name '{}': {}", name, *fault);
  Compilation result;
  const std::vector<CFile> files = read_in_place(ModelAccess::definition(model).source.files, [&] {
    result.firmware = firmware_for(model, options);
    const Firmware& firmware = result.firmware;
    remarks.warn_of_each(firmware.warnings);
    check_firmware_budgets(firmware, options, ModelAccess::definition(model).source);
    const CInterface names(firmware, name);
    std::vector<CFile> made{{name + ".h", c_header(firmware, names)},
                            {name + ".c", c_source(firmware, names)}};
    if (options.self_test) made.push_back({name + "_test.c", c_self_test(model, firmware, names)});
    if (options.arduino) made = arduino_library(std::move(made), firmware, names, options.self_test);
    return made;
  });
  write_c_files(options.folder, files, options.force);
  for (const CFile& file : files) result.files.push_back(options.folder / file.path);
  return result;
}

void write_compilation(const Compilation& result, const TextSink& sink) {
  const Firmware& firmware = result.firmware;
  JsonWriter json(sink);
  json.object([&] {
    json.key("files").list(result.files,
                           [&](const std::filesystem::path& file) { json.string(file.string()); });
    write_firmware_costs(json, firmware.arena.bytes, flash_bytes(firmware), total_multiply_adds(firmware));
    json.key("layers").objects(firmware.layers, [&](const CLayer& layer) {
      json.key("name").string(layer.name);
      json.key("type").string(layer.type);
      json.key("output_shape").list(layer.output_shape, [&](std::int64_t size) { json.integer(size); });
      write_firmware_costs(json, layer.ram_bytes, layer.flash_bytes, layer.multiply_adds);
    });
  });
}

}  // namespace tercel
