#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "codegen/c_text.h"
#include "codegen/costs.h"
#include "codegen/kernel_text.h"
#include "codegen/writers.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

/// Writes the layers' calls, and defines each constant and structure when a call first names it.
class LayerWriter {
 public:
  LayerWriter(const Firmware& firmware, const CInterface& names)
      : firmware_(firmware), names_(names), constant_names_(firmware.constants.size()) {
    if (!firmware.state.empty()) {
      calls_ += "  if (!arena->has_started[0]) {\n    arena->has_started[0] = 1;\n";
      add_calls(firmware.start, "    ");
      calls_ += "  }\n";
    }
    for (size_t i = 0; i < firmware.layers.size(); ++i) add_layer(i);
  }

  const std::vector<std::string>& kernels() const { return kernels_; }
  const std::string& definitions() const { return definitions_; }

  std::string body() const {
    std::string unused = whole_arena_bytes(firmware_) == 0 ? "  (void)arena;\n" : "";
    if (firmware_.probes && firmware_.probes->empty()) unused += "  (void)probe;\n";
    for (const auto* parameters : {&names_.inputs, &names_.outputs}) {
      for (const CParameter& each : *parameters) {
        if (!arrays_in_use_.contains(each.name)) unused += fmt::format("  (void){};\n", each.name);
      }
    }
    return (stage_bytes_ > 0 ? fmt::format("  TERCEL_STAGE({});\n", stage_bytes_) : "") + unused + calls_;
  }

 private:
  void add_layer(size_t i) {
    const CLayer& layer = firmware_.layers[i];
    const std::optional<CRolling>& rolling = layer.rolling;
    ++layer_number_;
    roles_.clear();
    if (layer.needs_barrier) {
      calls_ += "  tercel_barrier(arena);\n";
      kernels_.emplace_back("barrier");
    }
    if (rolling && rolling->first_layer == i)
      calls_ += fmt::format("  for (int32_t tick = 0; tick < {}; ++tick) {{\n", rolling->ticks);
    const std::string_view indent = rolling ? "    " : "  ";
    calls_ += fmt::format("{}/* {}. {} {} -> {} */\n", indent, layer_number_, layer.type,
                          c_remark(layer.name), list_text(layer.output_shape));
    add_calls(layer, indent);
    const auto* next = i + 1 < firmware_.layers.size() && firmware_.layers[i + 1].rolling
                           ? &*firmware_.layers[i + 1].rolling
                           : nullptr;
    if (rolling && (!next || next->first_layer != rolling->first_layer)) calls_ += "  }\n";
  }

  void add_calls(const CLayer& layer, std::string_view indent) {
    for (const CCall& call : layer.calls) {
      std::vector<std::string> arguments;
      int64_t offset = 0;
      for (const CArgument& argument : call.arguments) arguments.push_back(staged(argument, offset));
      stage_bytes_ = std::max(stage_bytes_, offset);
      const std::string head = fmt::format("{}tercel_{}(", indent, call.kernel);
      calls_ += c_list(head, arguments, ");\n", head.size());
      std::ranges::copy(kernels_of(call), std::back_inserter(kernels_));
    }
  }

  /// `offset` is where the stage is still free.
  std::string staged(const CArgument& argument, int64_t& offset) {
    std::string text = std::visit([&](const auto& value) { return text_of(value); }, argument);
    const int64_t bytes = staged_bytes(argument, firmware_);
    if (bytes == 0) return text;
    const auto* pointer = std::get_if<CPointer>(&argument);
    return fmt::format("TERCEL_STAGED({}, {}, {}, {})",
                       pointer ? c_type(pointer->type) : std::get<CStruct>(argument).type, text,
                       pointer ? firmware_.constants[pointer->index].values.size() - pointer->offset : 1,
                       std::exchange(offset, offset + bytes));
  }

  std::string new_name(std::string role) {
    std::replace(role.begin(), role.end(), ' ', '_');
    const int repeat = ++roles_[role];
    return fmt::format("{}_layer{}_{}{}", names_.name, layer_number_, role,
                       repeat > 1 ? fmt::format("_{}", repeat) : "");
  }

