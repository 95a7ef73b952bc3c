#include "import/graph_builder.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/thread_pool.h"
#include "graph/scope.h"
#include "ops/common/strided_copy.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The first in which GroupNormalization has a scale for each channel.
constexpr int64_t kKerasOpset = 21;
constexpr int64_t kKerasIrVersion = 10;
constexpr size_t kMostKerasAxes = 64;

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

/// `x`, whose axes were all taken to be in place, with them in this order.
KerasValue with_stored_order(const KerasValue& x, const Ints& order) {
  return permuted(x, inverse_permutation(order));
}

bool is_same_constant(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && a.shape() == b.shape() &&
         (a.size() == 0 || a.data() == b.data() || std::memcmp(a.data(), b.data(), a.byte_size()) == 0);
}

/// Each result of a recurrent operator is optional, and one that is left out needs no memory.
void drop_unused_results(Node& node, const std::unordered_set<std::string>& used) {
  if (node.op_type != "LSTM" && node.op_type != "GRU" && node.op_type != "RNN") return;
  for (std::string& output : node.outputs) {
    if (!used.contains(output)) output.clear();
  }
  while (node.outputs.back().empty()) node.outputs.pop_back();
}

}  // namespace

int64_t KerasValue::size(int64_t axis) const {
  require(dim(axis).known(), "axis {} of its input must have a fixed size, but the shape is {}", axis,
          list_text(shape));
  return dim(axis).value();
}

int64_t KerasValue::stored_axis(int64_t axis) const {
  return std::find(order.begin(), order.end(), resolve_axis(axis, rank())) - order.begin();
}

Ints axis_range(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

KerasValue permuted(const KerasValue& x, const Ints& permutation) {
  require(std::is_permutation(permutation.begin(), permutation.end(), x.order.begin(), x.order.end()),
          "the axes of {} cannot be put in the order {}", list_text(x.shape),
          list_text(to_dims(permutation)));
  KerasValue result{x.name, x.type, x.shape, x.order};
  for (int64_t i = 0; i < x.rank(); ++i) {
    result.shape[i] = x.shape[permutation[i]];
    result.order[x.stored_axis(permutation[i])] = i;
  }
  return result;
}

Tensor permuted(const Tensor& weight, const Ints& permutation) {
  Shape shape;
  for (const int64_t axis : permutation) shape.push_back(weight.shape()[axis]);
  Tensor result = TensorAccess::allocate(weight.type(), shape);
  if (result.size() == 0) return result;
  ThreadPool pool(1);
  const StridedCopy copy(weight.type(), CopyLayout::permuting(weight.shape(), permutation));
  copy(weight.data(), result.mutable_data(), pool);
  return result;
}

// A shared layer has a copy of its weights for each model that holds it, and models multiply.
KerasGraph::KerasGraph(size_t weight_bytes)
    : most_constant_bytes_((size_t{256} << 20) + 16 * weight_bytes),
      most_remade_bytes_((uint64_t{512} << 20) + uint64_t{256} * weight_bytes) {}

/// An open size keeps the name of an input's, or else is named after its own axis.
ValueDecl KerasGraph::declare(const std::string& name, const KerasValue& value) const {
  std::vector<DeclaredDim> shape;
  for (const Dim& size : value.shape) {
    if (size.known()) {
      shape.push_back({.size = size.value()});
    } else if (input_sizes_.contains(size.to_string())) {
      shape.push_back({.name = size.to_string()});
    } else {
      shape.push_back({.name = fmt::format("{}_dim{}", name, shape.size())});
    }
  }
  return {.name = name, .type = {.kind = TypeKind::Tensor, .element = value.type, .shape = shape}};
}

KerasValue KerasGraph::add_input(const std::string& name, DataType type, const Ints& shape) {
  const std::string unique = names_.fresh(name.empty() ? "input" : name);
  Dims sizes{batch_};
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    require(shape[axis] != 0, "axis {} has the size 0", axis);
    sizes.push_back(shape[axis] > 0 ? Dim(shape[axis])
                                    : Dim::symbol(fmt::format("{}_dim{}", unique, axis), {}));
  }
  facts_[unique] = tensor_info(type, sizes);
  input_names_.insert(unique);
  for (const Dim& size : sizes) {
    if (!size.known()) input_sizes_.insert(size.to_string());
  }
  graph_.inputs.push_back(declare(unique, value_of(unique)));
  return value_of(unique);
}

