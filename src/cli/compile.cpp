#include <optional>

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/data_flags.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "cli/common/table.h"
#include "codegen/interface.h"
#include "jobs/compilation.h"

namespace tercel {
namespace {

Option most_bytes_option(std::string flag, std::string_view memory, std::optional<std::int64_t>& target) {
  return {std::move(flag), "SIZE", fmt::format("Fail if the model needs more {}: 4096, 64k, 1M", memory),
          [&target](const std::string& text) { target = parse_byte_count(text); }};
}

void print_layer_costs(const Firmware& firmware) {
  Table table({number_column("#"),
               {"Layer"},
               {"Type"},
               {"Output"},
               number_column("RAM"),
               number_column("Flash"),
               number_column("Multiply-adds")});
  std::int64_t number = 0;
  for (const CLayer& layer : firmware.layers) {
    table.add_row({std::to_string(++number), layer.name, layer.type, list_text(layer.output_shape),
                   grouped_number(layer.ram_bytes), grouped_number(layer.flash_bytes),
                   grouped_number(layer.multiply_adds)});
  }
  const FirmwareCosts costs(firmware);
  table.add_row({"", "Whole model", "", "", grouped_number(costs.ram()), grouped_number(costs.flash()),
                 grouped_number(costs.multiply_adds)});
  table.print();
  print_line();
  print_wrapped(fmt::format("RAM, in bytes: {}.", ram_parts(costs)), 0);
  print_wrapped(fmt::format("Flash, in bytes: {}.", flash_parts(costs)), 0);
}

class CompileCommand final : public Command {
 public:
  Usage usage() override {
    const auto set_folder = [this](const std::string& text) {
      if (text.empty()) throw UsageError("expected a folder, such as '.'");
      options_.folder = text;
    };
    const auto set_name = [this](const std::string& text) {
      if (const auto fault = fault_in_c_name(text))
        throw UsageError(fmt::format("cannot use '{}': {}", text, *fault));
      options_.name = text;
    };
    return {
        "compile",
        "Turn a model into plain C for a microcontroller",
        model_.around(
            {{"-o,--output", "DIR", "The folder for NAME.h and NAME.c", set_folder, Option::Count::Required},
             {"--name", "NAME", "The start of each C name (default: model)", set_name},
             most_bytes_option("--max-ram", "RAM", options_.max_ram),
             most_bytes_option("--max-flash", "flash", options_.max_flash),
             threshold_option(options_.threshold),
             flag_option("--self-test", "Also write NAME_test.c, a check for the board", options_.self_test),
             flag_option("--arduino", "Write an Arduino library and example to DIR/NAME", options_.arduino),
             flag_option("--force", "Also replace edited or foreign files", options_.force),
             json_option(json_)}),
        {"tercel compile model.onnx -o firmware --name net",
         "tercel compile model.keras -o firmware --labels idle,wave --max-ram 64k"}};
  }

  void execute() override {
    const Compilation result = compile_to_c(model_.load(), options_, console_remarks());
    if (json_) return write_compilation(result, print);
    print_layer_costs(result.firmware);
    for (const std::filesystem::path& file : result.files) print_line("Wrote " + printable(file.string()));
  }

 private:
  ModelOptions model_;
  CompilationOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace tercel
