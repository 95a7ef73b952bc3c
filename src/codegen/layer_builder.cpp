#include "codegen/layer_builder.h"

#include <algorithm>

#include "codegen/firmware_builder.h"
#include "ops/common/sharing.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "optimize/narrow.h"
#include "optimize/nodes.h"
#include "steps/fused.h"

namespace tercel {

/// The build generates it.
void add_all_emitters(EmitterTable& table);

namespace {

bool has_fixed_tensors(const std::vector<std::string>& names, const Analysis& analysis) {
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return name.empty() || is_fixed_tensor(analysis.facts.at(name));
  });
}

[[noreturn]] void refuse_operator(const Node& node) {
  unsupported("{} cannot be compiled to C", familiar_type(node));
}

}  // namespace

void EmitterTable::add(std::initializer_list<std::string_view> op_types, const Emitter& emitter) {
  for (const std::string_view op_type : op_types) {
    if (!by_operator_.emplace(op_type, emitter).second)
      fail(ErrorCode::Internal, "{} has two emitters", op_type);
  }
}

const Emitter* EmitterTable::find(const Node& node) {
  static const EmitterTable kTable = [] {
    EmitterTable table;
    add_all_emitters(table);
    return table;
  }();
  const auto find_in = [](const auto& emitters, const auto& key) {
    const auto found = emitters.find(key);
    return found == emitters.end() ? nullptr : &found->second;
  };
  const StepSpec* step = node.step.get();
  return step ? find_in(kTable.by_step_, std::type_index(typeid(*step)))
              : find_in(kTable.by_operator_, node.op_type);
}

bool is_fixed_tensor(const ValueInfo& info) {
  return info.kind == TypeKind::Tensor && !info.optional && static_shape(info);
}

std::string layer_name_of(const Node& node) {
  return node.origins.empty() ? node_label(node) : node.origins.front();
}

LayerBuilder::LayerBuilder(FirmwareBuilder& firmware, const Node& node)
    : firmware_(firmware),
      node_(node),
      inputs_(input_facts(node, firmware.analysis())),
      context_(node, inputs_),
      layer_{layer_name_of(node), std::string(familiar_type(node))} {}

CLayer LayerBuilder::build() {
  const Emitter* emitter = EmitterTable::find(node_);
  if (has_subgraphs(node_)) refuse_operator(node_);
  if (const EpilogueSpec* epilogue = epilogue_of(&node_); epilogue && epilogue->integers)
    unsupported("a product of integers needs constant scales, and at most {} terms in a sum",
                kDeepestByteSum);
  const std::unique_ptr<Operator> op = definition_of(node_).make(node());
  if (!has_fixed_tensors(node_.inputs, firmware_.analysis())) {
    // What made that input has been refused already.
    if (emitter || op->is_view()) return {};
    refuse_operator(node_);
  }
  if (!has_fixed_tensors(node_.outputs, firmware_.analysis())) {
    if (!emitter && !op->is_view()) refuse_operator(node_);
    unsupported("the size of its result depends on data, but C needs fixed sizes");
  }

  InferContext inferred(node_, inputs_);
  infer_outputs(*op, inferred);
  if (!has_work() || become_views(*op, inferred)) return {};
  if (!emitter) refuse_operator(node_);
  (*emitter)(*this);
  offer_inputs_to_output();
  layer_.multiply_adds = op->multiply_adds(inferred).value();
  size_t shown = 0;
  while (shown + 1 < node_.outputs.size() && !needs_output(shown)) ++shown;
  layer_.output_shape = output_shape(shown);
  layer_.value = node_.outputs[shown];
  return std::move(layer_);
}

bool LayerBuilder::has_work() const {
  for (size_t i = 0; i < node_.outputs.size(); ++i) {
    if (needs_output(i) && element_count(output_shape(i)) > 0) return true;
  }
  return false;
}

bool LayerBuilder::become_views(const Operator& op, const InferContext& inferred) {
  if (op.is_view()) {
    view();
    return true;
  }
  const auto* shares = dynamic_cast<const SharesMemory*>(&op);
  if (!shares || !inferred.has_output(0) || element_count(output_shape()) == 0) return false;
  const Sharing sharing = shares->sharing(inferred);
  if (sharing.kind != Sharing::Kind::OutputsInInput) return false;
  for (size_t i = 0; i < sharing.starts.size(); ++i) view(i, sharing.starts[i]);
  return true;
}

void LayerBuilder::offer_inputs_to_output() {
  if (in_place_.empty() || !needs_output(0)) return;
  std::vector<FirmwareMemory::Read> reads;
  for (size_t i = 0; i < node().input_count(); ++i) {
    if (!node().has_input(i) || node().constant(i)) continue;
    reads.push_back({input(i), element_count(node().sizes(i)), std::ranges::count(in_place_, i) > 0});
  }
  firmware_.memory().allow_overwriting(output(), reads);
}

const ValueInfo& LayerBuilder::output_info(size_t i) const {
  if (i >= node_.outputs.size() || node_.outputs[i].empty())
    fail(ErrorCode::Internal, "there is no output {}", i);
  return firmware_.analysis().facts.at(node_.outputs[i]);
}

Shape LayerBuilder::output_shape(size_t i) const { return *static_shape(output_info(i)); }

DataType LayerBuilder::output_type(size_t i) const { return output_info(i).type; }

bool LayerBuilder::needs_output(size_t i) const {
  return i < node_.outputs.size() && !node_.outputs[i].empty() && firmware_.is_needed(node_.outputs[i]) &&
         !output_info(i).constant;
}

CPointer LayerBuilder::input(size_t i) {
  return node().has_input(i) ? firmware_.pointer_to(node_.inputs[i]) : CPointer();
}

CPointer LayerBuilder::output(size_t i) {
  return needs_output(i) ? firmware_.pointer_to(node_.outputs[i]) : CPointer();
}

CPointer LayerBuilder::constant(std::string role, const Tensor& values) {
  return firmware_.memory().add_constant(std::move(role), values);
}

CPointer LayerBuilder::scratch(int64_t count, DataType type) {
  return firmware_.memory().add_buffer(type, count);
}

void LayerBuilder::allow_in_place(size_t i) { in_place_.push_back(i); }

void LayerBuilder::view(size_t output, int64_t offset) {
  if (needs_output(output)) firmware_.set_pointer(node_.outputs[output], input(0) + offset);
}

void LayerBuilder::call(std::string kernel, std::vector<CArgument> arguments) {
  layer_.calls.push_back({std::move(kernel), std::move(arguments)});
}

void LayerBuilder::call_by_rows(std::string kernel, std::vector<CArgument> arguments, const CRows& rows,
                                bool may_roll) {
  arguments.insert(arguments.end(), {whole_pace(rows).argument(), int64_t{0}});
  call(std::move(kernel), std::move(arguments));
  if (may_roll) layer_.rows = rows;
}

bool LayerBuilder::must_save_ram() const { return firmware_.options().has_small_tiles; }

}  // namespace tercel
