#include "import/builder/graph_builder.h"

#include <algorithm>
#include <cstring>

#include "graph/scope.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "tensor/access.h"

namespace tercel {
namespace {

/// The first in which GroupNormalization has a scale for each channel.
constexpr int64_t kImportOpset = 21;
constexpr int64_t kImportIrVersion = 10;
constexpr size_t kMostImportedAxes = 64;

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

/// `x`, whose axes were all taken to be in place, with them in this order.
GraphValue with_stored_order(const GraphValue& x, const Ints& order) {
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

/// Renames values, drops what no output needs, and adds all that is still read to `used`.
void finish_nodes(Graph& graph, const std::unordered_map<std::string, std::string>& renamed,
                  std::unordered_set<std::string>& used) {
  const auto rename = [&](std::string& value) {
    if (const auto found = renamed.find(value); found != renamed.end()) value = found->second;
  };
  for (Node& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), rename);
    std::for_each(node.outputs.begin(), node.outputs.end(), rename);
    node.opset = 0;
    for (Attribute& attribute : node.attributes) {
      for (Graph& inner : attribute.graphs) finish_nodes(inner, renamed, used);
    }
  }
  remove_dead_nodes(graph);
  for (const Node& node : graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  for (const ValueDecl& output : graph.outputs) used.insert(output.name);
  for (Node& node : graph.nodes) drop_unused_results(node, used);
}

bool is_shape_arithmetic(const InferContext& context) {
  const DataType type = context.output(0).type;
  return (type == DataType::Int32 || type == DataType::Int64 || type == DataType::Bool) &&
         has_only_small_inputs(context);
}

}  // namespace

// A shared layer has a copy of its weights for each model that holds it, and models multiply.
GraphBuilder::GraphBuilder(size_t weight_bytes, std::string advice_on_sharing)
    : most_constant_bytes_((size_t{256} << 20) + 16 * weight_bytes),
      most_remade_bytes_((uint64_t{512} << 20) + uint64_t{256} * weight_bytes),
      advice_on_sharing_(std::move(advice_on_sharing)) {}

/// An open size keeps the name of an input's, or else is named after its own axis.
ValueDecl GraphBuilder::declare(const std::string& name, const GraphValue& value) const {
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

GraphValue GraphBuilder::add_input(const std::string& name, DataType type,
                                   const std::vector<DeclaredDim>& shape) {
  const std::string unique = names_.fresh(name.empty() ? "input" : name);
  Dims sizes;
  for (const DeclaredDim& axis : shape) {
    if (const std::optional<int64_t> size = fixed_size(axis)) {
      sizes.emplace_back(*size);
      continue;
    }
    const std::string symbol = axis.name.empty() ? fmt::format("{}_dim{}", unique, sizes.size()) : axis.name;
    sizes.push_back(input_sizes_.try_emplace(symbol, Dim::symbol(symbol, {})).first->second);
  }
  facts_[unique] = tensor_info(type, sizes);
  input_names_.insert(unique);
  graph_.inputs.push_back(declare(unique, value_of(unique)));
  return value_of(unique);
}

void GraphBuilder::add_output(const std::string& name, const GraphValue& value) {
  scope_ = name;
  GraphValue result = plain(value);
  if (renamed_.contains(result.name) || facts_.at(result.name).constant ||
      input_names_.contains(result.name)) {
    result = node("Identity", {result});
  }
  const std::string unique =
      reserved_outputs_.erase(name) > 0 ? name : names_.fresh(name.empty() ? "output" : name);
  renamed_[result.name] = unique;
  graph_.outputs.push_back(declare(unique, result));
}

void GraphBuilder::reserve_output(const std::string& name) {
  if (!name.empty() && names_.fresh(name) == name) reserved_outputs_.insert(name);
}

ModelDef GraphBuilder::finish(const std::string& name) && {
  Metadata metadata = declare_states();
  std::unordered_set<std::string> used;
  for (const ValueDecl& input : graph_.inputs) used.insert(input.name);
  finish_nodes(graph_, renamed_, used);
  std::erase_if(graph_.initializers, [&](const NamedTensor& each) { return !used.contains(each.name); });
  graph_.name = name.empty() ? "model" : name;
  return {.ir_version = kImportIrVersion,
          .opsets = {{"", kImportOpset}},
          .producer_name = "tercel",
          .graph = std::move(graph_),
          .annotations = {.metadata = std::move(metadata)}};
}

GraphValue GraphBuilder::value_of(const std::string& name) const {
  const ValueInfo& info = facts_.at(name);
  require(info.shape.has_value(), "the rank of '{}' is unknown", name);
  require(info.shape->size() <= kMostImportedAxes, "a tensor has more than {} axes", kMostImportedAxes);
  return {name, info.type, *info.shape, axis_range(0, std::ssize(*info.shape))};
}

GraphValue GraphBuilder::node(std::string op_type, const GraphValues& inputs, Attributes attributes) {
  return node(std::move(op_type), inputs, std::move(attributes), 1).front();
}

Node GraphBuilder::new_node(std::string op_type, const GraphValues& inputs, Attributes attributes,
                            size_t outputs) {
  Node added{.name = names_.fresh(fmt::format("{}/{}", scope_, op_type)),
             .op_type = std::move(op_type),
             .attributes = std::move(attributes),
             .opset = kImportOpset};
  for (const GraphValue& input : inputs) added.inputs.push_back(input.name);
  while (!added.inputs.empty() && added.inputs.back().empty()) added.inputs.pop_back();
  added.outputs.push_back(added.name);
  for (size_t i = 1; i < outputs; ++i)
    added.outputs.push_back(names_.fresh(fmt::format("{}:{}", added.name, i)));
  return added;
}

GraphValues GraphBuilder::node(std::string op_type, const GraphValues& inputs, Attributes attributes,
                               size_t outputs) {
  Node added = new_node(std::move(op_type), inputs, std::move(attributes), outputs);
  std::vector<const ValueInfo*> infos;
  for (const std::string& input : added.inputs) infos.push_back(input.empty() ? nullptr : &facts_.at(input));

  // The engine's own rules give the shapes, and refuse what does not fit while the layer is still known.
  const OpDef& definition = definition_of(added);
  const NodeContext context(added, infos);
  check_against_schema(context, definition.schema);
  InferContext inferred(added, infos);
  const std::unique_ptr<Operator> op = definition.make(context);
  infer_outputs(*op, inferred);
  if (folds_all_ || is_shape_arithmetic(inferred))
    fold_outputs(*op, inferred, folds_all_ ? allowance_.constant_bytes : kShapeDataBytes, allowance_);

  GraphValues results;
  for (size_t i = 0; i < outputs; ++i) {
    facts_[added.outputs[i]] = std::move(inferred.outputs()[i]);
    const GraphValue result = value_of(added.outputs[i]);
    results.push_back(result.rank() == inputs[0].rank() ? with_stored_order(result, inputs[0].order)
                                                        : result);
  }
  graph_.nodes.push_back(std::move(added));
  return results;
}

std::optional<Tensor> GraphBuilder::contents_of(const GraphValue& x) const {
  const std::optional<Tensor>& stored = facts_.at(x.name).constant;
  if (!stored) return std::nullopt;
  return std::ranges::is_sorted(x.order) ? tercel::aligned(*stored)
                                         : permuted(tercel::aligned(*stored), inverse_permutation(x.order));
}

bool GraphBuilder::depends_on(const GraphValues& values, const std::string& source) const {
  std::unordered_set<std::string> needed;
  for (const GraphValue& value : values) needed.insert(value.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (auto each = graph_.nodes.rbegin(); each != graph_.nodes.rend() && !is_needed(source); ++each) {
    if (std::none_of(each->outputs.begin(), each->outputs.end(), is_needed)) continue;
    for (std::string& name : used_values(*each)) needed.insert(std::move(name));
  }
  return is_needed(source);
}

GraphValue GraphBuilder::constant(std::string_view role, const Tensor& tensor) {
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
            "than {} MB; {}",
            most_remade_bytes_ >> 20, advice_on_sharing_);
  }
  return value_of(name);
}

GraphValue GraphBuilder::scalar(std::string_view role, double value) {
  return constant(role, scalar_tensor(value).cast(working_type_));
}

GraphValue GraphBuilder::number(double value) {
  GraphValue result = constant("given_number", scalar_tensor(value));
  result.number = value;
  return result;
}

GraphValue GraphBuilder::ints(std::string_view role, const Ints& values) {
  return constant(role, vector_tensor(values));
}

GraphValue GraphBuilder::constant_for(const GraphValue& x, std::string_view role, const Tensor& tensor) {
  require(tensor.rank() <= x.rank(), "'{}' has more axes than the input, {}", role, list_text(x.shape));
  Shape shape = tensor.shape();
  shape.insert(shape.begin(), x.rank() - tensor.rank(), 1);
  const Tensor stored = permuted(tensor.reshape(shape), x.order);
  shape = stored.shape();
  shape.erase(shape.begin(),
              std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size != 1; }));
  return constant(role, stored.reshape(shape));
}

