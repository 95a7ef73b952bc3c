#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/format.h"
#include "cli/common/model_options.h"
#include "cli/common/table.h"
#include "codegen/arduino.h"
#include "codegen/firmware_builder.h"
#include "codegen/self_test.h"
#include "codegen/writers.h"

namespace tercel {
namespace {

/// "4096", "64k", "1.5MiB"
std::int64_t parse_byte_count(const std::string& text) {
  constexpr double kKibi = 1024;
  constexpr double kMost = 1e15;
  double number = -1;
  const char* end = text.data() + text.size();
  std::string_view unit(std::from_chars(text.data(), end, number, std::chars_format::fixed).ptr, end);
  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kKmM").find(unit.front());
  if (prefix != std::string_view::npos) {
    number *= prefix < 2 ? kKibi : kKibi * kKibi;
    unit.remove_prefix(unit.substr(1) == "iB" ? 2 : 1);
  }
  if (number >= 0 && number <= kMost && (unit.empty() || unit == "B" || unit == "b")) {
    return static_cast<std::int64_t>(number);
  }
  throw UsageError(fmt::format("expected a size such as 4096, 64k or 1.5M, but got '{}'", text));
}

/// The most that a model may take of one kind of memory.
struct MemoryBudget {
  std::string flag;
  std::string memory;
  std::int64_t CLayer::* share;
  std::optional<std::int64_t> bytes;

  Option option() {
    return {flag, "SIZE", fmt::format("Fail if the model needs more {}: 4096, 64k, 1M", memory),
            [this](const std::string& text) { bytes = parse_byte_count(text); }};
  }

  void check(const Firmware& firmware, std::int64_t needed, std::vector<std::string>& faults) const {
    if (!bytes || needed <= *bytes) return;
    const auto worst =
        std::max_element(firmware.layers.begin(), firmware.layers.end(),
                         [&](const CLayer& a, const CLayer& b) { return a.*share < b.*share; });
    faults.push_back(fmt::format(
        "the model needs {} bytes of {}, but {} allows {}; layer '{}' ({}) takes the most, {} bytes",
        grouped_number(needed), memory, flag, grouped_number(*bytes), worst->name, worst->type,
        grouped_number((*worst).*share)));
  }
};

void print_layer_costs(const Firmware& firmware) {
  Table table({number_column("#"),
               {"Layer"},
               {"Type"},
               {"Output"},
               number_column("RAM"),
               number_column("Flash"),
               number_column("Multiply-adds")});
  std::int64_t number = 0;
  std::int64_t multiply_adds = 0;
  for (const CLayer& layer : firmware.layers) {
    table.add_row({std::to_string(++number), layer.name, layer.type, list_text(layer.output_shape),
                   grouped_number(layer.ram_bytes), grouped_number(layer.flash_bytes),
                   grouped_number(layer.multiply_adds)});
    multiply_adds += layer.multiply_adds;
  }
  table.add_row({"", "Whole model", "", "", grouped_number(arena_bytes(firmware)),
                 grouped_number(flash_bytes(firmware)), grouped_number(multiply_adds)});
  table.print();
  print_line();
  print_wrapped("RAM is the arena, in bytes: it leaves out the stack, and your input and output arrays.", 0);
  print_wrapped("Flash is the weights, in bytes: it leaves out the code, its settings and the labels.", 0);
}

class CompileCommand final : public Command {
 public:
  Usage usage() override {
    const auto set_folder = [this](const std::string& text) {
      if (text.empty()) throw UsageError("expected a folder, such as '.'");
      folder_ = text;
    };
    const auto set_name = [this](const std::string& text) {
      if (const auto fault = fault_in_c_name(text))
        throw UsageError(fmt::format("cannot use '{}': {}", text, *fault));
      name_ = text;
    };
    return {
        "compile",
        "Turn a model into plain C for a microcontroller",
        model_.around(
            {{"-o,--output", "DIR", "The folder for NAME.h and NAME.c", set_folder, Option::Count::Required},
             {"--name", "NAME", "The start of each C name (default: model)", set_name},
             ram_.option(),
             flash_.option(),
             flag_option("--self-test", "Also write NAME_test.c, which checks the model on the board",
                         self_test_),
             flag_option("--arduino", "Write an Arduino library, DIR/NAME, with an example", arduino_)}),
        {"tercel compile model.onnx -o firmware --name net",
         "tercel compile model.keras -o firmware --labels idle,wave --max-ram 64k"}};
  }

  void execute() override {
    const Model model = model_.load();
    const Firmware firmware = compile_firmware(model);
    for (const std::string& warning : firmware.warnings) report_warning(warning);
    check_budgets(firmware);
    const CInterface names(firmware, name_);
    std::vector<CFile> files{{name_ + ".h", c_header(firmware, names)},
                             {name_ + ".c", c_source(firmware, names)}};
    if (self_test_) files.push_back({name_ + "_test.c", c_self_test(model, firmware, names)});
    if (arduino_) files = arduino_library(std::move(files), firmware, names, self_test_);
    write_c_files(folder_, files);
    print_layer_costs(firmware);
    for (const CFile& file : files) print_line("Wrote " + printable((folder_ / file.path).string()));
  }

 private:
  void check_budgets(const Firmware& firmware) const {
    std::vector<std::string> faults;
    ram_.check(firmware, arena_bytes(firmware), faults);
    flash_.check(firmware, flash_bytes(firmware), faults);
    if (!faults.empty()) fail(ErrorCode::InvalidArgument, "{}: {}", model_.path(), join(faults, "\n"));
  }

  ModelOptions model_;
  std::filesystem::path folder_;
  std::string name_ = "model";
  bool self_test_ = false;
  bool arduino_ = false;
  MemoryBudget ram_{"--max-ram", "RAM", &CLayer::ram_bytes};
  MemoryBudget flash_{"--max-flash", "flash", &CLayer::flash_bytes};
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace tercel
