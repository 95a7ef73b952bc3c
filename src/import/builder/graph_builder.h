// Builds a standard ONNX graph for an importer, and keeps track of shapes and layouts on the way.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/function_ref.h"
#include "import/builder/graph_value.h"
#include "optimize/analysis.h"

namespace tercel {

class GraphBuilder {
 public:
  using Attributes = std::vector<Attribute>;

  /// The size of the file's weights bounds that of the constants, and the work of making them again for each
  /// use of a shared layer. `advice_on_sharing` tells the user how to stay within the second bound.
  GraphBuilder(size_t weight_bytes, std::string advice_on_sharing);

  /// Open sizes of one name are equal, in all inputs. One without a name is named after its axis.
  GraphValue add_input(const std::string& name, DataType type, const std::vector<DeclaredDim>& shape);
  /// The output has its axes in their logical order.
  void add_output(const std::string& name, const GraphValue& value);
  /// Keeps nodes and constants from taking the name of an output that is added later.
  void reserve_output(const std::string& name);
  ModelDef finish(const std::string& name) &&;

  /// An input whose default is `start`. Unless `update_state` is called for it, it is only a constant.
  GraphValue add_state(const std::string& name, const Tensor& start);
  /// The same with an open batch on axis 0, where `start` has the size 1. `batch` is a tensor whose axis 0
  /// has that size. Returns the input, and then its value repeated for the batch.
  std::pair<GraphValue, GraphValue> add_state(const std::string& name, const Tensor& start,
                                              const GraphValue& batch);
  /// Says what the state `input` is in the next step. Call it once, and outside any subgraph.
  void update_state(const GraphValue& input, const GraphValue& next);

  /// Nodes and constants are named after this: the layer that is being converted.
  const std::string& scope() const { return scope_; }
  void set_scope(std::string scope) { scope_ = std::move(scope); }
  /// The floating-point type in which that layer computes.
  DataType working_type() const { return working_type_; }
  void set_working_type(DataType type) { working_type_ = type; }

  /// Adds a node over its inputs as they are stored. A result of the first input's rank has its layout.
  /// The operator must have a shape rule of its own, which a decomposition lacks.
  GraphValue node(std::string op_type, const GraphValues& inputs, Attributes attributes = {});
  GraphValues node(std::string op_type, const GraphValues& inputs, Attributes attributes, size_t outputs);

  using Branch = FunctionRef<GraphValues()>;
  using Body = FunctionRef<GraphValues(const GraphValues&)>;
  /// An If. The two give as many values, of the same types and ranks.
  GraphValues branch(const GraphValue& condition, Branch if_true, Branch if_false);
  /// A Loop. `body` takes the carried values and gives the next condition and then their next values. They
  /// have the sizes in `shapes` on every trip.
  GraphValues loop_while(const GraphValue& condition, const GraphValues& carried,
                         const std::vector<Dims>& shapes, Body body);
  /// A Scan along an axis of `sequences`. `body` takes the states and then an item of each sequence, and
  /// gives the next states and then any items of results. Returns the last states, and those items stacked on
  /// `axis`.
  GraphValues scan(const GraphValues& states, const GraphValues& sequences, int64_t axis, Body body);

  /// The contents of `x` in its logical order, if they are known: those of a constant, and of short integer
  /// tensors that are computed from constants and fixed sizes.
  std::optional<Tensor> contents_of(const GraphValue& x) const;
  /// While this is on, `contents_of` knows all that is computed from constants alone.
  void set_folding(bool folds_all) { folds_all_ = folds_all; }

  /// True if one of `values` is, or is computed from, the value `source`.
  bool depends_on(const GraphValues& values, const std::string& source) const;

  /// A layer that is called twice shares its constants.
  GraphValue constant(std::string_view role, const Tensor& tensor);
  /// A number of the working type, and one whose type is left for `cast` to give.
  GraphValue scalar(std::string_view role, double value);
  GraphValue number(double value);
  GraphValue ints(std::string_view role, const Ints& values);
  /// A constant that broadcasts against `x` by NumPy's rules, stored to suit the layout of `x`.
  GraphValue constant_for(const GraphValue& x, std::string_view role, const Tensor& tensor);

  /// `x` stored in this order, or in the logical one. Only these add Transposes.
  GraphValue arranged(const GraphValue& x, const Ints& order);
  GraphValue plain(const GraphValue& x) { return arranged(x, axis_range(0, x.rank())); }
  /// The values in one layout: the first that is not the logical one, since a convolution has asked for it.
  GraphValues aligned(GraphValues values);

  // These take logical axes, whatever the layout.
  GraphValue cast(const GraphValue& x, DataType type);
  /// An element-wise operator that broadcasts by NumPy's rules.
  GraphValue combine(std::string op_type, const GraphValues& inputs);
  GraphValue concat(const GraphValues& inputs, int64_t axis);
  GraphValue reduce(std::string op_type, const GraphValue& x, const Ints& axes, bool keep_axes);
  GraphValue slice(const GraphValue& x, Ints axes, const Ints& starts, const Ints& ends,
                   const Ints& steps = {});
  GraphValue unsqueeze(const GraphValue& x, const Ints& axes);
  GraphValue squeeze(const GraphValue& x, int64_t axis);
  /// Each open size in `shape` must be one of those of `x` or `others`, unless it is the only one.
  GraphValue reshape(const GraphValue& x, const Dims& shape, GraphValues others = {});
  /// `x`, which is stored in its logical order, with sizes that its operator's shape rule cannot know.
  GraphValue assume_shape(const GraphValue& x, const Dims& shape);
  /// One size, as a tensor of one element.
  GraphValue size_of(const GraphValue& x, int64_t axis);

 private:
  ValueDecl declare(const std::string& name, const GraphValue& value) const;
  GraphValue value_of(const std::string& name) const;
  GraphValue find_size(const Dim& size, const GraphValues& sources);
  Node new_node(std::string op_type, const GraphValues& inputs, Attributes attributes, size_t outputs);
  /// Each of `inputs` gives a type and a shape. `results` gets what `body` gives.
  Attribute subgraph(std::string name, const GraphValues& inputs, Body body, GraphValues& results);
  /// For an operator with subgraphs. Each of `results` gives a type and a shape.
  GraphValues control_node(std::string op_type, const GraphValues& inputs, Attributes attributes,
                           const GraphValues& results);
  Metadata declare_states();

  Graph graph_;
  NameSource names_;
  std::string scope_;
  DataType working_type_ = DataType::Float32;
  std::unordered_map<std::string, ValueInfo> facts_;
  std::unordered_set<std::string> input_names_;
  /// The open sizes of the inputs, by name.
  std::unordered_map<std::string, Dim> input_sizes_;
  size_t most_constant_bytes_;
  size_t constant_bytes_ = 0;
  /// Of constants that a later call has worked out again. They take no memory, but they do take time.
  uint64_t most_remade_bytes_;
  uint64_t remade_bytes_ = 0;
  std::string advice_on_sharing_;
  /// The latest constant that was made for each scope and role.
  std::unordered_map<std::string, std::string> constants_;
  /// The name of the Transpose of each value by each permutation, where there is one already.
  std::map<std::pair<std::string, Ints>, std::string> transposes_;
  /// The results of nodes that take the name of an output in the end.
  std::unordered_map<std::string, std::string> renamed_;
  std::unordered_set<std::string> reserved_outputs_;

  struct State {
    ValueDecl input;
    /// It has no name until the state is updated.
    GraphValue next;
  };
  std::vector<State> states_;
  bool folds_all_ = false;
  ModelAllowance allowance_;
};

}  // namespace tercel