GraphValue GraphBuilder::arranged(const GraphValue& x, const Ints& order) {
  if (x.order == order) return x;
  Ints permutation;
  for (const int64_t axis : order) permutation.push_back(x.stored_axis(axis));
  GraphValue result = x;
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

GraphValues GraphBuilder::aligned(GraphValues values) {
  Ints order = values.front().order;
  for (const GraphValue& value : values) {
    require(value.order.size() == order.size(), "its inputs differ in rank: {} and {}",
            list_text(values.front().shape), list_text(value.shape));
    if (std::is_sorted(order.begin(), order.end())) order = value.order;
  }
  for (GraphValue& value : values) value = arranged(value, order);
  return values;
}

GraphValue GraphBuilder::cast(const GraphValue& x, DataType type) {
  if (x.type == type) return x;
  if (x.number) {
    const Tensor converted = scalar_tensor(*x.number).cast(type);
    GraphValue result = constant("number", converted);
    result.number = to_vector<double>(converted).front();
    return result;
  }
  GraphValue result = node("Cast", {x}, {int_attribute("to", static_cast<int64_t>(type))});
  result.attachment = x.attachment;
  return result;
}

GraphValue GraphBuilder::combine(std::string op_type, const GraphValues& inputs) {
  int64_t rank = 0;
  for (const GraphValue& input : inputs) rank = std::max(rank, input.rank());
  GraphValues tensors;
  for (const GraphValue& input : inputs) {
    if (input.rank() > 0) tensors.push_back(unsqueeze(input, axis_range(0, rank - input.rank())));
  }
  if (tensors.empty()) return node(std::move(op_type), inputs);
  tensors = aligned(std::move(tensors));
  GraphValues operands;
  size_t next = 0;
  for (const GraphValue& input : inputs) operands.push_back(input.rank() > 0 ? tensors[next++] : input);
  return with_stored_order(value_of(node(std::move(op_type), operands).name), tensors.front().order);
}

GraphValue GraphBuilder::concat(const GraphValues& inputs, int64_t axis) {
  const GraphValues parts = aligned(inputs);
  return node("Concat", parts, {int_attribute("axis", parts.front().stored_axis(axis))});
}

GraphValue GraphBuilder::reduce(std::string op_type, const GraphValue& x, const Ints& axes, bool keep_axes) {
  Ints stored;
  for (const int64_t axis : axes) stored.push_back(x.stored_axis(axis));
  std::sort(stored.begin(), stored.end());
  GraphValue result =
      node(std::move(op_type), {x, ints("axes", stored)}, {int_attribute("keepdims", keep_axes ? 1 : 0)});
  if (result.rank() == x.rank()) return result;
  // The axes that remain go back into their logical order.
  Ints remaining;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t position = x.stored_axis(axis);
    const auto later = std::lower_bound(stored.begin(), stored.end(), position);
    if (later == stored.end() || *later != position) remaining.push_back(position - (later - stored.begin()));
  }
  return permuted(result, remaining);
}