  static std::string text_of(int64_t value) { return c_integer(value); }
  static std::string text_of(float value) { return c_float(value); }
  static std::string text_of(const CName& name) { return name.text; }

  std::string text_of(const CPointer& pointer) {
    if (pointer.memory == CPointer::Memory::Null) return "NULL";
    const std::string& array = *arrays_in_use_.insert(array_of(pointer)).first;
    // Unsigned bytes may be made in place of an output of signed ones.
    const bool is_cast = pointer.memory == CPointer::Memory::Output &&
                         c_type(pointer.type) != names_.outputs[pointer.index].type;
    const std::string start = is_cast ? fmt::format("({}*){}", c_type(pointer.type), array) : array;
    return pointer.offset == 0 ? start : fmt::format("{} + {}", start, pointer.offset);
  }

  std::string text_of(const CStruct& structure) {
    std::vector<std::string> fields;
    for (const auto& [name, field] : structure.fields) {
      const std::string text = std::visit([&](const auto& value) { return text_of(value); }, field);
      fields.push_back(fmt::format("/* {} */ {}", name, text));
    }
    const std::string values = c_list("    ", fields, "};\n", 4);
    std::string& name = structure_names_[structure.type + values];
    if (name.empty()) {
      name = new_name("settings");
      definitions_ += fmt::format("\nstatic const {} {} TERCEL_FLASH = {{\n{}", structure.type, name, values);
    }
    return "&" + name;
  }

  std::string array_of(const CPointer& pointer) {
    switch (pointer.memory) {
      case CPointer::Memory::Input: return names_.inputs[pointer.index].name;
      case CPointer::Memory::Output: return names_.outputs[pointer.index].name;
      case CPointer::Memory::Constant: return constant_name(pointer.index);
      case CPointer::Memory::State: return fmt::format("arena->state_{}", pointer.index);
      default: return fmt::format("arena->as.{}s", pointer.type);
    }
  }

  const std::string& constant_name(int64_t index) {
    std::string& name = constant_names_[index];
    if (!name.empty()) return name;
    const auto& [role, values] = firmware_.constants[index];
    name = new_name(role);
    definitions_ +=
        fmt::format("\nstatic const {} {}[{}] TERCEL_ALIGNED TERCEL_FLASH = {};\n", c_type(values.type()),
                    name, std::max<int64_t>(values.size(), 1), c_array(values));
    return name;
  }

  const Firmware& firmware_;
  const CInterface& names_;
  std::vector<std::string> constant_names_;
  /// By their type and contents.
  std::map<std::string, std::string> structure_names_;
  std::set<std::string> arrays_in_use_;
  int64_t layer_number_ = 0;
  /// How often this layer has named each.
  std::map<std::string, int> roles_;
  int64_t stage_bytes_ = 0;
  std::vector<std::string> kernels_{"flash"};
  std::string definitions_;
  std::string calls_;
};

/// A statement that passes `arguments`, the inputs and the outputs to `function`.
std::string forwarding_call(const std::string& function, std::vector<std::string> arguments,
                            const CInterface& names) {
  for (const CParameter& input : names.inputs) arguments.push_back(input.name);
  for (const CParameter& output : names.outputs) arguments.push_back(output.name);
  return c_list("  " + function + "(", arguments, ");\n", function.size() + 3);
}

std::string entry_definitions(const Firmware& firmware, const CInterface& names) {
  const bool has_arena = whole_arena_bytes(firmware) > 0;
  const std::string own = has_arena ? fmt::format("&{}_own_arena", names.name) : "NULL";
  std::string text = has_arena ? fmt::format("static {} {};\n\n", names.arena, own.substr(1)) : "";
  if (firmware.probes) {
    const std::string layers = names.name + "_layers";
    text += names.declare_trace(" {\n") + forwarding_call(layers, {own, "probe"}, names) + "}\n\n" +
            names.declare_run_in(" {\n") + forwarding_call(layers, {"arena", "NULL"}, names) + "}\n\n";
  }
  text += names.declare_run(" {\n") + forwarding_call(names.run_in, {own}, names) + "}\n";
  if (firmware.state.empty()) return text;
  return text +
         fmt::format(
             "\nvoid {0}({1}* arena) {{ arena->has_started[0] = 0; }}\n\nvoid {2}(void) {{ {0}({3}); }}\n",
             names.reset_in, names.arena, names.reset, own);
}

