#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "optimize/analysis.h"
#include "optimize/nodes.h"

namespace tercel {

class InferContext;
class Operator;
class Rewriter;

/// Looks at one node, and back at what produces its inputs. To replace the node, it adds others that define
/// the same outputs and returns true. They are inferred and offered to the rules in their turn, and whatever
/// is left unused disappears.
using Rule = bool (*)(const Node& node, Rewriter& rewriter);

/// One pass over a graph and its subgraphs, in order: it infers each node and then offers it to the rules.
class Rewriter {
 public:
  /// With no rules, the pass only expands and infers.
  static void apply(Analysis& analysis, std::span<const Rule> rules);

  const ValueInfo& info(const std::string& name) const { return analysis_.facts.at(name); }
  std::vector<const ValueInfo*> input_infos(const Node& node) const { return input_facts(node, analysis_); }
  /// Null if the name is empty or the value is not constant. It may be unaligned.
  const Tensor* constant(const std::string& name) const;
  /// The rank of a tensor, or -1 if it is unknown.
  int64_t rank(const std::string& name) const;
  /// The type that the model gives a value: see `Analysis::widened_from`.
  DataType written_type(const std::string& name) const {
    const auto found = analysis_.widened_from.find(name);
    return found == analysis_.widened_from.end() ? info(name).type : found->second;
  }

  /// False if no node and no output of the graph reads `name`.
  bool is_used(const std::string& name) const;
  /// The node of this graph that produces `name`, or null.
  const Node* producer(const std::string& name) const;
  /// The same, if it is of type `op_type`.
  const Node* producer(const std::string& name, std::string_view op_type) const;
  /// The same, but only if one input of one node is all that uses the producer, so that it can be absorbed.
  const Node* sole_producer(const std::string& name, std::string_view op_type) const;
  /// The same for a producer of any type.
  const Node* sole_producer(const std::string& name) const;

  /// Set if `name` is the result of a product whose sums must be exact: see `Analysis::integer_sums`.
  std::optional<SumScaling> integer_sums(const std::string& name) const;
  void note_integer_sums(const std::string& name, SumScaling scaling) {
    analysis_.integer_sums[name] = scaling;
  }

  std::string fresh(const std::string& hint) { return analysis_.names.fresh(hint); }
  std::string add_constant(const Tensor& tensor);
  /// Adds a node to the replacement. By default it stands for the same nodes of the file as the one replaced.
  void add(Node node);
  /// Adds a standard node with one output, and returns that output's new name. Nothing is known of the value
  /// until the rule has returned.
  std::string add_value(std::string op_type, std::vector<std::string> inputs,
                        std::vector<Attribute> attributes = {});
  std::string add_cast(const std::string& name, DataType type);
  /// Adds a node that no rule of this pass is offered, because one might undo what was just done.
  void add_final(Node node, bool absorbing = false);
  /// Adds a node that also stands for the earlier ones which the replacement leaves unused.
  void add_absorbing(Node node);
  /// Adds `producer` again, now with the outputs of the node being replaced, which it has absorbed.
  void add_fused(Node producer);
  /// Replaces the node by the value `source`, which its one output equals.
  bool forward(const std::string& source);
  /// Records why a rule that nearly matched leaves the node alone, for `inspect`. Returns false.
  bool decline(std::string_view literal_reason);

 private:
  Rewriter(Analysis& analysis, std::span<const Rule> rules, bool top_level)
      : analysis_(analysis), rules_(rules), top_level_(top_level) {}

  void walk(Graph& graph);
  void visit(Node node);
  bool infer_or_expand(Node& node);
  void fold(const Operator& op, InferContext& context);
  void infer_or_defer(const Operator& op, InferContext& context);
  std::vector<ValueInfo> infer_subgraph(Node& node, std::string_view attribute,
                                        std::vector<ValueInfo> inputs);
  void skip(const Node& node);
  void note_missing(const Node& node, const std::string& what);
  bool apply_rules(const Node& node);
  void replace(const Node& node);
  void count_uses(const Graph& graph);
  void count_uses(const Node& node);
  void release_inputs(const Node& node);

  Analysis& analysis_;
  std::span<const Rule> rules_;
  bool top_level_;
  /// Inside a branch of an If, and at a node there whose shapes are wrong, which no rule may touch.
  bool in_branch_ = false;
  bool fails_if_reached_ = false;

  /// The nodes still to visit, last first; those that have been kept; and the replacement being built.
  std::vector<Node> pending_;
  std::deque<Node> kept_;
  std::vector<Node> replacement_;
  /// The position in `replacement_` of the first node given to `add_absorbing`.
  std::optional<size_t> absorber_;
  Node* current_ = nullptr;

  /// These and all below serve only the rules, and stay empty in a pass without any.
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, int64_t> uses_;
  std::unordered_map<std::string, std::string> forwarded_;
  /// Names that must stay: the graph's outputs, and what subgraphs capture.
  std::unordered_set<std::string> pinned_;
  /// The outputs of the nodes given to `add_final`.
  std::unordered_set<std::string> final_;
};

}  // namespace tercel
