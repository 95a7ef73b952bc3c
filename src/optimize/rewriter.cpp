#include "optimize/rewriter.h"

#include <algorithm>
#include <limits>

#include "base/memory_charge.h"
#include "base/text.h"
#include "graph/scope.h"
#include "ops/evaluate.h"
#include "optimize/expand.h"
#include "optimize/narrow.h"
#include "optimize/operator_bytes.h"
#include "tensor/weights.h"

namespace tercel {
namespace {

/// A folded constant may outgrow what it is made from by this much. Beyond it, computing beats storing.
constexpr int64_t kFoldedBytes = int64_t{1} << 20;

/// Once weights are widened, their size does not matter, as only constants can be packed.
int64_t folding_limit(const Node& node) {
  const bool widens =
      is_op(node, "Cast") || is_op(node, "DequantizeLinear") || is_op(node, "DequantizePacked");
  return widens ? std::numeric_limits<int64_t>::max() : kFoldedBytes;
}

/// Thrown past an operator whose subgraph needs something that has already been noted as missing.
struct SubgraphIncomplete : std::exception {};

bool is_unknown(const ValueInfo* info) { return info && info->kind == TypeKind::Unknown; }

/// What is known of a subgraph's output. Where inference has no rank or size, the declared one fills in.
Type inferred_output_type(const ValueInfo& info, const Type& declared) {
  Type type{.kind = TypeKind::Tensor, .element = info.type, .shape = declared.shape};
  if (!info.shape) return type;
  if (!type.shape || type.shape->size() != info.shape->size()) type.shape.emplace(info.shape->size());
  for (size_t axis = 0; axis < info.shape->size(); ++axis) {
    if ((*info.shape)[axis].known()) (*type.shape)[axis].size = (*info.shape)[axis].value();
  }
  return type;
}

}  // namespace

void Rewriter::apply(Analysis& analysis, std::span<const Rule> rules) {
  Rewriter(analysis, rules, /*top_level=*/true).walk(analysis.graph);
}

void Rewriter::walk(Graph& graph) {
  if (!rules_.empty()) {
    remove_dead_nodes(graph);
    count_uses(graph);
  }
  // The graph lends its vector, so that a pass never holds room for its nodes three times.
  pending_.swap(graph.nodes);
  std::reverse(pending_.begin(), pending_.end());
  while (!pending_.empty()) {
    Node node = std::move(pending_.back());
    pending_.pop_back();
    visit(std::move(node));
  }
  pending_.swap(graph.nodes);
  graph.nodes.assign(std::make_move_iterator(kept_.begin()), std::make_move_iterator(kept_.end()));
  if (!rules_.empty()) remove_dead_nodes(graph);
}

void Rewriter::visit(Node node) {
  for (std::string& input : node.inputs) {
    if (const auto found = forwarded_.find(input); found != forwarded_.end()) input = found->second;
  }
  current_ = &node;
  fails_if_reached_ = false;
  try {
    if (infer_or_expand(node) || (!fails_if_reached_ && apply_rules(node))) return replace(node);
  } catch (const SubgraphIncomplete&) {
    skip(node);
  } catch (const LocatedError&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) {
      throw LocatedError(error.code(), node.location, fmt::format("{}: {}", describe(node), error.what()));
    }
    note_missing(node, error.what());
    skip(node);
  }
  const Node& kept = kept_.emplace_back(std::move(node));
  if (fails_if_reached_ || rules_.empty()) return;
  for (const std::string& output : kept.outputs) producers_[output] = &kept;
}

/// Returns true if the node was expanded into a replacement.
bool Rewriter::infer_or_expand(Node& node) {
  const OpDef& definition = definition_of(node);
  while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
  const std::vector<const ValueInfo*> inputs = input_facts(node, analysis_);
  if (std::any_of(inputs.begin(), inputs.end(), is_unknown)) {
    skip(node);
    return false;
  }
  const NodeContext context(node, inputs);
  check_against_schema(context, definition.schema);
  if (auto nodes = expand(context, definition, analysis_)) {
    replacement_ = std::move(*nodes);
    return true;
  }
  const MemoryCharge tables(operator_bytes(node).while_built);
  const std::unique_ptr<Operator> op = definition.make(context);
  context.require_all_read();

  InferContext inferred(node, inputs, [&](std::string_view attribute, std::vector<ValueInfo> graph_inputs) {
    return infer_subgraph(node, attribute, std::move(graph_inputs));
  });
  infer_or_defer(*op, inferred);
  if (!fails_if_reached_ && !node.step) fold(*op, inferred);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (inferred.has_output(i)) analysis_.facts[node.outputs[i]] = std::move(inferred.outputs()[i]);
  }
  return false;
}

