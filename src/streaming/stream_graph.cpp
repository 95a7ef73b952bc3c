#include "streaming/stream_graph.h"

#include <algorithm>

#include "graph/scope.h"
#include "optimize/nodes.h"
#include "tensor/access.h"

namespace tercel {
namespace {

Type fixed_tensor_type(DataType element, const Shape& shape) {
  Type type{.kind = TypeKind::Tensor, .element = element, .shape = std::vector<DeclaredDim>()};
  for (const int64_t size : shape) type.shape->push_back({.size = size});
  return type;
}

}  // namespace

StreamGraph::StreamGraph(const ModelDef& whole, const Timeline& timeline)
    : timeline_(timeline), model_(whole) {
  for (const auto& [name, facts] : timeline.whole().facts) names_.fresh(name);
  for (const Node& each : whole.graph.nodes) names_.fresh(each.name);
  model_.graph.nodes.clear();
  model_.graph.value_infos.clear();
}

FrameRun StreamGraph::frames_like(const std::string& value, int64_t count) const {
  const ValueInfo& facts = timeline_.whole().facts.at(value);
  const TimeAxis& time = *timeline_.time_of(value);
  FrameRun frames{.axis = time.axis, .shape = static_shape(facts).value(), .type = facts.type};
  frames.shape[time.axis] = count * time.sequences;
  return frames;
}

std::string StreamGraph::constant(const Tensor& tensor) {
  return model_.graph.initializers
      .emplace_back(NamedTensor{.name = fresh(scope_ + "/constant"), .tensor = tensor})
      .name;
}

std::string StreamGraph::node(std::string op_type, std::vector<std::string> inputs,
                              std::vector<Attribute> attributes) {
  const std::string name = fresh(fmt::format("{}/{}", scope_, op_type));
  add({.name = name,
       .op_type = std::move(op_type),
       .inputs = std::move(inputs),
       .outputs = {name},
       .attributes = std::move(attributes)});
  return name;
}

void StreamGraph::add(Node node) {
  node.opset = 0;
  node.origins.clear();
  node.location.reset();
  model_.graph.nodes.push_back(std::move(node));
}

void StreamGraph::set_time_padding(Node& copy, const Node& whole, int64_t axis, const SlidingWindow& window) {
  const Analysis& analysis = timeline_.whole();
  if (!is_op(whole, "Pad") && !is_op(whole, "Slice")) {
    if (axis < 2) return;
    std::vector<int64_t> pads = explicit_pads(whole, analysis);
    pads[axis - 2] = window.before;
    pads[pads.size() / 2 + axis - 2] = window.after;
    if (string_of(whole, "auto_pad", "NOTSET") != "NOTSET")
      std::erase_if(copy.attributes, [](const Attribute& each) {
        return each.name == "auto_pad" || each.name == "ceil_mode";
      });
    return set_attribute(copy, ints_attribute("pads", pads));
  }
  const std::vector<int64_t> axes = listed_axes(whole, analysis);
  const size_t i = std::ranges::find(axes, axis) - axes.begin();
  if (i == axes.size()) return;
  const auto replace = [&](size_t input, std::initializer_list<std::pair<size_t, int64_t>> changes) {
    std::vector<int64_t> values = constant_input(whole, input, analysis);
    for (const auto& [position, value] : changes) values[position] = value;
    copy.inputs[input] = constant(vector_tensor(values).cast(analysis.facts.at(whole.inputs[input]).type));
  };
  if (is_op(whole, "Pad")) return replace(1, {{i, window.before}, {axes.size() + i, window.after}});
  replace(1, {{i, 0}});
  replace(2, {{i, INT32_MAX}});
}

std::vector<FrameRun> StreamGraph::apply(const Node& whole, std::span<const FrameRun> inputs, int64_t count,
                                         const SlidingWindow& window) {
  set_scope(whole);
  Node copy = whole;
  copy.name = fresh(scope_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].name.empty()) copy.inputs[i] = inputs[i].name;
  }
  std::vector<FrameRun> results;
  for (std::string& output : copy.outputs) {
    FrameRun& result =
        results.emplace_back(timeline_.time_of(output) ? frames_like(output, count) : FrameRun());
    if (!output.empty()) result.name = output = fresh(output);
  }
  const auto is = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, whole.op_type) > 0;
  };
  if (is({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) {
    copy.op_type = "Reshape";
    copy.inputs = {copy.inputs[0], constant(vector_tensor(results[0].shape))};
    copy.attributes.clear();
  } else if (is({"Conv", "MaxPool", "AveragePool", "LpPool", "Pad", "Slice"})) {
    set_time_padding(copy, whole, inputs[0].axis, window);
  }
  add(std::move(copy));
  return results;
}

FrameRun StreamGraph::slice(const FrameRun& x, int64_t begin, int64_t end, int64_t step) {
  FrameRun part = x;
  part.shape[x.axis] = std::max<int64_t>((end - begin + step - 1) / step, 0);
  if (part.count() == x.count() || part.count() == 0) return part;
  const auto one = [&](int64_t value) { return constant(vector_tensor(std::vector{value})); };
  part.name = node("Slice", {x.name, one(begin), one(end), one(x.axis), one(step)});
  return part;
}

FrameRun StreamGraph::concat(std::vector<FrameRun> parts) {
  std::erase_if(parts, [](const FrameRun& part) { return part.name.empty() || part.count() == 0; });
  FrameRun joined = parts.front();
  if (parts.size() == 1) return joined;
  std::vector<std::string> names;
  joined.shape[joined.axis] = 0;
  for (const FrameRun& part : parts) {
    names.push_back(part.name);
    joined.shape[joined.axis] += part.count();
  }
  joined.name = node("Concat", std::move(names), {int_attribute("axis", joined.axis)});
  return joined;
}

std::string StreamGraph::add_state(const Tensor& start) {
  std::string name = fresh(scope_ + "/state");
  model_.graph.inputs.push_back({.name = name, .type = fixed_tensor_type(start.type(), start.shape())});
  model_.graph.initializers.push_back({.name = name, .tensor = start});
  return name;
}

void StreamGraph::update_state(const std::string& input, const std::string& next) {
  ValueDecl output = *std::ranges::find(model_.graph.inputs, input, &ValueDecl::name);
  output.name = fresh(input + "_next");
  add({.op_type = "Identity", .inputs = {next}, .outputs = {output.name}});
  declare_state(model_, {input, output.name});
  state_outputs_.push_back(std::move(output));
}

FrameRun StreamGraph::with_history(const FrameRun& x, int64_t count, double fill) {
  if (count <= 0) return x;
  FrameRun past = x;
  past.shape[x.axis] = count;
  past.name =
      add_state(repeated_to(scalar_tensor(fill).cast(x.type).reshape(Shape(x.shape.size(), 1)), past.shape));
  FrameRun all = concat({past, x});
  update_state(past.name, slice(all, x.count(), all.count()).name);
  return all;
}

ModelDef StreamGraph::finish(const std::unordered_map<std::string, FrameRun>& ends) && {
  Graph& graph = model_.graph;
  for (std::vector<ValueDecl>* values : {&graph.inputs, &graph.outputs}) {
    for (ValueDecl& value : *values) {
      const auto found = ends.find(value.name);
      if (found != ends.end()) {
        value.type = fixed_tensor_type(found->second.type, found->second.shape);
        if (found->second.name != value.name)
          add({.op_type = "Identity", .inputs = {found->second.name}, .outputs = {value.name}});
      } else if (values == &graph.outputs) {
        const ValueInfo& facts = timeline_.whole().facts.at(value.name);
        if (const std::optional<Shape> shape = static_shape(facts))
          value.type = fixed_tensor_type(facts.type, *shape);
      }
    }
  }
  graph.outputs.insert(graph.outputs.end(), state_outputs_.begin(), state_outputs_.end());
  remove_dead_nodes(graph);
  std::unordered_set<std::string> used;
  for (const ValueDecl& input : graph.inputs) used.insert(input.name);
  for (const ValueDecl& output : graph.outputs) used.insert(output.name);
  for (const Node& each : graph.nodes) {
    for (std::string& name : used_values(each)) used.insert(std::move(name));
  }
  std::erase_if(graph.initializers, [&](const NamedTensor& each) { return !used.contains(each.name); });
  return std::move(model_);
}

}  // namespace tercel
