#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "codegen/c_text.h"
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
    for (const CLayer& layer : firmware.layers) add_layer(layer);
  }

  const std::vector<std::string>& kernels() const { return kernels_; }
  const std::string& definitions() const { return definitions_; }

  std::string body() const {
    std::string unused = firmware_.arena.types.empty() ? "  (void)arena;\n" : "";
    for (const auto* parameters : {&names_.inputs, &names_.outputs}) {
      for (const CParameter& each : *parameters) {
        if (!arrays_in_use_.contains(each.name)) unused += fmt::format("  (void){};\n", each.name);
      }
    }
    return (stage_bytes_ > 0 ? fmt::format("  TERCEL_STAGE({});\n", stage_bytes_) : "") + unused + calls_;
  }

 private:
  void add_layer(const CLayer& layer) {
    ++layer_number_;
    roles_.clear();
    calls_ += fmt::format("  /* {}. {} {} -> {} */\n", layer_number_, layer.type, c_remark(layer.name),
                          list_text(layer.output_shape));
    if (layer.needs_barrier) {
      calls_ += "  tercel_barrier(arena);\n";
      kernels_.emplace_back("barrier");
    }
    for (const CCall& call : layer.calls) {
      std::vector<std::string> arguments;
      int64_t offset = 0;
      for (const CArgument& argument : call.arguments) arguments.push_back(staged(argument, offset));
      stage_bytes_ = std::max(stage_bytes_, offset);
      const std::string head = fmt::format("  tercel_{}(", call.kernel);
      calls_ += c_list(head, arguments, ");\n", head.size());
      kernels_.push_back(call.kernel);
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
    return pointer.offset == 0 ? array : fmt::format("{} + {}", array, pointer.offset);
  }

  std::string text_of(const CStruct& structure) {
    std::vector<std::string> fields;
    for (const auto& [name, field] : structure.fields) {
      const std::string text = std::visit([&](const auto& value) { return text_of(value); }, field);
      fields.push_back(fmt::format("/* {} */ {}", name, text));
    }
    const std::string name = new_name("settings");
    definitions_ +=
        fmt::format("\nstatic const {} {} TERCEL_FLASH = {{\n{}", structure.type, name, c_list("    ", fields, "};\n", 4));
    return "&" + name;
  }

  std::string array_of(const CPointer& pointer) {
    switch (pointer.memory) {
      case CPointer::Memory::Input: return names_.inputs[pointer.index].name;
      case CPointer::Memory::Output: return names_.outputs[pointer.index].name;
      case CPointer::Memory::Constant: return constant_name(pointer.index);
      default: return fmt::format("arena->as.{}s", pointer.type);
    }
  }

  const std::string& constant_name(int64_t index) {
    std::string& name = constant_names_[index];
    if (!name.empty()) return name;
    const auto& [role, values] = firmware_.constants[index];
    name = new_name(role);
    definitions_ += fmt::format("\nstatic const {} {}[{}] TERCEL_ALIGNED TERCEL_FLASH = {};\n", c_type(values.type()), name,
                                std::max<int64_t>(values.size(), 1), c_array(values));
    return name;
  }

  const Firmware& firmware_;
  const CInterface& names_;
  std::vector<std::string> constant_names_;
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

std::string static_run_definition(const Firmware& firmware, const CInterface& names) {
  const bool has_arena = !firmware.arena.types.empty();
  return names.declare_run(" {\n") + (has_arena ? fmt::format("  static {} arena;\n", names.arena) : "") +
         forwarding_call(names.run_in, {has_arena ? "&arena" : "NULL"}, names) + "}\n";
}

std::string choice_of_class(const Firmware& firmware, const CInterface& names, size_t scores) {
  const CParameter& output = names.outputs[scores];
  if (firmware.threshold) {
    const bool is_single = firmware.outputs[scores].type == DataType::Float32;
    return fmt::format(
        "  if (isnan({0}[0])) return {1};\n  return {0}[0] >= {2};\n", output.name, names.classes,
        is_single ? c_float(static_cast<float>(*firmware.threshold)) : c_double(*firmware.threshold));
  }
  return fmt::format(R"(  /* A tie goes to the first. */
  int best = 0;
  for (int i = 0; i < {1}; ++i) {{
    if (isnan({0}[i])) return {1};
    if ({0}[i] > {0}[best]) best = i;
  }}
  return best;
)",
                     output.name, names.classes);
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
{}{}{}
{}{}}}

{}{})",
      opening_remark(firmware, names), names.name,
      std::ranges::any_of(firmware.layers, &CLayer::has_long_sums) ? "\n#define TERCEL_LONG_SUMS\n" : "",
      kernel_text(layers.kernels()), layers.definitions(), names.declare_run_in(" {\n"), layers.body(),
      static_run_definition(firmware, names), classifier_definitions(firmware, names));
}

}  // namespace tercel
