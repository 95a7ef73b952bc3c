#include "runtime/summary.h"

#include <algorithm>
#include <map>

#include "base/mapped_file.h"
#include "base/memory_budget.h"
#include "ops/evaluate.h"
#include "ops/registry.h"
#include "optimize/newer_opsets.h"
#include "optimize/nodes.h"
#include "runtime/defaults.h"
#include "runtime/plain_steps.h"
#include "runtime/plan.h"
#include "tensor/data_type.h"

namespace tercel {
namespace {

void count_weight(DataType type, const Shape& shape, ModelSummary& summary) {
  const int64_t count = element_count(shape);
  summary.weight_bytes = checked_add(summary.weight_bytes, bytes_for(type, count));
  if (!shape.empty() && is_number(type) && type != DataType::Int64) summary.parameters += count;
}

void count_weights(const Graph& graph, ModelSummary& summary);

void count_weights(std::span<const NamedTensor> dense, std::span<const SparseTensor> sparse,
                   ModelSummary& summary) {
  for (const NamedTensor& each : dense) count_weight(each.tensor.type(), each.tensor.shape(), summary);
  for (const SparseTensor& each : sparse) count_weight(each.values.tensor.type(), each.shape, summary);
}

void count_weights(std::span<const Node> nodes, ModelSummary& summary) {
  for (const Node& node : nodes) {
    for (const Attribute& attribute : node.attributes) {
      for (const Graph& graph : attribute.graphs) count_weights(graph, summary);
      if (node.op_type == "Constant") count_weights(attribute.tensors, attribute.sparse_tensors, summary);
    }
  }
}

void count_weights(const Graph& graph, ModelSummary& summary) {
  count_weights(graph.initializers, graph.sparse_initializers, summary);
  count_weights(graph.nodes, summary);
}

/// Tells each of the file's nodes static or dynamic, and gathers the causes.
class OperatorSorter {
 public:
  OperatorSorter(const Analysis& analysis, std::vector<CauseSummary>& causes)
      : analysis_(analysis), causes_(causes) {}

  OperatorSummary summarize_node(const Node& node) {
    const bool is_standard = node.domain.empty() || node.domain == "ai.onnx";
    OperatorSummary op{node_label(node), is_standard ? node.op_type : node.domain + "." + node.op_type};
    for (const std::string& name : node.inputs) {
      if (!name.empty()) take_in(analysis_.facts.at(name), op);
    }
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      op.outputs.push_back({name, without_contents(analysis_.facts.at(name))});
      take_in(op.outputs.back().info, op);
    }
    return op;
  }

 private:
  void take_in(const ValueInfo& value, OperatorSummary& op) {
    if (value.kind == TypeKind::Unknown) {
      if (op.state == ShapeState::Static) op.state = ShapeState::Unknown;
    } else if (!static_shape(value)) {
      op.state = ShapeState::Dynamic;
      for (const Cause& cause : shape_causes(value)) blame(explain_cause(cause, analysis_), op);
    }
  }

  void blame(CauseSummary cause, OperatorSummary& op) {
    const auto [entry, is_new] = positions_.try_emplace(cause.text, causes_.size());
    if (is_new) causes_.push_back(std::move(cause));
    if (std::find(op.causes.begin(), op.causes.end(), entry->second) != op.causes.end()) return;
    op.causes.push_back(entry->second);
    ++causes_[entry->second].operators;
  }

  const Analysis& analysis_;
  std::vector<CauseSummary>& causes_;
  std::map<std::string, size_t> positions_;
};

/// How often a subgraph runs is up to the data, so only one without arithmetic has a known cost.
Cost flops_of_subgraphs(const Node& node, const Analysis& analysis);

Cost flops_of(const Node& node, const Analysis& analysis) {
  for (const std::string& name : node.outputs) {
    if (!name.empty() && analysis.facts.at(name).kind == TypeKind::Unknown) return {};
  }
  if (has_subgraphs(node)) return flops_of_subgraphs(node, analysis);
  try {
    const std::vector<const ValueInfo*> inputs = input_facts(node, analysis);
    const std::unique_ptr<Operator> op = definition_of(node).make(NodeContext(node, inputs));
    InferContext context(node, inputs);
    infer_outputs(*op, context);
    return {checked_mul(count_multiply_adds(*op, context).value(), 2), true};
  } catch (const Error&) {
    return {};  // The count needs a rank or a size that is not known.
  }
}

Cost flops_of_subgraphs(const Node& node, const Analysis& analysis) {
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& graph : attribute.graphs) {
      for (const Node& inner : graph.nodes) {
        if (const Cost cost = flops_of(inner, analysis); !cost.complete || cost.amount > 0) return {};
      }
    }
  }
  return {0, true};
}

/// The file's operators by the names that `name_by_position` gives them, which nodes keep as their origins.
std::unordered_map<std::string, OperatorSummary*> operators_by_origin(ModelSummary& summary) {
  std::unordered_map<std::string, OperatorSummary*> operators;
  for (size_t i = 0; i < summary.operators.size(); ++i) operators[std::to_string(i)] = &summary.operators[i];
  return operators;
}

void count_flops(const Analysis& analysis, ModelSummary& summary) {
  const auto operators = operators_by_origin(summary);
  for (OperatorSummary& op : summary.operators) op.flops = {0, true};
  Cost total{0, true};
  for (const Node& node : analysis.graph.nodes) {
    const Cost cost = flops_of(node, analysis);
    total += cost;
    if (const auto found = operators.find(node.origins.front()); found != operators.end())
      found->second->flops += cost;
  }
  summary.flops = total;
}