GraphValue GraphBuilder::slice(const GraphValue& x, Ints axes, const Ints& starts, const Ints& ends,
                               const Ints& steps) {
  for (int64_t& axis : axes) axis = x.stored_axis(axis);
  return node("Slice", {x, ints("starts", starts), ints("ends", ends), ints("axes", axes),
                        steps.empty() ? GraphValue() : ints("steps", steps)});
}

GraphValue GraphBuilder::unsqueeze(const GraphValue& x, const Ints& axes) {
  return axes.empty() ? x : node("Unsqueeze", {plain(x), ints("axes", axes)});
}

GraphValue GraphBuilder::squeeze(const GraphValue& x, int64_t axis) {
  return node("Squeeze", {plain(x), ints("axes", {axis})});
}

GraphValue GraphBuilder::reshape(const GraphValue& x, const Dims& shape, GraphValues others) {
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
  GraphValues sizes;
  for (const Dim& size : shape)
    sizes.push_back(size.known() ? ints("size", {size.value()}) : find_size(size, others));
  return assume_shape(node("Reshape", {plain(x), concat(sizes, 0)}, {int_attribute("allowzero", 1)}), shape);
}

GraphValue GraphBuilder::assume_shape(const GraphValue& x, const Dims& shape) {
  facts_.at(x.name).shape = shape;
  return value_of(x.name);
}

GraphValue GraphBuilder::find_size(const Dim& size, const GraphValues& sources) {
  for (const GraphValue& source : sources) {
    const auto found = std::find(source.shape.begin(), source.shape.end(), size);
    if (found != source.shape.end()) return size_of(source, found - source.shape.begin());
  }
  return ints("size", {-1});
}

GraphValue GraphBuilder::size_of(const GraphValue& x, int64_t axis) {
  if (x.dim(axis).known()) return ints("size", {x.size(axis)});
  const int64_t stored = x.stored_axis(axis);
  return node("Shape", {x}, {int_attribute("start", stored), int_attribute("end", stored + 1)});
}

}  // namespace tercel