void KerasGraph::add_output(const std::string& name, const KerasValue& value) {
  scope_ = name;
  KerasValue result = plain(value);
  if (renamed_.contains(result.name) || facts_.at(result.name).constant ||
      input_names_.contains(result.name)) {
    result = node("Identity", {result});
  }
  const std::string unique = names_.fresh(name.empty() ? "output" : name);
  renamed_[result.name] = unique;
  graph_.outputs.push_back(declare(unique, result));
}

ModelDef KerasGraph::finish(const std::string& name) && {
  const auto rename = [&](std::string& value) {
    if (const auto found = renamed_.find(value); found != renamed_.end()) value = found->second;
  };
  for (Node& each : graph_.nodes) {
    std::for_each(each.inputs.begin(), each.inputs.end(), rename);
    std::for_each(each.outputs.begin(), each.outputs.end(), rename);
    each.opset = 0;
  }
  // Masks that nothing reads, for the most part.
  remove_dead_nodes(graph_);
  std::unordered_set<std::string> used;
  for (const Node& each : graph_.nodes) used.insert(each.inputs.begin(), each.inputs.end());
  std::erase_if(graph_.initializers, [&](const NamedTensor& each) { return !used.contains(each.name); });
  for (const ValueDecl& output : graph_.outputs) used.insert(output.name);
  for (Node& each : graph_.nodes) drop_unused_results(each, used);
  graph_.name = name.empty() ? "model" : name;
  return {.ir_version = kKerasIrVersion,
          .opsets = {{"", kKerasOpset}},
          .producer_name = "tercel",
          .graph = std::move(graph_)};
}

KerasValue KerasGraph::value_of(const std::string& name) const {
  const ValueInfo& info = facts_.at(name);
  require(info.shape.has_value(), "the rank of '{}' is unknown", name);
  require(info.shape->size() <= kMostKerasAxes, "a tensor has more than {} axes", kMostKerasAxes);
  return {name, info.type, *info.shape, axis_range(0, std::ssize(*info.shape))};
}

KerasValue KerasGraph::node(std::string op_type, const KerasValues& inputs, Attributes attributes) {
  return node(std::move(op_type), inputs, std::move(attributes), 1).front();
}

KerasValues KerasGraph::node(std::string op_type, const KerasValues& inputs, Attributes attributes,
                             size_t outputs) {
  Node added{.name = names_.fresh(fmt::format("{}/{}", scope_, op_type)),
             .op_type = std::move(op_type),
             .attributes = std::move(attributes),
             .opset = kKerasOpset};
  std::vector<const ValueInfo*> infos;
  for (const KerasValue& input : inputs)
    infos.push_back(input.name.empty() ? nullptr : &facts_.at(input.name));
  while (!infos.empty() && infos.back() == nullptr) infos.pop_back();
  for (size_t i = 0; i < infos.size(); ++i) added.inputs.push_back(inputs[i].name);
  added.outputs.push_back(added.name);
  for (size_t i = 1; i < outputs; ++i)
    added.outputs.push_back(names_.fresh(fmt::format("{}:{}", added.name, i)));

  // The engine's own rules give the shapes, and refuse what does not fit while the layer is still known.
  const OpDef& definition = definition_of(added);
  const NodeContext context(added, infos);
  check_against_schema(context, definition.schema);
  InferContext inferred(added, infos);
  infer_outputs(*definition.make(context), inferred);

  KerasValues results;
  for (size_t i = 0; i < outputs; ++i) {
    facts_[added.outputs[i]] = std::move(inferred.outputs()[i]);
    const KerasValue result = value_of(added.outputs[i]);
    results.push_back(result.rank() == inputs[0].rank() ? with_stored_order(result, inputs[0].order)
                                                        : result);
  }
  graph_.nodes.push_back(std::move(added));
  return results;
}