/// An AVR's ordinary pointers reach only the first 64 KB of its flash, some of which its vectors take.
std::string avr_guard(const Firmware& firmware) {
  constexpr int64_t kNearFlash = 63 * 1024;
  return FirmwareCosts(firmware).constants <= kNearFlash
             ? ""
             : "\n#ifdef __AVR__\n#error \"This model has over 63 KB of constants, which is more than an AVR "
               "can read.\"\n#endif\n";
}

/// The least stored number that stands for `threshold` or more.
int64_t stored_threshold(const CPort& port, double threshold) {
  const double steps = std::clamp(threshold / port.scale, -1e5, 1e5);
  auto least = static_cast<int64_t>(std::floor(steps));
  while (static_cast<double>(least) < steps + 1 && static_cast<float>(least) * port.scale < threshold)
    ++least;
  return least + port.zero_point;
}

std::string choice_of_class(const Firmware& firmware, const CInterface& names, size_t scores) {
  const CParameter& output = names.outputs[scores];
  const CPort& port = firmware.outputs[scores];
  if (firmware.threshold && port.scale > 0) {
    return fmt::format("  const int32_t score = {}[0];\n  return score >= {};\n", output.name,
                       stored_threshold(port, *firmware.threshold));
  }
  if (firmware.threshold) {
    const bool is_single = firmware.outputs[scores].type == DataType::Float32;
    return fmt::format(
        "  if (isnan({0}[0])) return {1};\n  return {0}[0] >= {2};\n", output.name, names.classes,
        is_single ? c_float(static_cast<float>(*firmware.threshold)) : c_double(*firmware.threshold));
  }
  return fmt::format(
      R"(  /* A tie goes to the first. */
  int best = 0;
  for (int i = 0; i < {1}; ++i) {{
{2}    if ({0}[i] > {0}[best]) best = i;
  }}
  return best;
)",
      output.name, names.classes,
      port.scale > 0 ? "" : fmt::format("    if (isnan({}[i])) return {};\n", output.name, names.classes));
}

std::string labels_definition(const Firmware& firmware, const CInterface& names) {
  if (firmware.labels.empty()) return "";
  std::vector<std::string> labels;
  for (const std::string& label : firmware.labels) labels.push_back(c_string(label));
  labels.push_back(c_string("(no class: NaN)"));
  return fmt::format("\nconst char* const {}[{} + 1] = {{\n{}", names.labels, names.classes,
                     c_list("    ", labels, "};\n", 4));
}

std::string classifier_definitions(const Firmware& firmware, const CInterface& names) {
  if (!names.scores) return "";
  std::string text = labels_definition(firmware, names) + "\n" + names.declare_classify(" {\n");
  for (size_t i = 0; i < names.outputs.size(); ++i) {
    const auto& [name, type, size] = names.outputs[i];
    text +=
        fmt::format("  {} {}[{}];\n", type, name, element_count(firmware.outputs[i].shape) > 0 ? size : "1");
  }
  return text + forwarding_call(names.run, {}, names) + choice_of_class(firmware, names, *names.scores) +
         "}\n";
}

}  // namespace

std::string c_source(const Firmware& firmware, const CInterface& names) {
  const LayerWriter layers(firmware, names);
  return fmt::format(
      R"({}#include "{}.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
{}{}{}{}
{}{}}}

{}{})",
      opening_remark(firmware, names), names.name, avr_guard(firmware),
      std::ranges::any_of(firmware.layers, &CLayer::has_long_sums) ? "\n#define TERCEL_LONG_SUMS\n" : "",
      kernel_text(layers.kernels()), layers.definitions(),
      firmware.probes ? names.declare_layers(" {\n") : names.declare_run_in(" {\n"), layers.body(),
      entry_definitions(firmware, names), classifier_definitions(firmware, names));
}

}  // namespace tercel
