// Builds the ONNX graph of a Keras model, and keeps track of shapes and layouts on the way.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ops/operator.h"
#include "optimize/analysis.h"
#include "tensor/shape.h"

namespace tercel {

using Ints = std::vector<int64_t>;
struct KerasMask;

/// A tensor as Keras sees it. The graph may store its axes in another order, so a permutation costs nothing
/// until an operator needs a certain layout. One without a name is a left-out input.
struct KerasValue {
  std::string name;
  DataType type = DataType::Undefined;
  Dims shape;
  /// The stored tensor's axis `i` is Keras's axis `order[i]`.
  Ints order;
  std::shared_ptr<const KerasMask> mask;
  /// Of a number as in `x * 2`, which takes the type of what it meets.
  std::optional<double> number;

  int64_t rank() const { return std::ssize(shape); }
  const Dim& dim(int64_t axis) const { return shape[resolve_axis(axis, rank())]; }
  /// The size of an axis that may not be open.
  int64_t size(int64_t axis) const;
  int64_t stored_axis(int64_t axis) const;
};

using KerasValues = std::vector<KerasValue>;

/// Which steps of a sequence count.
struct KerasMask {
  /// Booleans, shaped as the sequence without its last axis.
  KerasValue steps;
  /// If not empty, the mask could not be followed through this layer, and whatever needs it is refused.
  std::string lost_in;
};

/// 0, 1, ..., `end - 1`, without those below `begin`.
Ints axis_range(int64_t begin, int64_t end);
/// Axis `i` of the result is axis `permutation[i]` of `x`. This adds no node.
KerasValue permuted(const KerasValue& x, const Ints& permutation);
/// The same for a weight, which is copied.
Tensor permuted(const Tensor& weight, const Ints& permutation);

class KerasGraph {
 public:
  using Attributes = std::vector<Attribute>;

  /// The size of the model's weights bounds that of the constants.
  explicit KerasGraph(size_t weight_bytes);

  /// A negative size is open, and so is the first, the batch size.
  KerasValue add_input(const std::string& name, DataType type, const Ints& shape);
  void add_output(const std::string& name, const KerasValue& value);
  ModelDef finish(const std::string& name) &&;

  /// Nodes and constants are named after this: the layer that is being converted.
  const std::string& scope() const { return scope_; }
  void set_scope(std::string scope) { scope_ = std::move(scope); }
  /// The floating-point type in which that layer computes.
  DataType working_type() const { return working_type_; }
  void set_working_type(DataType type) { working_type_ = type; }

  /// Adds a node over its inputs as they are stored. A result of the first input's rank has its layout.
  KerasValue node(std::string op_type, const KerasValues& inputs, Attributes attributes = {});
  KerasValues node(std::string op_type, const KerasValues& inputs, Attributes attributes, size_t outputs);

  /// True if one of `values` is, or is computed from, the value `source`.
  bool depends_on(const KerasValues& values, const std::string& source) const;

  /// A layer that is called twice shares its constants.
  KerasValue constant(std::string_view role, const Tensor& tensor);
  /// A number of the working type, and one whose type is left for `cast` to give.
  KerasValue scalar(std::string_view role, double value);
  KerasValue number(double value);
  KerasValue ints(std::string_view role, const Ints& values);
  /// A constant that broadcasts against `x` by NumPy's rules, stored to suit the layout of `x`.
  KerasValue constant_for(const KerasValue& x, std::string_view role, const Tensor& tensor);

  /// `x` stored in this order, or in Keras's own. Only these add Transposes.
  KerasValue arranged(const KerasValue& x, const Ints& order);
  KerasValue plain(const KerasValue& x) { return arranged(x, axis_range(0, x.rank())); }
  /// The values in one layout: the first that is not Keras's own, since a convolution has asked for it.
  KerasValues aligned(KerasValues values);

  // These take Keras's axes, whatever the layout.
  KerasValue cast(const KerasValue& x, DataType type);
  /// An element-wise operator that broadcasts by NumPy's rules.
  KerasValue combine(std::string op_type, const KerasValues& inputs);
  KerasValue concat(const KerasValues& inputs, int64_t axis);
  KerasValue reduce(std::string op_type, const KerasValue& x, const Ints& axes, bool keep_axes);
  KerasValue slice(const KerasValue& x, Ints axes, const Ints& starts, const Ints& ends,
                   const Ints& steps = {});
  KerasValue unsqueeze(const KerasValue& x, const Ints& axes);
  KerasValue squeeze(const KerasValue& x, int64_t axis);
  /// Each open size in `shape` must be one of those of `x` or `others`, unless it is the only one.
  KerasValue reshape(const KerasValue& x, const Dims& shape, KerasValues others = {});
  /// `x`, which is in Keras's layout, with sizes that its operator's shape rule cannot know.
  KerasValue assume_shape(const KerasValue& x, const Dims& shape);
  /// One size, as a tensor of one element.
  KerasValue size_of(const KerasValue& x, int64_t axis);

 private:
  ValueDecl declare(const std::string& name, const KerasValue& value) const;
  KerasValue value_of(const std::string& name) const;
  KerasValue find_size(const Dim& size, const KerasValues& sources);

  Graph graph_;
  NameSource names_;
  std::string scope_;
  DataType working_type_ = DataType::Float32;
  Dim batch_ = Dim::symbol("batch", {});
  std::unordered_map<std::string, ValueInfo> facts_;
  /// The names of the inputs, and of their open sizes.
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> input_sizes_;
  size_t most_constant_bytes_;
  size_t constant_bytes_ = 0;
  /// Of constants that a later call has worked out again. They take no memory, but they do take time.
  uint64_t most_remade_bytes_;
  uint64_t remade_bytes_ = 0;
  /// The latest constant of each name asked for; and what each value is called in another layout.
  std::unordered_map<std::string, std::string> constants_;
  std::map<std::pair<std::string, Ints>, std::string> transposes_;
  /// The results of nodes that take the name of an output in the end.
  std::unordered_map<std::string, std::string> renamed_;
};

}  // namespace tercel
