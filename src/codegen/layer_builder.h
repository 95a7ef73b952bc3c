#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/firmware.h"
#include "ops/operator.h"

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
  const NodeContext& node() const;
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

  /// The one node that reads the layer's one result, as its input 0, if all its other inputs are constant.
  const NodeContext* sole_reader() const;
  /// Makes that node part of this layer, whose outputs are from now on that node's.
  void absorb_reader();

  /// Says that a kernel adds up so many terms for one result.
  void note_sum(int64_t terms) { layer_.has_long_sums |= terms > kMostFloatTerms; }
  void call(std::string kernel, std::vector<CArgument> arguments);

 private:
  struct Subject {
    Subject(const Node& node, std::vector<const ValueInfo*> facts)
        : inputs(std::move(facts)), context(node, inputs) {}

    std::vector<const ValueInfo*> inputs;
    NodeContext context;
  };

  const ValueInfo& output_info(size_t i) const;
  bool has_work() const;
  bool become_views(const Operator& op, const InferContext& inferred);
  void offer_inputs_to_output();

  FirmwareBuilder& firmware_;
  const Node& node_;
  const Node* last_;
  /// The node, and the readers that have been asked for.
  mutable std::deque<Subject> subjects_;
  std::vector<size_t> in_place_;
  CLayer layer_;
};

bool is_fixed_tensor(const ValueInfo& info);
/// What the model calls a lowered node.
std::string layer_name_of(const Node& node);

using Emitter = void (*)(LayerBuilder&);

/// Each NAME.cpp in codegen/emitters/ that has no header defines `add_NAME_emitters`, which the build calls.
class EmitterTable {
 public:
  void add(std::initializer_list<std::string_view> op_types, Emitter emitter);
  /// Null if there is none.
  static Emitter find(const std::string& op_type);

 private:
  std::map<std::string, Emitter> emitters_;
};

}  // namespace tercel
