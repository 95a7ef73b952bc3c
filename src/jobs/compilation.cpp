#include "jobs/compilation.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "codegen/arduino.h"
#include "codegen/c_types.h"
#include "codegen/firmware_builder.h"
#include "codegen/self_test.h"
#include "codegen/writers.h"
#include "eval/output_meaning.h"
#include "eval/quantized_ends.h"
#include "graph/model_access.h"
#include "jobs/single_sample.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

void check_firmware_budgets(const Firmware& firmware, const CompilationOptions& options,
                            const Source& source) {
  const FirmwareCosts costs(firmware);
  std::vector<std::string> faults;
  const auto check = [&](std::string_view flag, std::string_view memory, std::optional<std::int64_t> most,
                         std::int64_t needed, const std::string& parts, std::int64_t CLayer::* share) {
    if (!most || needed <= *most) return;
    faults.push_back(fmt::format("the model needs {} bytes of {}, but {} allows {}; that is {}",
                                 fmt::group_digits(needed), memory, flag, fmt::group_digits(*most), parts));
    const auto worst = std::ranges::max_element(firmware.layers, {}, share);
    if (worst == firmware.layers.end()) return;
    faults.back() += fmt::format("; layer '{}' ({}) takes the most, {} bytes", worst->name, worst->type,
                                 fmt::group_digits((*worst).*share));
  };
  check("--max-ram", "RAM", options.max_ram, costs.ram(), ram_parts(costs), &CLayer::ram_bytes);
  check("--max-flash", "flash", options.max_flash, costs.flash(), flash_parts(costs), &CLayer::flash_bytes);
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
  const CPort& output = firmware.outputs[*output_with_scores(firmware)];
  if (!given && meaning_of(analysis, output.name).kind != OutputMeaning::Kind::Probability) {
    fail(ErrorCode::InvalidArgument,
         "output '{}' is one score for two labels, but no sigmoid or softmax makes it a probability; {}",
         output.name, kThresholdAdvice);
  }
  firmware.threshold =
      rounded_threshold(given.value_or(kEvenOdds), output.scale > 0 ? DataType::Float32 : output.type);
}

/// Each try gives up more speed. The last is returned even if it does not fit.
Firmware firmware_within(const PortableGraph& graph, const Source& source,
                         const CompilationOptions& options) {
  FirmwareOptions how{.has_probes = options.self_test};
  for (int tries = 0;; ++tries) {
    Firmware firmware = compile_firmware(graph, source, how);
    const std::int64_t excess = options.max_ram ? FirmwareCosts(firmware).ram() - *options.max_ram : 0;
    const auto can_roll = [](const CLayer& layer) { return layer.rows.has_value(); };
    if (excess <= 0 || tries == 4 || std::ranges::none_of(firmware.layers, can_roll)) return firmware;
    // The planner goes by an estimate, so it is next asked for the least that it can do.
    how.arena_bytes = tries % 2 == 0 ? std::max<std::int64_t>(firmware.arena.bytes - excess, 0) : 0;
    how.has_small_tiles = tries >= 2;
  }
}

void note_quantized_ports(std::vector<CPort>& ports, const ModelDef& model, const Analysis& analysis) {
  for (CPort& port : ports) {
    const std::optional<EndQuantization> how = quantization_of_end(model, analysis, port.name);
    if (!how || !is_integer(port.type) || bit_width(port.type) > 16 || !std::isnormal(how->scale)) continue;
    port.scale = how->scale;
    port.zero_point = how->zero_point;
  }
}

std::vector<CFile> files_for(const Model& model, const CompilationOptions& options, const Remarks& remarks,
                             Firmware& firmware) {
  const ModelDef& definition = ModelAccess::definition(model);
  const Analysis analysis = analyze(definition);
  const SingleSampleModel single = for_single_samples(model, analysis);
  const PortableGraph graph = portable_graph(ModelAccess::definition(single.model));
  // What cannot be compiled at all is the first thing to know.
  firmware = firmware_within(graph, definition.source, options);
  note_quantized_ports(firmware.inputs, definition, analysis);
  note_quantized_ports(firmware.outputs, definition, analysis);
  attach_labels(firmware, model.labels());
  try {
    if (!single.doubt.empty()) throw Error(ErrorCode::Unsupported, single.doubt);
    choose_threshold(firmware, options.threshold, analysis);
  } catch (const Error& error) {
    rethrow_in_source(definition.source, error);
  }
  remarks.warn_of_each(firmware.warnings);
  check_firmware_budgets(firmware, options, definition.source);
  const CInterface names(firmware, options.name);
  std::vector<CFile> files{{names.name + ".h", c_header(firmware, names)},
                           {names.name + ".c", c_source(firmware, names)}};
  if (options.self_test)
    files.push_back({names.name + "_test.c",
                     c_self_test(make_self_test_case(single.model, graph, firmware), firmware, names)});
  return options.arduino ? arduino_library(std::move(files), firmware, names, options.self_test) : files;
}

void write_firmware_costs(JsonWriter& json, std::int64_t ram, std::int64_t flash,
                          std::int64_t multiply_adds) {
  json.key("ram_bytes").integer(ram);
  json.key("flash_bytes").integer(flash);
  json.key("multiply_adds").integer(multiply_adds);
}

}  // namespace

std::optional<FirmwareCosts> firmware_costs_of(const Model& given) {
  try {
    const Model model = with_c_types(given);
    const ModelDef& definition = ModelAccess::definition(model);
    const SingleSampleModel single = for_single_samples(model, analyze(definition));
    if (!single.doubt.empty()) return std::nullopt;
    Firmware firmware =
        compile_firmware(portable_graph(ModelAccess::definition(single.model)), definition.source, {});
    attach_labels(firmware, model.labels());
    return FirmwareCosts(firmware);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported && error.code() != ErrorCode::InvalidArgument) throw;
    return std::nullopt;
  }
}

std::string ram_parts(const FirmwareCosts& costs) {
  return fmt::format("{} of arena, {} of inputs and outputs, and at most {} of stack",
                     fmt::group_digits(costs.arena), fmt::group_digits(costs.ports),
                     fmt::group_digits(costs.stack));
}

std::string flash_parts(const FirmwareCosts& costs) {
  return fmt::format("{} of constants, and about {} of code", fmt::group_digits(costs.constants),
                     fmt::group_digits(costs.code));
}

Compilation compile_to_c(const Model& given, const CompilationOptions& options, const Remarks& remarks) {
  const Model model = with_c_types(given);
  const std::string& name = options.name;
  if (const auto fault = fault_in_c_name(name))
    fail(ErrorCode::InvalidArgument, "cannot use the name '{}': {}", name, *fault);
  Compilation result;
  const std::vector<CFile> files = read_in_place(ModelAccess::definition(model).source.files, [&] {
    return files_for(model, options, remarks, result.firmware);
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
    const FirmwareCosts costs(firmware);
    write_firmware_costs(json, costs.ram(), costs.flash(), costs.multiply_adds);
    json.key("arena_bytes").integer(costs.arena);
    json.key("port_bytes").integer(costs.ports);
    json.key("stack_bytes").integer(costs.stack);
    json.key("constant_bytes").integer(costs.constants);
    json.key("code_bytes").integer(costs.code);
    json.key("layers").objects(firmware.layers, [&](const CLayer& layer) {
      json.key("name").string(layer.name);
      json.key("type").string(layer.type);
      json.key("output_shape").list(layer.output_shape, [&](std::int64_t size) { json.integer(size); });
      write_firmware_costs(json, layer.ram_bytes, layer.flash_bytes, layer.multiply_adds);
    });
  });
}

}  // namespace tercel
