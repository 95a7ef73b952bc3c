#include "profile/compare/node_groups.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <unordered_map>

#include "graph/graph.h"
#include "profile/join/node_names.h"
#include "profile/tensor_list.h"
#include "profile/totals/sums.h"

namespace tercel {
namespace {

/// ONNX Runtime's quantiser renames the nodes that it replaces, and the values before a quantised output.
std::string_view name_before_quantising(std::string_view node) {
  for (const std::string_view suffix : {"_quant", "_QuantizeLinear_Input"}) {
    if (node.ends_with(suffix)) node.remove_suffix(suffix.size());
  }
  return node;
}

void absorb_operator(ComparedOperator& sum, ComparedOperator& more) {
  for (const auto side : {&ComparedOperator::before, &ComparedOperator::after}) {
    add_total((sum.*side).total, (more.*side).total);
    (sum.*side).p10_us += (more.*side).p10_us;
    (sum.*side).p90_us += (more.*side).p90_us;
  }
  std::move(more.nodes.begin(), more.nodes.end(), std::back_inserter(sum.nodes));
}

/// It is named after the longest operator on the side that fused more.
ComparedOperator merged_operators(std::vector<ComparedOperator>& all, std::span<const uint32_t> members) {
  ComparedOperator group;
  for (const uint32_t member : members) absorb_operator(group, all[member]);
  const int64_t earlier = group.before.total.tasks;
  const int64_t later = group.after.total.tasks;
  const auto side =
      later == 0 || (earlier > 0 && earlier < later) ? &ComparedOperator::before : &ComparedOperator::after;
  const auto weight = [&](uint32_t member) {
    return std::pair((all[member].*side).total.ns, (all[member].*side).total.tasks);
  };
  const uint32_t longest = *std::max_element(members.begin(), members.end(),
                                             [&](uint32_t a, uint32_t b) { return weight(a) < weight(b); });
  group.name = all[longest].name;
  group.type = all[longest].type;
  return group;
}

/// Disjoint sets of operators. The first of each set stands for it.
class NodeGroups {
 public:
  NodeGroups(std::vector<ComparedOperator>& operators, const ModelDef* model)
      : operators_(operators), model_(model), parents_(operators.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (uint32_t i = 0; model != nullptr && i < model->graph.nodes.size(); ++i)
      model_names_.add(node_label(model->graph.nodes[i]), i);
  }

  void link_tasks(const TaskTable& table, std::span<const std::optional<uint32_t>> pair_of_task) {
    // An operator's many tasks mostly have the same sources.
    std::vector<std::optional<TextId>> linked(operators_.size());
    for (size_t i = 0; i < table.tasks.size(); ++i) {
      const TaskRow& task = table.tasks[i];
      const std::optional<uint32_t> pair = pair_of_task[i];
      if (!pair || linked[*pair] == task.sources) continue;
      linked[*pair] = task.sources;
      if (table.run) {
        link(*pair, table.texts[task.name]);
      } else {
        link_parts(*pair, table.texts[task.name]);
      }
      for (std::string_view sources = table.texts[task.sources]; !sources.empty();) {
        const std::string_view source = take_listed(sources, '\n');
        if (table.run || !link_parts(*pair, source)) link(*pair, source);
      }
    }
  }

  void merge() {
    if (owners_.empty()) return;
    // An operator that lists no nodes may be one that another has fused.
    for (uint32_t i = 0; i < operators_.size(); ++i) {
      if (owners_.contains(std::string(operators_[i].name))) link(i, operators_[i].name);
    }
    std::map<uint32_t, std::vector<uint32_t>> groups;
    for (uint32_t i = 0; i < operators_.size(); ++i) groups[first_of(i)].push_back(i);
    std::vector<ComparedOperator> merged;
    merged.reserve(groups.size());
    for (const auto& entry : groups) merged.push_back(merged_operators(operators_, entry.second));
    operators_ = std::move(merged);
  }

 private:
  uint32_t first_of(uint32_t pair) {
    while (parents_[pair] != pair) pair = parents_[pair] = parents_[parents_[pair]];
    return pair;
  }

  void link(uint32_t pair, std::string_view node) {
    if (node.empty()) return;
    const auto [owner, is_new] = owners_.try_emplace(std::string(name_before_quantising(node)), pair);
    if (is_new) operators_[pair].nodes.emplace_back(node);
    const uint32_t one = first_of(pair);
    const uint32_t other = first_of(owner->second);
    parents_[std::max(one, other)] = std::min(one, other);
  }

  /// False if a capture's name is not made of the model's nodes.
  bool link_parts(uint32_t pair, std::string_view name) {
    if (model_ == nullptr) return false;
    const std::vector<uint32_t> nodes = model_names_.within(name);
    for (const uint32_t node : nodes) link(pair, node_label(model_->graph.nodes[node]));
    return !nodes.empty();
  }

  std::vector<ComparedOperator>& operators_;
  const ModelDef* model_;
  NodeNames model_names_;
  std::vector<uint32_t> parents_;
  /// For each node, the first operator that stands for it.
  std::unordered_map<std::string, uint32_t> owners_;
};

}  // namespace

void group_by_nodes(OperatorPairs& pairs, const TaskTable& before, const TaskTable& after,
                    const ModelDef* model) {
  if (pairs.only_types()) return;
  NodeGroups groups(pairs.all(), model);
  groups.link_tasks(before, pairs.pair_of_task());
  groups.link_tasks(after, pairs.pair_of_task().subspan(before.tasks.size()));
  groups.merge();
}

}  // namespace tercel
