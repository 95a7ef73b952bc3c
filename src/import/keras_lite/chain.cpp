#include "import/keras_lite/chain.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace tercel {
namespace {

/// A shared model that holds shared models multiplies its layers, far beyond what any board holds.
constexpr std::size_t kMostChainLinks = 100'000;

std::vector<KerasTensorRef> tensors_of_call(const KerasCall& call) {
  std::vector<KerasTensorRef> tensors;
  const auto add = [&](const std::vector<KerasOperand>& operands) {
    for (const KerasOperand& operand : operands) {
      if (!operand.number) tensors.push_back(operand.tensor);
    }
  };
  add(call.inputs);
  for (const auto& [name, operands] : call.named_inputs) add(operands);
  return tensors;
}

void require_one_end(const KerasLayer& model, const std::vector<KerasTensorRef>& ends, std::string_view noun,
                     KerasChain& chain) {
  if (ends.size() <= 1) return;
  std::vector<std::string> names;
  names.reserve(ends.size());
  for (const KerasTensorRef& end : ends) names.push_back(model.layers.at(end.layer).name);
  chain.problems.push_back(fmt::format("model '{}' has {} ('{}'), but keras-lite has one line of layers",
                                       model.name, counted(std::ssize(ends), noun), join(names, "', '")));
}

/// The calls that the outputs depend on. In a model without branches, they are in order.
std::vector<KerasTensorRef> calls_behind_outputs(const KerasLayer& model) {
  std::vector<KerasTensorRef> calls;
  std::set<std::pair<std::size_t, std::size_t>> seen;
  for (std::vector<KerasTensorRef> pending = model.outputs; !pending.empty();) {
    const KerasTensorRef call = pending.back();
    pending.pop_back();
    if (!seen.emplace(call.layer, call.call).second) continue;
    calls.push_back(call);
    const std::vector<KerasTensorRef> inputs =
        tensors_of_call(model.layers.at(call.layer).calls.at(call.call));
    pending.insert(pending.end(), inputs.begin(), inputs.end());
  }
  std::reverse(calls.begin(), calls.end());
  return calls;
}

void append_chain_links(const KerasLayer& model, bool training, KerasChain& chain) {
  require_one_end(model, model.inputs, "input", chain);
  require_one_end(model, model.outputs, "output", chain);
  for (const KerasTensorRef& place : calls_behind_outputs(model)) {
    const KerasLayer& layer = model.layers[place.layer];
    const KerasCall& call = layer.calls[place.call];
    const bool trains = call.options.get_bool("training", training);
    if (const std::size_t inputs = tensors_of_call(call).size(); inputs > 1) {
      chain.problems.push_back(fmt::format("{}: it joins {} branches, but keras-lite has one line of layers",
                                           describe(layer), inputs));
    } else if (layer.class_name == "Functional") {
      append_chain_links(layer, trains, chain);
    } else {
      chain.links.push_back({&layer, trains});
    }
    if (chain.links.size() + chain.problems.size() > kMostChainLinks) {
      fail(ErrorCode::Unsupported, "the model has more than {} layers", kMostChainLinks);
    }
  }
}

}  // namespace

KerasChain chain_of_layers(const KerasModel& model) {
  KerasChain chain;
  append_chain_links(model.root, false, chain);
  return chain;
}

}  // namespace tercel
