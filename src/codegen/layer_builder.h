#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <typeindex>

#include "codegen/firmware.h"
#include "ops/step_spec.h"

namespace tercel {

class FirmwareBuilder;

/// What an operator's emitter sees: one node of the lowered graph, whose shapes are all known and valid.
/// It refuses what it cannot do with `unsupported`; the node's name is added for it.
class LayerBuilder {
 public:
  LayerBuilder(FirmwareBuilder& firmware, const Node& node);

  /// Makes the node a view if it can be one, and otherwise runs its emitter.
  CLayer build();

  /// For attributes, and for the inputs' types, sizes and constants. It lasts as long as the builder.
  const NodeContext& node() const { return context_; }
  Shape output_shape(size_t i = 0) const;
  DataType output_type(size_t i = 0) const;
  /// False if the output is left out, or if nothing reads it.
  bool needs_output(size_t i) const;

  /// Null for an omitted input, and for an output that is not needed. A constant goes into flash as it is.
  CPointer input(size_t i);
  CPointer output(size_t i = 0);
  /// Equal constants are stored once.
  CPointer constant(std::string role, const Tensor& values);
  /// Memory for this layer alone.
  CPointer scratch(int64_t count, DataType type = DataType::Float32);

  /// Output 0 may have the memory of input `i`, if that is no smaller and nothing reads it later.
  void allow_in_place(size_t i);
  /// The output is the elements of input 0 from `offset` on, and takes no call.
  void view(size_t output = 0, int64_t offset = 0);

  /// Adds an operator that the step has absorbed to the layer's type: "Conv+MaxPool".
  void note_fused(std::string_view type) { layer_.type += fmt::format("+{}", type); }
  /// Says that a kernel adds up so many terms for one result.
  void note_sum(int64_t terms) { layer_.has_long_sums |= terms > kMostFloatTerms; }
  void call(std::string kernel, std::vector<CArgument> arguments);
  /// For a kernel that also takes a pace and a tick, which this adds.
  void call_by_rows(std::string kernel, std::vector<CArgument> arguments, const CRows& rows,
                    bool may_roll = true);
  /// True if the model would otherwise not fit.
  bool must_save_ram() const;

 private:
  const ValueInfo& output_info(size_t i) const;
  bool has_work() const;
  bool become_views(const Operator& op, const InferContext& inferred);
  void offer_inputs_to_output();

  FirmwareBuilder& firmware_;
  const Node& node_;
  std::vector<const ValueInfo*> inputs_;
  NodeContext context_;
  std::vector<size_t> in_place_;
  CLayer layer_;
};

bool is_fixed_tensor(const ValueInfo& info);
/// What the model calls a lowered node.
std::string layer_name_of(const Node& node);

using Emitter = std::function<void(LayerBuilder&)>;

/// Each NAME.cpp in codegen/emitters/ that has no header defines `add_NAME_emitters`, which the build calls.
class EmitterTable {
 public:
  void add(std::initializer_list<std::string_view> op_types, const Emitter& emitter);
  template <class Spec>
  void add(void (*emitter)(LayerBuilder&, const Spec&)) {
    by_step_[typeid(StepSpecOf<Spec>)] = [emitter](LayerBuilder& layer) {
      emitter(layer, *spec_of<Spec>(layer.node().node()));
    };
  }
  /// Null if there is none.
  static const Emitter* find(const Node& node);

 private:
  std::map<std::string, Emitter> by_operator_;
  std::map<std::type_index, Emitter> by_step_;
};

}  // namespace tercel
