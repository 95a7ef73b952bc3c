#include "quantize/balance.h"

#include <algorithm>

#include "optimize/nodes.h"
#include "quantize/ranges.h"

namespace tercel {
namespace {

/// The product that makes `value` through nothing but ReLUs and max pools, which a positive factor passes.
const FloatLayer* maker_of(const FloatModel& model, std::string value) {
  for (;;) {
    const auto layer = std::ranges::find(model.layers, value, &FloatLayer::output);
    if (layer != model.layers.end()) return layer->is_product() ? &*layer : nullptr;
    const Node* node = model.producer(value);
    if (!node || (!is_op(*node, "Relu") && !is_op(*node, "MaxPool")) || !model.sole_reader(node->inputs[0]))
      return nullptr;
    value = node->inputs[0];
  }
}

/// How large each channel could be before it became the largest term of some sum.
std::vector<float> headrooms(std::span<const FloatLayer* const> readers, const std::vector<float>& sizes) {
  std::vector<float> rooms(sizes.size(), HUGE_VALF);
  for (const FloatLayer* layer : readers) {
    const std::span<const float> w = layer->weights.values<float>();
    std::vector<float> terms(layer->outputs());
    layer->for_each_weight([&](int64_t i, int64_t out, int64_t in) {
      terms[out] = std::max(terms[out], std::abs(w[i]) * sizes[in]);
    });
    layer->for_each_weight([&](int64_t i, int64_t out, int64_t in) {
      if (terms[out] > 0 && terms[out] < rooms[in] * std::abs(w[i])) rooms[in] = terms[out] / std::abs(w[i]);
    });
  }
  return rooms;
}

/// Halfway between equal ranges and equal weights, so that the input and the weights share the difficulty.
std::vector<float> factors_for(std::span<const FloatLayer* const> readers, const std::vector<float>& sizes) {
  std::vector<float> factors = headrooms(readers, sizes);
  for (size_t c = 0; c < sizes.size(); ++c) {
    // A channel that calibration hardly saw may be larger on other rows.
    const float room = std::isfinite(factors[c]) ? factors[c] : std::ranges::max(sizes);
    const float factor = std::sqrt(std::max(sizes[c], room / 8)) * std::sqrt(room);
    factors[c] = std::isnormal(factor) ? factor : 1;
  }
  return factors;
}

/// By what factor the step shrinks against a channel's size, as a geometric mean.
double gain_of(const ChannelBalance& balance, std::span<const ChannelSummary> channels) {
  RealRange before;
  RealRange after;
  double logs = 0;
  for (size_t c = 0; c < channels.size(); ++c) {
    for (const float end : {channels[c].low, channels[c].high}) {
      before.include(end);
      after.include((end - balance.centres[c]) / balance.factors[c]);
    }
    logs += std::log(balance.factors[c]);
  }
  return (before.high - before.low) / (after.high - after.low) /
         std::exp(logs / static_cast<double>(channels.size()));
}

}  // namespace

std::optional<ChannelBalance> balance_for(const FloatModel& model, const BytePlan& plan,
                                          const std::string& value,
                                          std::span<const ChannelSummary> channels) {
  std::vector<const FloatLayer*> readers;
  bool has_other_use = model.is_output(value);
  for (const size_t node : model.readers(value)) {
    const FloatLayer* layer = model.product_at(node);
    if (layer) readers.push_back(layer);
    if (!layer && plan.integer_nodes.contains(node)) return std::nullopt;
    has_other_use |= !layer;
  }
  const int64_t axis = readers.front()->channel_axis();
  const auto has_that_axis = [&](const FloatLayer* layer) { return layer->channel_axis() == axis; };
  if (!std::ranges::all_of(readers, has_that_axis)) return std::nullopt;

  ChannelBalance balance{.centres = std::vector<float>(channels.size())};
  const FloatLayer* maker = has_other_use ? nullptr : maker_of(model, value);
  if (maker && has_that_axis(maker)) {
    balance.maker = model.index_of(*maker);
  } else if (plan.from_integers.contains(value)) {
    return std::nullopt;
  }
  const auto takes_offset = [](const FloatLayer* layer) { return !layer->bias.empty() && !layer->is_padded; };
  const bool is_centred = !balance.maker && std::ranges::all_of(readers, takes_offset);
  std::vector<float> sizes;
  for (size_t c = 0; c < channels.size(); ++c) {
    if (channels[c].low > channels[c].high) return std::nullopt;
    if (is_centred) balance.centres[c] = channels[c].low / 2 + channels[c].high / 2;
    sizes.push_back(std::max(channels[c].high - balance.centres[c], balance.centres[c] - channels[c].low));
  }
  balance.factors = factors_for(readers, sizes);
  // Nodes of its own cost a pass over the tensor.
  return gain_of(balance, channels) > (balance.maker ? 1 : 2) ? std::optional(balance) : std::nullopt;
}

}  // namespace tercel