bool KerasGraph::depends_on(const KerasValues& values, const std::string& source) const {
  std::unordered_set<std::string_view> needed;
  for (const KerasValue& value : values) needed.insert(value.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (auto each = graph_.nodes.rbegin(); each != graph_.nodes.rend() && !is_needed(source); ++each) {
    if (std::any_of(each->outputs.begin(), each->outputs.end(), is_needed))
      needed.insert(each->inputs.begin(), each->inputs.end());
  }
  return is_needed(source);
}

KerasValue KerasGraph::constant(std::string_view role, const Tensor& tensor) {
  const std::string hint = fmt::format("{}/{}", scope_, role);
  std::string& name = constants_[hint];
  if (name.empty() || !is_same_constant(*facts_.at(name).constant, tensor)) {
    constant_bytes_ += tensor.byte_size();
    require(constant_bytes_ <= most_constant_bytes_,
            "the model's constants come to more than {} MB, the limit for weights of their size",
            most_constant_bytes_ >> 20);
    name = names_.fresh(hint);
    facts_[name] = constant_info(tensor);
    graph_.initializers.push_back({.name = name, .tensor = tensor});
  } else if (facts_.at(name).constant->data() != tensor.data()) {
    remade_bytes_ += tensor.byte_size();
    require(remade_bytes_ <= most_remade_bytes_,
            "shared layers are called so often that rearranging their weights for each call comes to more "
            "than {} MB; call them on a batch, or through TimeDistributed",
            most_remade_bytes_ >> 20);
  }
  return value_of(name);
}

KerasValue KerasGraph::scalar(std::string_view role, double value) {
  return constant(role, scalar_tensor(value).cast(working_type_));
}

KerasValue KerasGraph::number(double value) {
  KerasValue result = constant("given_number", scalar_tensor(value));
  result.number = value;
  return result;
}

KerasValue KerasGraph::ints(std::string_view role, const Ints& values) {
  return constant(role, vector_tensor(values));
}

KerasValue KerasGraph::constant_for(const KerasValue& x, std::string_view role, const Tensor& tensor) {
  require(tensor.rank() <= x.rank(), "'{}' has more axes than the input, {}", role, list_text(x.shape));
  Shape shape = tensor.shape();
  shape.insert(shape.begin(), x.rank() - tensor.rank(), 1);
  const Tensor stored = permuted(tensor.reshape(shape), x.order);
  shape = stored.shape();
  shape.erase(shape.begin(),
              std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size != 1; }));
  return constant(role, stored.reshape(shape));
}

KerasValue KerasGraph::arranged(const KerasValue& x, const Ints& order) {
  if (x.order == order) return x;
  Ints permutation;
  for (const int64_t axis : order) permutation.push_back(x.stored_axis(axis));
  KerasValue result = x;
  result.order = order;
  if (const auto found = transposes_.find({x.name, permutation}); found != transposes_.end()) {
    result.name = found->second;
    return result;
  }
  result.name = node("Transpose", {x}, {ints_attribute("perm", permutation)}).name;
  transposes_[{x.name, permutation}] = result.name;
  transposes_[{result.name, inverse_permutation(permutation)}] = x.name;
  return result;
}

KerasValues KerasGraph::aligned(KerasValues values) {
  Ints order = values.front().order;
  for (const KerasValue& value : values) {
    require(value.order.size() == order.size(), "its inputs differ in rank: {} and {}",
            list_text(values.front().shape), list_text(value.shape));
    if (std::is_sorted(order.begin(), order.end())) order = value.order;
  }
  for (KerasValue& value : values) value = arranged(value, order);
  return values;
}

KerasValue KerasGraph::cast(const KerasValue& x, DataType type) {
  if (x.type == type) return x;
  if (x.number) {
    const Tensor converted = scalar_tensor(*x.number).cast(type);
    KerasValue result = constant("number", converted);
    result.number = to_vector<double>(converted).front();
    return result;
  }
  KerasValue result = node("Cast", {x}, {int_attribute("to", static_cast<int64_t>(type))});
  result.mask = x.mask;
  return result;
}