void Rewriter::fold(const Operator& op, InferContext& context) {
  const Node& node = context.node();
  if (analysis_.folding == Folding::SmallValues) {
    if (has_only_small_inputs(context)) fold_outputs(op, context, kShapeDataBytes, analysis_.allowance);
  } else if (analysis_.folding == Folding::All || !widens_weights(node, analysis_)) {
    fold_outputs(op, context, folding_limit(node), analysis_.allowance);
  }
}

/// An If may guard a branch that does not suit the shapes. Its types must still be right, but a shape error
/// waits for a run that takes the branch.
void Rewriter::infer_or_defer(const Operator& op, InferContext& context) {
  try {
    infer_outputs(op, context);
  } catch (const Error& error) {
    if (!in_branch_ || error.code() == ErrorCode::Unsupported || has_subgraphs(context.node())) throw;
    op.infer_types(context);
    for (ValueInfo& output : context.outputs()) {
      output = without_contents(output);
      output.shape.reset();
      output.rank_causes = context.data_causes();
    }
    fails_if_reached_ = true;
  }
}

std::vector<ValueInfo> Rewriter::infer_subgraph(Node& node, std::string_view attribute,
                                                std::vector<ValueInfo> inputs) {
  const auto named = [&](const Attribute& each) { return each.name == attribute; };
  Graph& graph = std::find_if(node.attributes.begin(), node.attributes.end(), named)->graphs.front();
  require(graph.inputs.size() == inputs.size(), "the graph '{}' must have {}, but has {}", attribute,
          counted(std::ssize(inputs), "input"), graph.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) analysis_.facts[graph.inputs[i].name] = std::move(inputs[i]);
  Rewriter inner(analysis_, rules_, /*top_level=*/false);
  inner.in_branch_ = in_branch_ || is_op(node, "If");
  inner.walk(graph);
  std::vector<ValueInfo> outputs;
  // A loop that never runs its body shapes its empty outputs by these.
  graph.value_infos.clear();
  for (const ValueDecl& output : graph.outputs) {
    if (is_unknown(&outputs.emplace_back(info(output.name)))) throw SubgraphIncomplete();
    const bool is_tensor = outputs.back().kind == TypeKind::Tensor && !outputs.back().optional;
    graph.value_infos.push_back(
        {.name = output.name,
         .type = is_tensor ? inferred_output_type(outputs.back(), output.type) : output.type});
  }
  return outputs;
}

/// Leaves the node's outputs unknown, but still looks for unsupported operators in its subgraphs.
void Rewriter::skip(const Node& node) {
  for (const std::string& output : node.outputs) analysis_.facts[output] = {};
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& graph : attribute.graphs) {
      for (const Node& inner : graph.nodes) {
        if (!inner.outputs.empty() && analysis_.facts.contains(inner.outputs.front())) continue;
        try {
          definition_of(inner);
        } catch (const Error& error) {
          note_missing(inner, error.what());
        }
        skip(inner);
      }
    }
  }
}

void Rewriter::note_missing(const Node& node, const std::string& what) {
  constexpr size_t kMostListed = 200;
  for (Missing& missing : analysis_.missing) {
    if (missing.what != what) continue;
    ++missing.count;
    return;
  }
  if (analysis_.missing.size() < kMostListed)
    analysis_.missing.push_back({what, describe(node), node.location});
}

bool Rewriter::apply_rules(const Node& node) {
  if (rules_.empty()) return false;
  const auto is_settled = [&](const std::string& name) { return name.empty() || constant(name); };
  if (std::all_of(node.outputs.begin(), node.outputs.end(), is_settled))
    return analysis_.folding != Folding::SmallValues;
  if (is_op(node, "Identity") && !pinned_.contains(node.outputs.front())) {
    forwarded_[node.outputs.front()] = node.inputs.front();
    uses_[node.inputs.front()] += uses_[node.outputs.front()];
    analysis_.facts.erase(node.outputs.front());
    return true;
  }
  const auto is_final = [&](const std::string& name) { return final_.contains(name); };
  if (std::any_of(node.outputs.begin(), node.outputs.end(), is_final)) return false;
  return std::any_of(rules_.begin(), rules_.end(), [&](Rule rule) { return rule(node, *this); });
}

void Rewriter::replace(const Node& node) {
  if (!rules_.empty()) {
    for (const Node& added : replacement_) count_uses(added);
    release_inputs(node);
  }
  pending_.insert(pending_.end(), std::make_move_iterator(replacement_.rbegin()),
                  std::make_move_iterator(replacement_.rend()));
  replacement_.clear();
  absorber_.reset();
}

void Rewriter::count_uses(const Graph& graph) {
  uses_.reserve(graph.nodes.size());
  producers_.reserve(graph.nodes.size());
  for (const ValueDecl& output : graph.outputs) {
    ++uses_[output.name];
    pinned_.insert(output.name);
  }
  for (const Node& node : graph.nodes) count_uses(node);
}

