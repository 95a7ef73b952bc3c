#include <algorithm>

#include "optimize/match.h"
#include "optimize/rules.h"
#include "steps/chain_link.h"

namespace tercel {
namespace {

std::vector<ChainLink> links_for(const Node& node, const Rewriter& rewriter) {
  if (node.outputs.size() != 1 || !gives_floats(node, rewriter)) return {};
  const std::vector<const ValueInfo*> inputs = rewriter.input_infos(node);
  return chain_links_of(NodeContext(node, inputs));
}

/// Small tensors stay in the cache anyway, and what shapes decide is left for the plan to fold.
bool is_worth_a_chain(const ValueInfo& info) {
  constexpr int64_t kLeastElements = 1024;
  const std::optional<Shape> shape = static_shape(info);
  return !info.content_causes && (!shape || element_count(*shape) >= kLeastElements);
}

class ChainBuilder {
 public:
  /// Adds a node's links. An input that is the result of an earlier call is read from there.
  void append(const Node& node, const std::vector<ChainLink>& links) {
    const int64_t before = std::ssize(links_);
    const auto renumbered = [&](int64_t operand) {
      return operand < 0 ? ~(before + ~operand) : operand_for(node.inputs[operand]);
    };
    for (ChainLink link : links) {
      link.first = renumbered(link.first);
      link.second = renumbered(link.second);
      links_.push_back(link);
    }
    operands_[node.outputs[0]] = ~(std::ssize(links_) - 1);
  }

  size_t size() const { return links_.size(); }

  Node node(const std::string& output) const { return make_step(ChainSpec{links_}, inputs_, output); }

 private:
  int64_t operand_for(const std::string& name) {
    const auto [found, is_new] = operands_.emplace(name, std::ssize(inputs_));
    if (is_new) inputs_.push_back(name);
    return found->second;
  }

  std::vector<ChainLink> links_;
  std::vector<std::string> inputs_;
  std::unordered_map<std::string, int64_t> operands_;
};

}  // namespace

bool chain_elementwise(const Node& node, Rewriter& rewriter) {
  // A chain reads each input once by name, but maybe in several links, so it absorbs nothing more.
  if (spec_of<ChainSpec>(node)) return false;
  const std::vector<ChainLink> own = links_for(node, rewriter);
  if (own.empty() || !is_worth_a_chain(rewriter.info(node.outputs[0]))) return false;
  ChainBuilder chain;
  const Node* absorbed = nullptr;
  for (int64_t i = 0; i <= own[0].second; ++i) {
    const std::string& input = node.inputs[i];
    const Node* producer = rewriter.sole_producer(input);
    if (!producer || !same_shape(input, node.outputs[0], rewriter) || !is_worth_a_chain(rewriter.info(input)))
      continue;
    const std::vector<ChainLink> links = links_for(*producer, rewriter);
    if (links.empty() || chain.size() + links.size() >= ChainLink::kMost) continue;
    chain.append(*producer, links);
    absorbed = producer;
  }
  if (!absorbed) return false;
  chain.append(node, own);
  Node fused = chain.node(node.outputs[0]);
  fused.origins = absorbed->origins;
  fused.location = absorbed->location;
  fused.near_miss = absorbed->near_miss;
  rewriter.add_fused(std::move(fused));
  return true;
}

}  // namespace tercel
