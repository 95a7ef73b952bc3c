#include "codegen/firmware_builder.h"

#include <algorithm>

#include "codegen/c_text.h"
#include "codegen/layer_builder.h"
#include "codegen/rolling.h"
#include "graph/scope.h"
#include "optimize/nodes.h"

namespace tercel {
namespace {

CCall copy_call(CPointer from, CPointer to, int64_t count) {
  return {"copy", {from, to, bytes_for(to.type, count)}};
}

/// A value of another type is not worth a self-test's code.
bool can_be_probed(DataType type) {
  return type == DataType::Float32 || type == DataType::Int32 || type == DataType::Int16 ||
         element_size(type) == 1;
}

}  // namespace

Firmware compile_firmware(PortableGraph graph, const Source& source, const FirmwareOptions& options) {
  fuse_for_c(graph.analysis);
  return FirmwareBuilder(std::move(graph), options).build(source);
}

FirmwareBuilder::FirmwareBuilder(PortableGraph graph, const FirmwareOptions& options)
    : analysis_(std::move(graph.analysis)), state_(std::move(graph.state)), options_(options) {
  for (const Node& node : analysis_.graph.nodes) {
    for (const std::string& name : used_values(node)) ++readers_[name];
  }
  for (const ValueDecl& output : analysis_.graph.outputs) ++readers_[output.name];
  for (const PrivateState& state : state_) {
    pointers_[state.input] = {CPointer::Memory::State, std::ssize(firmware_.state), state.start.type()};
    firmware_.state.push_back({state.input, state.start.type(), std::max<int64_t>(state.start.size(), 1)});
    std::erase_if(analysis_.graph.inputs, [&](const ValueDecl& input) { return input.name == state.input; });
    std::erase_if(analysis_.graph.outputs,
                  [&](const ValueDecl& output) { return output.name == state.output; });
  }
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

  std::vector<CPointer> kept;
  for (const CPort& output : firmware_.outputs) kept.push_back(pointer_to(output.name));
  for (const PrivateState& state : state_) kept.push_back(pointer_to(state.output));
  plan_rolling(firmware_.layers, kept, memory_, options_.arena_bytes);
  if (options_.has_probes) add_probes();
  for (CLayer& layer : std::exchange(firmware_.layers, {})) append(std::move(layer));
  for (int64_t i = 0; i < std::ssize(firmware_.outputs); ++i) deliver_output(i);
  deliver_state();
  start_state();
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
    if (append_to_history(node)) return;
    CLayer layer = LayerBuilder(*this, node).build();
    if (!layer.calls.empty()) firmware_.layers.push_back(std::move(layer));
  } catch (const Error& error) {
    const std::string where = fmt::format("node '{}' ({})", layer_name_of(node), familiar_type(node));
    if (error.code() != ErrorCode::Unsupported) rethrow_in(where, error);
    note_missing(error.what(), where, node.location);
  }
}

/// A state that only a Concat reads gets room for the Concat's result, and shifts along in it. The next state
/// is usually the end of that result, and so is in its place already.
bool FirmwareBuilder::append_to_history(const Node& node) {
  if (!is_op(node, "Concat") || node.inputs.size() != 2 || readers_.at(node.inputs[0]) != 1) return false;
  const auto state = std::ranges::find(state_, node.inputs[0], &StatePair::input);
  const std::optional<Shape> shape = static_shape(analysis_.facts.at(node.outputs[0]));
  if (state == state_.end() || !shape || state->start.size() == 0 ||
      split_at_axis(*shape, resolve_axis(int_of(node, "axis", 1), std::ssize(*shape))).outer != 1) {
    return false;
  }
  const CPointer whole = pointers_.at(state->input);
  const int64_t old = state->start.size();
  const int64_t added = element_count(*shape) - old;
  require_c_array(whole.type, old + added);
  firmware_.state[whole.index].count += added;
  pointers_[state->input] = whole + added;
  pointers_[node.outputs[0]] = whole;
  firmware_.layers.push_back({.name = layer_name_of(node),
                              .type = node.op_type,
                              .output_shape = *shape,
                              .calls = {copy_call(whole + added, whole, old),
                                        copy_call(pointer_to(node.inputs[1]), whole + old, added)},
                              .value = node.outputs[0]});
  return true;
}

void FirmwareBuilder::add_probes() {
  firmware_.probes.emplace();
  for (CLayer& layer : firmware_.layers) {
    const CPointer values = pointer_to(layer.value);
    if (!can_be_probed(values.type)) continue;
    CPace pace;
    if (layer.rolling) {
      pace = layer.rolling->pace;
      if (layer.rows->line == 0) pace = {.lag = (layer.rolling->ticks - 1) * pace.band, .band = pace.band};
    }
    layer.calls.push_back({"probe",
                           {CName{"probe"}, std::ssize(*firmware_.probes), values,
                            element_count(layer.output_shape) / pace.height, bytes_for(values.type, 1),
                            pace.argument(), CName{layer.rolling ? "tick" : "0"}}});
    firmware_.probes->push_back(layer.value);
  }
}

void FirmwareBuilder::deliver_output(int64_t index) {
  const auto& [name, type, shape, scale, zero_point] = firmware_.outputs[index];
  const int64_t count = element_count(shape);
  if (count == 0) return;
  const CPointer values = pointer_to(name);
  if (memory_.claim_output(values, count, index)) return;
  const CCall copy{values.is_constant() ? "write_constant" : "write_output",
                   {values.read_in_flash(), CPointer{CPointer::Memory::Output, index, type}, count,
                    CName{fmt::format("sizeof({})", c_type(type))}}};
  append({name, "Copy", shape, {copy}});
}

void FirmwareBuilder::deliver_state() {
  CLayer layer{"state", "Copy"};
  for (const PrivateState& state : state_) {
    const CPointer place = pointers_.at(state.input);
    CPointer next = pointer_to(state.output);
    const bool is_state = next.memory == CPointer::Memory::State;
    if (state.start.size() == 0 || (is_state && next.index == place.index && next.offset == place.offset))
      continue;
    if (is_state) {
      // Another state may be about to overwrite it.
      const CPointer copy = memory_.add_buffer(next.type, state.start.size());
      layer.calls.insert(layer.calls.begin(), copy_call(std::exchange(next, copy), copy, state.start.size()));
    }
    layer.calls.push_back(copy_call(next, place, state.start.size()));
  }
  if (!layer.calls.empty()) append(std::move(layer));
}

void FirmwareBuilder::start_state() {
  for (const PrivateState& state : state_) {
    if (state.start.size() == 0) continue;
    const Tensor all = state.start.reshape({state.start.size()});
    const Tensor first = all.slice(0, 0, 1);
    const Tensor& period = raw_bytes(repeated_to(first, all.shape())) == raw_bytes(all) ? first : all;
    firmware_.start.calls.push_back(
        {"start_state",
         {memory_.add_constant("start", period).read_in_flash(), bytes_for(all.type(), period.size()),
          pointers_.at(state.input), bytes_for(all.type(), all.size())}});
  }
}

void FirmwareBuilder::append(CLayer layer) {
  memory_.note_uses(layer,
                    static_cast<int>(layer.rolling ? layer.rolling->first_layer : firmware_.layers.size()));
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