void Rewriter::count_uses(const Node& node) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) ++uses_[name];
  }
  for (const std::string& name : captured_values(node)) {
    ++uses_[name];
    pinned_.insert(name);
  }
}

/// Keeps the use counts exact for `sole_producer`, and frees each weight as soon as a rewrite supersedes it.
void Rewriter::release_inputs(const Node& node) {
  const auto is_unused = [&](const std::string& name) { return name.empty() || uses_[name] == 0; };
  const auto is_dead = [&](const Node& producer) {
    // It is asked once for each output. A wider node keeps its inputs until the pass ends, which is safe.
    constexpr size_t kMostOutputs = 64;
    const std::vector<std::string>& outputs = producer.outputs;
    return outputs.size() <= kMostOutputs && std::all_of(outputs.begin(), outputs.end(), is_unused);
  };
  for (std::vector<const Node*> unused{&node}; !unused.empty();) {
    const Node* next = unused.back();
    unused.pop_back();
    for (const std::string& input : next->inputs) {
      if (input.empty() || --uses_[input] > 0) continue;
      const auto producer = producers_.find(input);
      if (producer == producers_.end()) {
        const Tensor* superseded = top_level_ ? constant(input) : nullptr;
        if (!superseded) continue;
        drop_file_pages(*superseded);
        analysis_.facts.erase(input);
      } else if (is_dead(*producer->second)) {
        unused.push_back(producer->second);
        // Shape arithmetic is no part of the work.
        if (absorber_ && !info(input).content_causes)
          add_origins(replacement_[*absorber_], producer->second->origins);
      }
    }
  }
}

const Tensor* Rewriter::constant(const std::string& name) const {
  if (name.empty()) return nullptr;
  const std::optional<Tensor>& constant = info(name).constant;
  return constant ? &*constant : nullptr;
}

int64_t Rewriter::rank(const std::string& name) const {
  const std::optional<Dims>& shape = info(name).shape;
  return shape ? std::ssize(*shape) : -1;
}

bool Rewriter::is_used(const std::string& name) const {
  const auto found = name.empty() ? uses_.end() : uses_.find(name);
  return found != uses_.end() && found->second > 0;
}

const Node* Rewriter::producer(const std::string& name) const {
  const auto found = name.empty() ? producers_.end() : producers_.find(name);
  return found != producers_.end() ? found->second : nullptr;
}

const Node* Rewriter::producer(const std::string& name, std::string_view op_type) const {
  const Node* node = producer(name);
  return node && is_op(*node, op_type) ? node : nullptr;
}

const Node* Rewriter::sole_producer(const std::string& name, std::string_view op_type) const {
  return producer(name, op_type) ? sole_producer(name) : nullptr;
}

const Node* Rewriter::sole_producer(const std::string& name) const {
  const auto found = name.empty() ? producers_.end() : producers_.find(name);
  const bool is_sole = found != producers_.end() && found->second->outputs.size() == 1 && uses_.at(name) == 1;
  return is_sole ? found->second : nullptr;
}

std::optional<SumScaling> Rewriter::integer_sums(const std::string& name) const {
  const auto found = analysis_.integer_sums.find(name);
  return found == analysis_.integer_sums.end() ? std::nullopt : std::optional(found->second);
}

std::string Rewriter::add_constant(const Tensor& tensor) {
  std::string name = fresh("constant");
  analysis_.facts[name] = constant_info(tensor);
  return name;
}

void Rewriter::add(Node node) {
  if (node.origins.empty()) {
    node.origins = current_->origins;
    node.location = current_->location;
  }
  replacement_.push_back(std::move(node));
}

std::string Rewriter::add_value(std::string op_type, std::vector<std::string> inputs,
                                std::vector<Attribute> attributes) {
  std::string result = fresh(current_->outputs.front());
  add(make_node(std::move(op_type), std::move(inputs), result, std::move(attributes)));
  return result;
}

std::string Rewriter::add_cast(const std::string& name, DataType type) {
  return add_value("Cast", {name}, {int_attribute("to", static_cast<int64_t>(type))});
}

void Rewriter::add_final(Node node, bool absorbing) {
  if (absorbing && !absorber_) absorber_ = replacement_.size();
  for (const std::string& output : node.outputs) {
    if (!output.empty()) final_.insert(output);
  }
  add(std::move(node));
}

void Rewriter::add_absorbing(Node node) {
  if (!absorber_) absorber_ = replacement_.size();
  add(std::move(node));
}

void Rewriter::add_fused(Node producer) {
  add_origins(producer, current_->origins);
  producer.outputs = current_->outputs;
  add_absorbing(std::move(producer));
}

bool Rewriter::decline(std::string_view literal_reason) {
  current_->near_miss = literal_reason;
  return false;
}

bool Rewriter::forward(const std::string& source) {
  add(make_node("Identity", {source}, current_->outputs.front()));
  return true;
}

}  // namespace tercel