KerasValue KerasGraph::combine(std::string op_type, const KerasValues& inputs) {
  int64_t rank = 0;
  for (const KerasValue& input : inputs) rank = std::max(rank, input.rank());
  KerasValues tensors;
  for (const KerasValue& input : inputs) {
    if (input.rank() > 0) tensors.push_back(unsqueeze(input, axis_range(0, rank - input.rank())));
  }
  if (tensors.empty()) return node(std::move(op_type), inputs);
  tensors = aligned(std::move(tensors));
  KerasValues operands;
  size_t next = 0;
  for (const KerasValue& input : inputs) operands.push_back(input.rank() > 0 ? tensors[next++] : input);
  return with_stored_order(value_of(node(std::move(op_type), operands).name), tensors.front().order);
}

KerasValue KerasGraph::concat(const KerasValues& inputs, int64_t axis) {
  const KerasValues parts = aligned(inputs);
  return node("Concat", parts, {int_attribute("axis", parts.front().stored_axis(axis))});
}

KerasValue KerasGraph::reduce(std::string op_type, const KerasValue& x, const Ints& axes, bool keep_axes) {
  Ints stored;
  for (const int64_t axis : axes) stored.push_back(x.stored_axis(axis));
  std::sort(stored.begin(), stored.end());
  KerasValue result =
      node(std::move(op_type), {x, ints("axes", stored)}, {int_attribute("keepdims", keep_axes ? 1 : 0)});
  if (result.rank() == x.rank()) return result;
  // The axes that remain go back into Keras's order.
  Ints remaining;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t position = x.stored_axis(axis);
    const auto later = std::lower_bound(stored.begin(), stored.end(), position);
    if (later == stored.end() || *later != position) remaining.push_back(position - (later - stored.begin()));
  }
  return permuted(result, remaining);
}

KerasValue KerasGraph::slice(const KerasValue& x, Ints axes, const Ints& starts, const Ints& ends,
                             const Ints& steps) {
  for (int64_t& axis : axes) axis = x.stored_axis(axis);
  return node("Slice", {x, ints("starts", starts), ints("ends", ends), ints("axes", axes),
                        steps.empty() ? KerasValue() : ints("steps", steps)});
}

KerasValue KerasGraph::unsqueeze(const KerasValue& x, const Ints& axes) {
  return axes.empty() ? x : node("Unsqueeze", {plain(x), ints("axes", axes)});
}

KerasValue KerasGraph::squeeze(const KerasValue& x, int64_t axis) {
  return node("Squeeze", {plain(x), ints("axes", {axis})});
}

KerasValue KerasGraph::reshape(const KerasValue& x, const Dims& shape, KerasValues others) {
  if (x.shape == shape) return {x.name, x.type, x.shape, x.order};
  // 0 copies the input's size, and one -1 is worked out.
  Ints target;
  for (const Dim& size : shape) {
    const bool is_kept = std::ssize(target) < x.rank() && size == x.shape[target.size()];
    target.push_back(size.known() ? size.value() : is_kept ? 0 : -1);
  }
  if (std::count(target.begin(), target.end(), -1) <= 1)
    return assume_shape(node("Reshape", {plain(x), ints("shape", target)}), shape);
  others.push_back(x);
  KerasValues sizes;
  for (const Dim& size : shape)
    sizes.push_back(size.known() ? ints("size", {size.value()}) : find_size(size, others));
  return assume_shape(node("Reshape", {plain(x), concat(sizes, 0)}, {int_attribute("allowzero", 1)}), shape);
}

KerasValue KerasGraph::assume_shape(const KerasValue& x, const Dims& shape) {
  facts_.at(x.name).shape = shape;
  return value_of(x.name);
}

KerasValue KerasGraph::find_size(const Dim& size, const KerasValues& sources) {
  for (const KerasValue& source : sources) {
    const auto found = std::find(source.shape.begin(), source.shape.end(), size);
    if (found != source.shape.end()) return size_of(source, found - source.shape.begin());
  }
  return ints("size", {-1});
}

KerasValue KerasGraph::size_of(const KerasValue& x, int64_t axis) {
  if (x.dim(axis).known()) return ints("size", {x.size(axis)});
  const int64_t stored = x.stored_axis(axis);
  return node("Shape", {x}, {int_attribute("start", stored), int_attribute("end", stored + 1)});
}

}  // namespace tercel
