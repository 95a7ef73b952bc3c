#include "codegen/interface.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/error.h"
#include "base/text.h"
#include "codegen/c_text.h"
#include "tensor/data_type.h"
#include "tensor/shape.h"

namespace tercel {
namespace {

std::vector<CParameter> parameters_for(std::span<const CPort> ports, const std::string& model,
                                       const std::string& role) {
  std::vector<CParameter> parameters;
  for (const CPort& port : ports) {
    const std::string name = ports.size() == 1 ? role : fmt::format("{}_{}", role, parameters.size());
    parameters.push_back({name, std::string(c_type(port.type)), in_capitals(model + "_" + name + "_size")});
  }
  return parameters;
}

std::string c_prototype(const std::string& head, std::vector<std::string> items,
                        std::span<const CParameter> inputs, std::span<const CParameter> outputs,
                        std::string_view tail) {
  for (const CParameter& input : inputs) items.push_back(fmt::format("const {}* {}", input.type, input.name));
  for (const CParameter& output : outputs) items.push_back(fmt::format("{}* {}", output.type, output.name));
  if (items.empty()) items.emplace_back("void");
  return c_list(head + "(", items, fmt::format("){}", tail), head.size() + 1);
}

bool has_real_numbers(const CPort& port) { return is_float(port.type) || port.scale > 0; }

bool ends_in_softmax(const Firmware& firmware) {
  if (firmware.outputs.size() != 1 || firmware.layers.empty()) return false;
  const Shape& shape = firmware.outputs.front().shape;
  const bool is_one_row = !shape.empty() && shape.back() > 1 && shape.back() == element_count(shape);
  // These may follow a softmax of bytes.
  const auto is_real_layer = [](const CLayer& layer) {
    return layer.type != "Table" && layer.type != "Copy" && !layer.type.ends_with("uantizeLinear");
  };
  const auto last = std::find_if(firmware.layers.rbegin(), firmware.layers.rend(), is_real_layer);
  return is_one_row && has_real_numbers(firmware.outputs.front()) && last != firmware.layers.rend() &&
         last->type.ends_with("Softmax");
}

}  // namespace

CInterface::CInterface(const Firmware& firmware, std::string model_name)
    : name(std::move(model_name)),
      run(name + "_run"),
      run_in(name + "_run_in"),
      reset(name + "_reset"),
      reset_in(name + "_reset_in"),
      trace(name + "_trace"),
      arena(name + "_arena"),
      arena_bytes(in_capitals(name + "_arena_bytes")),
      inputs(parameters_for(firmware.inputs, name, "input")),
      outputs(parameters_for(firmware.outputs, name, "output")),
      scores(output_with_scores(firmware)),
      classify(name + "_classify"),
      labels(name + "_labels"),
      classes(in_capitals(name + "_classes")) {}

std::string CInterface::declare_run(std::string_view tail) const {
  return c_prototype("void " + run, {}, inputs, outputs, tail);
}

std::string CInterface::declare_run_in(std::string_view tail) const {
  return c_prototype("void " + run_in, {arena + "* arena"}, inputs, outputs, tail);
}

std::string CInterface::declare_trace(std::string_view tail) const {
  return c_prototype("void " + trace, {name + "_probe probe"}, inputs, outputs, tail);
}

std::string CInterface::declare_layers(std::string_view tail) const {
  return c_prototype("static void " + name + "_layers", {arena + "* arena", name + "_probe probe"}, inputs,
                     outputs, tail);
}

std::string CInterface::declare_classify(std::string_view tail) const {
  return c_prototype("int " + classify, {}, inputs, {}, tail);
}

std::optional<size_t> output_with_scores(const Firmware& firmware) {
  const auto with_size = [&](int64_t count) -> std::optional<size_t> {
    for (size_t i = 0; i < firmware.outputs.size(); ++i) {
      const Shape& shape = firmware.outputs[i].shape;
      const bool is_one_row = count == 1 || std::find(shape.begin(), shape.end(), count) != shape.end();
      if (has_real_numbers(firmware.outputs[i]) && element_count(shape) == count && is_one_row) return i;
    }
    return std::nullopt;
  };
  if (firmware.labels.empty() && firmware.threshold) return with_size(1);
  if (firmware.labels.empty()) return ends_in_softmax(firmware) ? std::optional<size_t>(0) : std::nullopt;
  const std::optional<size_t> scores = with_size(std::ssize(firmware.labels));
  return !scores && firmware.labels.size() == 2 ? with_size(1) : scores;
}

void attach_labels(Firmware& firmware, std::vector<std::string> labels) {
  constexpr size_t kLongestLiteral = 4095;
  firmware.labels = std::move(labels);
  if (!firmware.labels.empty() && !output_with_scores(firmware)) {
    firmware.warnings.push_back(
        fmt::format("the model has {}, but no float output with one score for each, so they are left out",
                    counted(std::ssize(firmware.labels), "label")));
    firmware.labels.clear();
  }
  for (const std::string& label : firmware.labels) {
    if (label.size() <= kLongestLiteral) continue;
    fail(ErrorCode::Unsupported,
         "a label has {} bytes, but a string in C99 may have {}; give shorter ones with --labels",
         label.size(), kLongestLiteral);
  }
}

bool has_one_score(const Firmware& firmware) {
  const std::optional<size_t> scores = output_with_scores(firmware);
  return scores && element_count(firmware.outputs[*scores].shape) == 1 && firmware.labels.size() != 1;
}

std::optional<std::string> fault_in_c_name(std::string_view name) {
  constexpr size_t kLongest = 48;
  // With the folder on the include path, NAME.h would hide these. Some file systems ignore case.
  constexpr std::array<std::string_view, 18> kHeaders{
      "ARDUINO", "ASSERT", "CTYPE",   "ERRNO",  "FEATURES", "FLOAT", "INTTYPES", "LIMITS", "MATH",
      "SIGNAL",  "STDARG", "STDBOOL", "STDDEF", "STDINT",   "STDIO", "STDLIB",   "STRING", "TIME"};
  const std::string capitals = in_capitals(std::string(name));
  const auto is_allowed = [](char c) { return is_ascii_letter_or_digit(c) || c == '_'; };
  if (name.empty() || name.size() > kLongest || !is_ascii_letter(capitals.front()) ||
      !std::all_of(capitals.begin(), capitals.end(), is_allowed)) {
    return fmt::format("expected up to {} letters, digits and underscores, with a letter first", kLongest);
  }
  if ((capitals + "_").find("__") != std::string::npos) {
    return "an underscore cannot come last or follow another, since C++ reserves such names";
  }
  if ((capitals + "_").starts_with("TERCEL_")) return "the kernels' own names start with 'tercel'";
  if (std::find(kHeaders.begin(), kHeaders.end(), capitals) != kHeaders.end()) {
    return "its header would hide a standard one";
  }
  return std::nullopt;
}

}  // namespace tercel
