#include "profile/join/join_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "profile/join/input_sizes.h"
#include "profile/join/node_names.h"
#include "profile/tensor_list.h"
#include "profile/totals/ascend_names.h"
#include "runtime/causes.h"

namespace tercel {
namespace {

struct JoinedNode {
  const Node* node = nullptr;
  Causes causes;
  /// At and after an operator that Tercel does not know, the causes are only those of what flows in.
  bool is_certain = true;
  /// The analysis renames the values of subgraphs, so it is asked only about the main graph.
  bool in_main_graph = true;
};

Analysis analyze_for_join(const ModelDef& model, std::vector<std::string>& warnings) {
  try {
    return analyze(model, /*allow_newer_opset=*/true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
    warnings.push_back(fmt::format("the model is joined by name only, without causes: {}", error.what()));
    return {};
  }
}

void add_inner_nodes(const Node& outer, std::vector<JoinedNode>& nodes) {
  for (const Attribute& attribute : outer.attributes) {
    for (const Graph& graph : attribute.graphs) {
      for (const Node& node : graph.nodes) {
        nodes.push_back({.node = &node, .in_main_graph = false});
        add_inner_nodes(node, nodes);
      }
    }
  }
}

std::vector<JoinedNode> nodes_with_causes(const ModelDef& model, const Analysis& analysis) {
  std::vector<JoinedNode> nodes;
  std::unordered_map<std::string_view, size_t> producers;
  for (const Node& node : model.graph.nodes) {
    JoinedNode joined{&node};
    for (const auto* values : {&node.inputs, &node.outputs}) {
      for (const std::string& value : *values) {
        const auto fact = analysis.facts.find(value);
        if (fact == analysis.facts.end()) continue;
        if (fact->second.kind != TypeKind::Unknown) {
          merge_causes(joined.causes, shape_causes(fact->second));
        } else if (const auto producer = producers.find(value); producer != producers.end()) {
          merge_causes(joined.causes, nodes[producer->second].causes);
          joined.is_certain = false;
        }
      }
    }
    for (const std::string& value : node.outputs) producers[value] = nodes.size();
    nodes.push_back(std::move(joined));
  }
  for (const Node& node : model.graph.nodes) add_inner_nodes(node, nodes);
  for (const Function& function : model.functions) {
    for (const Node& node : function.nodes) nodes.push_back({.node = &node, .in_main_graph = false});
  }
  return nodes;
}

class ModelJoiner {
 public:
  ModelJoiner(ProfileReport& report, const ModelDef& model)
      : report_(report),
        table_(*report.table),
        analysis_(analyze_for_join(model, report.warnings)),
        nodes_(nodes_with_causes(model, analysis_)) {
    for (uint32_t i = 0; i < nodes_.size(); ++i) names_.add(node_label(*nodes_[i].node), i);
  }

  ModelMatch join_all() {
    ModelMatch match;
    int64_t missed = 0;
    std::vector<const Node*> first_nodes(report_.operators.size());
    for (size_t i = 0; i < first_nodes.size(); ++i) {
      OperatorRow& row = report_.operators[i];
      const std::vector<uint32_t> nodes = nodes_of(row);
      describe_row(row, nodes);
      if (nodes.empty()) {
        missed += is_added_by_compiler(table_.tasks[row.example]) ? 0 : 1;
        continue;
      }
      ++match.matched;
      if (nodes_[nodes.front()].in_main_graph) first_nodes[i] = nodes_[nodes.front()].node;
    }
    if (missed > match.matched) {
      report_.warnings.push_back(fmt::format(
          "{} of {} matched a node of the model by name; check that the profile was taken from it",
          match.matched, counted(std::ssize(report_.operators), "operator")));
    }
    if (blames_an_input_) observed_sizes(first_nodes).write_options(match);
    return match;
  }

 private:
  bool is_added_by_compiler(const TaskRow& task) const {
    return inserted_length(table_.texts[task.name]) > 0 || is_communication(task, table_.texts);
  }

  std::vector<uint32_t> nodes_of(const OperatorRow& row) const {
    std::vector<uint32_t> found;
    std::unordered_set<uint32_t> seen;
    const auto add = [&](uint32_t node) {
      if (seen.insert(node).second) found.push_back(node);
    };
    if (table_.run) {
      for (const std::string& name : row.nodes) {
        if (const std::optional<uint32_t> node = names_.exactly(name)) add(*node);
      }
      return found;
    }
    const TaskRow& task = table_.tasks[row.example];
    for (std::string_view sources = table_.texts[task.sources]; !sources.empty();) {
      for (const uint32_t node : names_.within(take_listed(sources, '\n'))) add(node);
    }
    for (const uint32_t node : names_.within(table_.texts[task.name])) add(node);
    return found;
  }

  void describe_row(OperatorRow& row, std::span<const uint32_t> nodes) {
    row.nodes.clear();
    Causes causes;
    bool is_certain = true;
    for (const uint32_t node : nodes) {
      row.nodes.push_back(node_label(*nodes_[node].node));
      merge_causes(causes, nodes_[node].causes);
      is_certain = is_certain && nodes_[node].is_certain;
    }
    const bool is_dynamic =
        table_.tasks[row.example].state == ShapeState::Dynamic || row.shapes_varied == true;
    if (!is_dynamic || causes.empty()) return;
    for (const Cause& cause : causes) blames_an_input_ = blames_an_input_ || cause.kind != Cause::Kind::Data;
    if (row.cause.empty()) row.cause = causes_text(causes, analysis_) + (is_certain ? "" : ", probably");
  }

  InputSizes observed_sizes(std::span<const Node* const> first_nodes) const {
    InputSizes sizes(analysis_, table_);
    std::unordered_set<uint64_t> observed;
    for (size_t i = 0; i < table_.tasks.size(); ++i) {
      const uint32_t row = report_.operator_of_task[i];
      const TaskRow& task = table_.tasks[i];
      if (first_nodes[row] == nullptr) continue;
      if (!observed.insert(uint64_t{row} << 32 | static_cast<uint64_t>(task.inputs.shapes)).second) continue;
      sizes.observe(*first_nodes[row], task);
    }
    return sizes;
  }

  ProfileReport& report_;
  const TaskTable& table_;
  Analysis analysis_;
  std::vector<JoinedNode> nodes_;
  NodeNames names_;
  bool blames_an_input_ = false;
};

}  // namespace

void join_model(ProfileReport& report, const ModelDef& model) {
  report.model = ModelJoiner(report, model).join_all();
}

}  // namespace tercel
