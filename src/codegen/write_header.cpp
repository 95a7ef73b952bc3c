#include "base/text.h"
#include "codegen/c_text.h"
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
  }
  return text;
}

std::string arena_members(const Firmware& firmware) {
  if (firmware.arena.types.empty())
    return "  char unused; /* This model needs no arena, so a null pointer will do. */\n";
  std::string text;
  for (const DataType type : firmware.arena.types)
    text += fmt::format("    {} {}s[{}];\n", c_type(type), type, firmware.arena.bytes / element_size(type));
  return "  union {\n" + text + "  } as;\n";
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
  return fmt::format(R"(/* {}: a neural network, compiled to C99 by Tercel.
 *
{}{} *
 *   RAM       {} bytes, besides the stack, the inputs and the outputs
 *   flash     {} bytes of weights, besides the code
 *   work      {} multiply-adds
 *
 * Arrays are row-major. An output must not overlap an input or another output.
 */
)",
                     names.name, port_remarks(firmware.inputs, names.inputs),
                     port_remarks(firmware.outputs, names.outputs), firmware.arena.bytes,
                     flash_bytes(firmware), total_multiply_adds(firmware));
}

std::string c_header(const Firmware& firmware, const CInterface& names) {
  return fmt::format(R"({remark}#ifndef TERCEL_MODEL_{name}_H
#define TERCEL_MODEL_{name}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* In elements. */
{sizes}
/* The memory that a run works in. It need not be cleared, and holds nothing between runs. */
#define {arena_bytes} {bytes}
typedef struct {arena} {{
{members}}} {arena};

/* Runs the model in one static arena, so calls must not overlap. */
{run}

/* Runs the model in the caller's arena. Calls with different arenas may overlap. */
{run_in}
{classifier}
#ifdef __cplusplus
}}
#endif

#endif
)",
                     fmt::arg("remark", opening_remark(firmware, names)), fmt::arg("name", names.name),
                     fmt::arg("sizes", size_macros(firmware.inputs, names.inputs) +
                                           size_macros(firmware.outputs, names.outputs)),
                     fmt::arg("arena_bytes", names.arena_bytes), fmt::arg("bytes", firmware.arena.bytes),
                     fmt::arg("arena", names.arena), fmt::arg("members", arena_members(firmware)),
                     fmt::arg("run", names.declare_run(";")), fmt::arg("run_in", names.declare_run_in(";")),
                     fmt::arg("classifier", classifier_declarations(firmware, names)));
}

}  // namespace tercel
