#include "codegen/firmware_builder.h"

#include <algorithm>

#include "base/text.h"
#include "codegen/c_text.h"
#include "codegen/interface.h"
#include "codegen/layer_builder.h"
#include "codegen/portable_graph.h"
#include "graph/model_access.h"
#include "graph/scope.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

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
    unsupported("a label has {} bytes, but a string in C99 may have {}; give shorter ones with --labels",
                label.size(), kLongestLiteral);
  }
}

}  // namespace

Firmware compile_firmware(const Model& model) {
  const ModelDef& definition = ModelAccess::definition(model);
  Firmware firmware = FirmwareBuilder(portable_graph(definition)).build(definition.source);
  attach_labels(firmware, model.labels());
  return firmware;
}

FirmwareBuilder::FirmwareBuilder(Analysis analysis) : analysis_(std::move(analysis)) {
  for (const Node& node : analysis_.graph.nodes) {
    for (const std::string& name : used_values(node)) needed_.insert(name);
  }
  for (const ValueDecl& output : analysis_.graph.outputs) needed_.insert(output.name);
  for (int64_t i = 0; i < std::ssize(analysis_.graph.inputs); ++i) {
    const std::string& name = analysis_.graph.inputs[i].name;
    pointers_[name] = {CPointer::Memory::Input, i, analysis_.facts.at(name).type};
  }
}

Firmware FirmwareBuilder::build(const Source& source) {
  firmware_.warnings = analysis_.warnings;
  firmware_.inputs = ports_of(analysis_.graph.inputs, "input");
  for (const Node& node : analysis_.graph.nodes) add_layer(node);
  require_supported(analysis_, source);
  firmware_.outputs = ports_of(analysis_.graph.outputs, "output");
  require_supported(analysis_, source);
  for (int64_t i = 0; i < std::ssize(firmware_.outputs); ++i) deliver_output(i);
  memory_.settle(firmware_);
  return std::move(firmware_);
}

CPointer FirmwareBuilder::pointer_to(const std::string& value) {
  if (const auto found = pointers_.find(value); found != pointers_.end()) return found->second;
  const ValueInfo& info = analysis_.facts.at(value);
  return pointers_[value] = info.constant ? memory_.add_constant("constant", *info.constant)
                                          : memory_.add_buffer(info.type, element_count(*static_shape(info)));
}

std::vector<CPort> FirmwareBuilder::ports_of(const std::vector<ValueDecl>& values, std::string_view role) {
  std::vector<CPort> ports;
  for (const ValueDecl& value : values) {
    const ValueInfo& info = analysis_.facts.at(value.name);
    try {
      if (!is_fixed_tensor(info))
        unsupported("it is {}, but C needs a tensor of a fixed size", describe(info));
      require_c_array(info.type, element_count(*static_shape(info)));
      ports.push_back({value.name, info.type, *static_shape(info)});
    } catch (const Error& error) {
      note_missing(error.what(), fmt::format("{} '{}'", role, value.name), value.location);
    }
  }
  return ports;
}

void FirmwareBuilder::add_layer(const Node& node) {
  try {
    CLayer layer = LayerBuilder(*this, node).build();
    if (!layer.calls.empty()) append(std::move(layer));
  } catch (const Error& error) {
    const std::string where = fmt::format("node '{}' ({})", layer_name_of(node), familiar_type(node));
    if (error.code() != ErrorCode::Unsupported) rethrow_in(where, error);
    note_missing(error.what(), where, node.location);
  }
}

void FirmwareBuilder::deliver_output(int64_t index) {
  const auto& [name, type, shape] = firmware_.outputs[index];
  const int64_t count = element_count(shape);
  if (count == 0) return;
  const CPointer values = pointer_to(name);
  if (memory_.claim_output(values, count, index)) return;
  const CCall copy{values.is_constant() ? "write_constant" : "write_output",
                   {values.read_in_flash(), CPointer{CPointer::Memory::Output, index, type}, count,
                    CName{fmt::format("sizeof({})", c_type(type))}}};
  append({name, "Copy", shape, {copy}});
}

void FirmwareBuilder::append(CLayer layer) {
  memory_.note_uses(layer, static_cast<int>(firmware_.layers.size()));
  firmware_.layers.push_back(std::move(layer));
}

void FirmwareBuilder::note_missing(std::string what, std::string where, SourceLocation location) {
  constexpr size_t kMostListed = 200;
  std::vector<Missing>& all = analysis_.missing;
  const auto same =
      std::find_if(all.begin(), all.end(), [&](const Missing& each) { return each.what == what; });
  if (same != all.end()) {
    ++same->count;
  } else if (all.size() < kMostListed) {
    all.push_back({std::move(what), std::move(where), location});
  }
}

}  // namespace tercel
