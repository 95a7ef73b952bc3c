#include "base/arithmetic.h"
#include "base/text.h"
#include "codegen/c_text.h"
#include "codegen/costs.h"
#include "codegen/writers.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

std::string port_remarks(std::span<const CPort> ports, std::span<const CParameter> parameters) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    text += fmt::format(" *   {:<9} {}{}  {}\n", parameters[i].name, ports[i].type, list_text(ports[i].shape),
                        c_remark(ports[i].name));
  }
  return text;
}

std::string size_macros(std::span<const CPort> ports, std::span<const CParameter> parameters) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    text += fmt::format("#define {} {}\n", parameters[i].size, element_count(ports[i].shape));
    if (ports[i].scale <= 0) continue;
    const std::string_view stem =
        std::string_view(parameters[i].size).substr(0, parameters[i].size.rfind('_'));
    text += fmt::format(
        "/* A real number is (stored - zero point) * scale. */\n#define {0}_SCALE {1}\n#define "
        "{0}_ZERO_POINT ({2})\n",
        stem, c_float(ports[i].scale), ports[i].zero_point);
  }
  return text;
}

std::string arena_members(const Firmware& firmware) {
  if (whole_arena_bytes(firmware) == 0)
    return "  char unused; /* This model needs no arena, so a null pointer will do. */\n";
  const int64_t unit = firmware.state.empty() ? 1 : kStateAlignment;
  std::string text;
  for (const DataType type : firmware.arena.types)
    text += fmt::format("    {} {}s[{}];\n", c_type(type), type,
                        round_up(firmware.arena.bytes, unit) / element_size(type));
  if (!text.empty()) text = "  union {\n" + text + "  } as;\n";
  for (size_t i = 0; i < firmware.state.size(); ++i) {
    const auto& [name, type, count] = firmware.state[i];
    text += fmt::format("  {} state_{}[{}]; /* {} */\n", c_type(type), i,
                        round_up(bytes_for(type, count), unit) / element_size(type), c_remark(name));
  }
  return firmware.state.empty() ? text : text + fmt::format("  uint8_t has_started[{}];\n", unit);
}

std::string optional_declarations(const Firmware& firmware, const CInterface& names) {
  std::string text;
  if (!firmware.state.empty()) {
    text += fmt::format(R"(
/* Each run is a step, which keeps the model's state for the next. These make the next one start afresh. */
void {}(void);
void {}({}* arena);
)",
                        names.reset, names.reset_in, names.arena);
  }
  if (firmware.probes) {
    text += fmt::format(R"(
/* For the self-test: like {}, but each layer shows `count` elements of its result at a time. */
typedef void (*{}_probe)(int layer, const void* values, int32_t first, int32_t count);
{}
)",
                        names.run, names.name, names.declare_trace(";"));
  }
  return text;
}

std::string classifier_declarations(const Firmware& firmware, const CInterface& names) {
  if (!names.scores) return "";
  size_t stack_bytes = 0;
  for (const CPort& port : firmware.outputs)
    stack_bytes += element_count(port.shape) * element_size(port.type);
  const bool has_labels = !firmware.labels.empty();
  const int64_t classes = firmware.threshold ? 2 : element_count(firmware.outputs[*names.scores].shape);
  const std::string labels = has_labels ? fmt::format(
                                              "/* The name of each class, and a last entry for NaN. */\n"
                                              "extern const char* const {}[{} + 1];\n",
                                              names.labels, names.classes)
                                        : "";
  return fmt::format(R"(
#define {0} {1}
{2}
/* Calls {3}, with {4} bytes of outputs on the stack, and returns the number of the best class.
 * If a score is NaN, it returns {0}. */
{5}
)",
                     names.classes, classes, labels, names.run, stack_bytes, names.declare_classify(";"));
}

}  // namespace

std::string opening_remark(const Firmware& firmware, const CInterface& names) {
  const FirmwareCosts costs(firmware);
  return fmt::format(R"(/* {}: a neural network, compiled to C99 by Tercel.
 *
{}{} *
 *   RAM       {} bytes: {} of arena, {} of inputs and outputs, and at most {} of stack
 *   flash     about {} bytes: {} of constants, and the code
 *   work      {} multiply-adds
 *
 * Arrays are row-major. An output must not overlap an input or another output.
 */
)",
                     names.name, port_remarks(firmware.inputs, names.inputs),
                     port_remarks(firmware.outputs, names.outputs), costs.ram(), costs.arena, costs.ports,
                     costs.stack, costs.flash(), costs.constants, costs.multiply_adds);
}

std::string c_header(const Firmware& firmware, const CInterface& names) {
  return fmt::format(
      R"({remark}#ifndef TERCEL_MODEL_{name}_H
#define TERCEL_MODEL_{name}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* In elements. */
{sizes}
/* The memory that a run works in. {arena_remark} */
#define {arena_bytes} {bytes}
typedef struct {arena} {{
{members}}} {arena};

/* Runs the model in one static arena, so calls must not overlap. */
{run}

/* Runs the model in the caller's arena. Calls with different arenas may overlap. */
{run_in}
{optional}{classifier}
#ifdef __cplusplus
}}
#endif

#endif
)",
      fmt::arg("remark", opening_remark(firmware, names)), fmt::arg("name", names.name),
      fmt::arg("sizes",
               size_macros(firmware.inputs, names.inputs) + size_macros(firmware.outputs, names.outputs)),
      fmt::arg("arena_bytes", names.arena_bytes), fmt::arg("bytes", whole_arena_bytes(firmware)),
      fmt::arg("arena_remark", firmware.state.empty()
                                   ? "It need not be cleared, and holds nothing between runs."
                                   : "It holds the state, so clear or reset it before the first."),
      fmt::arg("optional", optional_declarations(firmware, names)), fmt::arg("arena", names.arena),
      fmt::arg("members", arena_members(firmware)), fmt::arg("run", names.declare_run(";")),
      fmt::arg("run_in", names.declare_run_in(";")),
      fmt::arg("classifier", classifier_declarations(firmware, names)));
}

}  // namespace tercel
