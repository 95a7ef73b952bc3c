#include "jobs/compilation.h"

#include <algorithm>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "codegen/arduino.h"
#include "codegen/firmware_builder.h"
#include "codegen/self_test.h"
#include "codegen/writers.h"
#include "graph/model_access.h"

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
  check("--max-ram", "RAM", options.max_ram, arena_bytes(firmware), &CLayer::ram_bytes);
  check("--max-flash", "flash", options.max_flash, flash_bytes(firmware), &CLayer::flash_bytes);
  if (!faults.empty()) rethrow_in_source(source, Error(ErrorCode::InvalidArgument, join(faults, "\n")));
}

void write_firmware_costs(JsonWriter& json, std::int64_t ram, std::int64_t flash,
                          std::int64_t multiply_adds) {
  json.key("ram_bytes").integer(ram);
  json.key("flash_bytes").integer(flash);
  json.key("multiply_adds").integer(multiply_adds);
}

}  // namespace

Compilation compile_to_c(const Model& model, const CompilationOptions& options, const Remarks& remarks) {
  const std::string& name = options.name;
  if (const auto fault = fault_in_c_name(name))
    fail(ErrorCode::InvalidArgument, "cannot use the name '{}': {}", name, *fault);
  Compilation result;
  const std::vector<CFile> files = read_in_place(ModelAccess::definition(model).source.files, [&] {
    result.firmware = compile_firmware(model);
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
  write_c_files(options.folder, files);
  for (const CFile& file : files) result.files.push_back(options.folder / file.path);
  return result;
}

void write_compilation(const Compilation& result, const TextSink& sink) {
  const Firmware& firmware = result.firmware;
  JsonWriter json(sink);
  json.object([&] {
    json.key("files").list(result.files,
                           [&](const std::filesystem::path& file) { json.string(file.string()); });
    write_firmware_costs(json, arena_bytes(firmware), flash_bytes(firmware), total_multiply_adds(firmware));
    json.key("layers").objects(firmware.layers, [&](const CLayer& layer) {
      json.key("name").string(layer.name);
      json.key("type").string(layer.type);
      json.key("output_shape").list(layer.output_shape, [&](std::int64_t size) { json.integer(size); });
      write_firmware_costs(json, layer.ram_bytes, layer.flash_bytes, layer.multiply_adds);
    });
  });
}

}  // namespace tercel
