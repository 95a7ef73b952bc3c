#include "graph/scope.h"

#include <deque>
#include <unordered_map>

#include "base/error.h"

namespace tercel {

std::unordered_set<std::string> given_values(const Graph& graph) {
  std::unordered_set<std::string> names;
  for (const ValueDecl& input : graph.inputs) names.insert(input.name);
  for (const NamedTensor& initializer : graph.initializers) names.insert(initializer.name);
  for (const SparseTensor& initializer : graph.sparse_initializers) names.insert(initializer.values.name);
  return names;
}

std::vector<std::string> captured_values(const Graph& graph) {
  std::unordered_set<std::string> seen = given_values(graph);
  for (const Node& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string> captured;
  const auto use = [&](const std::string& name) {
    if (seen.insert(name).second) captured.push_back(name);
  };
  for (const Node& node : graph.nodes) {
    for (const std::string& name : used_values(node)) use(name);
  }
  for (const ValueDecl& output : graph.outputs) use(output.name);
  return captured;
}

std::vector<std::string> captured_values(const Node& node) {
  std::vector<std::string> names;
  for (const Attribute& attribute : node.attributes) {
    for (const Graph& graph : attribute.graphs) {
      for (std::string& name : captured_values(graph)) names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<std::string> used_values(const Node& node) {
  std::vector<std::string> names = captured_values(node);
  names.insert(names.begin(), node.inputs.begin(), node.inputs.end());
  std::erase(names, "");
  return names;
}

void sort_nodes(Graph& graph) {
  std::vector<Node>& nodes = graph.nodes;
  std::unordered_map<std::string, std::size_t> producers;
  producers.reserve(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) producers.emplace(output, i);
  }

  // Depth first, on a stack of our own: a chain may be far longer than the call stack allows.
  enum class State { Waiting, Open, Placed };
  struct Visit {
    std::size_t node;
    std::vector<std::string> pending;
  };
  std::vector<State> states(nodes.size(), State::Waiting);
  std::vector<Visit> stack;
  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  const auto open = [&](std::size_t node) {
    if (states[node] != State::Waiting) return;
    states[node] = State::Open;
    stack.push_back({node, used_values(nodes[node])});
  };
  for (std::size_t root = 0; root < nodes.size(); ++root) {
    for (open(root); !stack.empty();) {
      Visit& visit = stack.back();
      if (visit.pending.empty()) {
        states[visit.node] = State::Placed;
        sorted.push_back(std::move(nodes[visit.node]));
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(visit.pending.back());
      visit.pending.pop_back();
      if (producer == producers.end()) continue;
      if (states[producer->second] == State::Open) {
        const Node& node = nodes[visit.node];
        throw LocatedError(ErrorCode::InvalidModel, node.location,
                           fmt::format("{} is part of a cycle: its input '{}' depends on its own output",
                                       describe(node), producer->first));
      }
      open(producer->second);
    }
  }
  nodes = std::move(sorted);
}

void remove_dead_nodes(Graph& graph) {
  // A name leaves at the node that defines it, so the set stays small however long the graph is.
  std::unordered_set<std::string_view> needed;
  std::deque<std::string> captured;
  for (const ValueDecl& output : graph.outputs) needed.insert(output.name);
  auto kept = graph.nodes.rbegin();
  for (auto node = kept; node != graph.nodes.rend(); ++node) {
    std::size_t needed_outputs = 0;
    for (const std::string& name : node->outputs) needed_outputs += needed.erase(name);
    if (needed_outputs == 0) continue;
    if (kept != node) *kept = std::move(*node);
    for (const std::string& name : kept->inputs) {
      if (!name.empty()) needed.insert(name);
    }
    for (std::string& name : captured_values(*kept)) needed.insert(captured.emplace_back(std::move(name)));
    ++kept;
  }
  graph.nodes.erase(graph.nodes.begin(), kept.base());
}

}  // namespace tercel