void record_steps(const Program& program, ModelSummary& summary) {
  const auto operators = operators_by_origin(summary);
  std::vector<std::string>& types = summary.steps.emplace();
  for (const Step& step : program.steps) {
    for (const std::string& origin : step.node.origins) {
      const auto found = operators.find(origin);
      if (found == operators.end()) continue;
      found->second->steps.push_back(types.size());
      if (origin == step.node.origins.front() && !step.node.near_miss.empty())
        found->second->near_miss = step.node.near_miss;
    }
    types.emplace_back(familiar_type(step.node));
  }
}

/// Loads the model as a session does, and plans a run. The costs are filled in as they become known.
void count_memory(const ModelDef& model, ModelSummary& summary) {
  MemoryBudget load_budget(INT64_MAX);
  std::vector<InputSignature> inputs;
  Program program;
  std::unique_ptr<InputsWithDefaults> defaults;
  {
    const MemoryBudget::Scope scope(load_budget, MemoryBudget::Scope::Work::Load);
    Analysis analysis = analyze(model, /*allow_newer_opset=*/true);
    count_flops(analysis, summary);
    if (!analysis.missing.empty()) return;
    for (const ValueDecl& input : analysis.graph.inputs) {
      const ValueInfo& info = analysis.facts.at(input.name);
      const std::optional<Shape> shape = static_shape(info);
      inputs.push_back(shape ? InputSignature{info.type, *shape} : InputSignature{});
    }
    program = compile(std::move(analysis), /*threads=*/1, /*optimize=*/true);
    defaults = InputsWithDefaults::of(model, inputs.size());
  }
  record_steps(program, summary);
  summary.load_bytes = {load_budget.peak(), true};
  summary.session_bytes = {load_budget.used(), true};
  summary.peak_bytes = {load_budget.peak(), false};

  // A task's tables can grow with the declared shapes, which cost the file nothing.
  constexpr int64_t kMostPlanningBytes = int64_t{256} << 20;
  MemoryBudget plan_budget(kMostPlanningBytes + load_budget.peak());
  const MemoryBudget::Scope scope(plan_budget, MemoryBudget::Scope::Work::Run);
  const Plan plan = make_plan(program, std::move(inputs));
  summary.arena_bytes = {plan.arena_bytes, plan.is_last};
  int64_t running = checked_add(load_budget.used() + plan_budget.peak(), plan.arena_bytes);
  for (const std::optional<size_t>& direct : plan.direct_outputs) {
    if (direct)
      running = checked_add(running, bytes_for(plan.in_caller[*direct].type, plan.in_caller[*direct].size));
  }
  summary.peak_bytes = {std::max(load_budget.peak(), running), summary.arena_bytes.complete};
}

/// Names need not be unique, so each node is named by its position. That goes for the nodes in its subgraphs
/// too, which take its place if it is an If with a constant condition.
void name_by_position(Node& node, const std::string& position) {
  node.name = position;
  for (Attribute& attribute : node.attributes) {
    for (Graph& graph : attribute.graphs) {
      for (Node& inner : graph.nodes) name_by_position(inner, position);
    }
  }
}

void mark_plain_operators(const ModelDef& model, ModelSummary& summary) {
  MemoryBudget budget(INT64_MAX);
  const MemoryBudget::Scope scope(budget, MemoryBudget::Scope::Work::Load);
  const auto operators = operators_by_origin(summary);
  for (const std::string& origin : origins_of_plain_steps(analyze(model, /*allow_newer_opset=*/true))) {
    if (const auto found = operators.find(origin); found != operators.end())
      found->second->takes_plain_path = true;
  }
}

void fix_open_sizes_at_one(ModelDef& model, ModelSummary& summary) {
  for (ValueDecl& input : model.graph.inputs) {
    if (!input.type.shape) continue;
    for (DeclaredDim& dim : *input.type.shape) {
      if (fixed_size(dim)) continue;
      dim.size = 1;
      summary.open_dims_as_one = true;
    }
  }
}

void estimate_costs(ModelDef model, ModelSummary& summary) {
  for (size_t i = 0; i < model.graph.nodes.size(); ++i)
    name_by_position(model.graph.nodes[i], std::to_string(i));
  try {
    mark_plain_operators(model, summary);
    fix_open_sizes_at_one(model, summary);
    count_memory(model, summary);
  } catch (const Error& error) {
    // The costs stay unknown: an image of 1 by 1, for instance, is too small for most networks.
    if (error.code() == ErrorCode::Internal) throw;
  }
}

std::vector<ValueSummary> summarize_values(std::span<const ValueDecl> values, const Analysis& analysis) {
  std::vector<ValueSummary> summaries;
  for (const ValueDecl& value : values) {
    summaries.push_back({value.name, without_contents(analysis.facts.at(value.name))});
  }
  return summaries;
}

ModelSummary summarize_graph(const ModelDef& model) {
  const Analysis analysis = analyze(model, /*allow_newer_opset=*/true);
  ModelSummary summary{.inputs = summarize_values(analysis.graph.inputs, analysis),
                       .outputs = summarize_values(analysis.graph.outputs, analysis),
                       .missing = analysis.missing,
                       .warnings = analysis.warnings};
  OperatorSorter sorter(analysis, summary.causes);
  for (const Node& node : model.graph.nodes) summary.operators.push_back(sorter.summarize_node(node));
  count_weights(model.graph, summary);
  for (const Function& function : model.functions) count_weights(function.nodes, summary);
  if (!model.allow_newer_opset) {
    for (Missing& opset : newer_opsets(model)) summary.missing.push_back(std::move(opset));
  }
  return summary;
}

}  // namespace

ModelSummary summarize(const ModelDef& model) {
  return read_in_place(model.source.files, [&] {
    ModelSummary summary = summarize_graph(model);
    estimate_costs(model, summary);
    return summary;
  });
}

}  // namespace tercel
