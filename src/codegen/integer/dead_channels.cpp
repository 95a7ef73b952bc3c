// Training leaves many filters that give the same byte for any input. Such a channel stays constant through
// depthwise layers, tables and pools, and the next full product can take it into its bias.

#include "codegen/integer/integer_rules.h"
#include "optimize/narrow.h"
#include "steps/byte_steps.h"

namespace tercel {
namespace {

/// A channel's one value, if it has only one.
using KnownByte = std::optional<uint8_t>;

/// Rounding is monotonic, so the ends of the range settle it.
KnownByte byte_for_sums(const FixedProductSpec& spec, const FixedFilter& filter,
                        std::array<int64_t, 2> sums) {
  const auto byte = [&](int64_t sum) {
    return spec.range.byte_of(filter.multiplier.times(static_cast<int32_t>(sum)));
  };
  return byte(sums[0]) == byte(sums[1]) ? KnownByte(byte(sums[0])) : std::nullopt;
}

KnownByte after_depthwise(const FixedProductSpec& spec, const FixedFilter& filter, KnownByte input) {
  if (!input) return byte_for_sums(spec, filter, filter.sum_range(spec.input_zero_point));
  std::array<int64_t, 2> sums{filter.bias, filter.bias};
  for (const int8_t weight : filter.weights) {
    const int64_t term = int64_t{weight - filter.zero_point} * (*input - spec.input_zero_point);
    // A tap that may meet padding may add nothing.
    sums[0] += spec.window.reads_padding() ? std::min<int64_t>(term, 0) : term;
    sums[1] += spec.window.reads_padding() ? std::max<int64_t>(term, 0) : term;
  }
  return byte_for_sums(spec, filter, sums);
}

KnownByte known_after(const Node& step, int64_t channel, KnownByte input) {
  if (const auto* spec = spec_of<FixedProductSpec>(step))
    return after_depthwise(*spec, spec->filters[channel], spec->is_depthwise() ? input : std::nullopt);
  if (!input) return std::nullopt;
  if (const auto* table = spec_of<TableSpec>(step)) return table->table[*input];
  const auto& pool = *spec_of<FixedPoolSpec>(step);
  if (pool.window.reads_padding()) return std::nullopt;
  const auto count = static_cast<int32_t>(pool.window.taps());
  return pool.average ? pool.average->of(*input * count, count) : *input;
}

/// The steps from a full product to `name`, if all keep its channels apart and nothing else reads them.
std::vector<const Node*> channel_chain(std::string name, int64_t channels, const Rewriter& rewriter) {
  std::vector<const Node*> chain;
  while (const Node* node = rewriter.sole_producer(name)) {
    const auto* product = spec_of<FixedProductSpec>(node);
    const auto* pool = spec_of<FixedPoolSpec>(node);
    const bool is_view =
        is_op(*node, "Reshape") || is_op(*node, "Flatten") || is_op(*node, "Squeeze") ||
        is_op(*node, "Unsqueeze") ||
        (is_op(*node, "Transpose") && tercel::product(*rewriter.info(name).shape).is(channels));
    if (product ? std::ssize(product->filters) != channels
        : pool  ? pool->window.channels != channels
                : !is_view && !spec_of<TableSpec>(node)) {
      break;
    }
    if (rewriter.info(name).type != DataType::UInt8) break;
    if (!is_view) chain.insert(chain.begin(), node);
    if (product && product->groups == 1) return chain;
    if (product && !product->is_depthwise()) break;
    name = node->inputs[0];
  }
  return {};
}

template <class T>
std::vector<T> kept_channels(const std::vector<T>& values, const std::vector<bool>& is_kept) {
  std::vector<T> kept;
  for (size_t i = 0; i < values.size(); ++i) {
    if (is_kept[i % is_kept.size()]) kept.push_back(values[i]);
  }
  return kept;
}

Node with_channels(const Node& step, const std::vector<bool>& is_kept) {
  const int64_t count = std::ranges::count(is_kept, true);
  if (const auto* product = spec_of<FixedProductSpec>(step)) {
    FixedProductSpec spec = *product;
    if (spec.is_depthwise()) spec.window.channels = spec.groups = count;
    spec.filters = kept_channels(spec.filters, is_kept);
    return as_step(step, std::move(spec));
  }
  const auto* pool = spec_of<FixedPoolSpec>(step);
  if (!pool) return step;
  FixedPoolSpec spec = *pool;
  spec.window.channels = count;
  spec.shape = {spec.window.images, spec.window.down.output, spec.window.across.output, count};
  return as_step(step, std::move(spec));
}

bool ignores_channel(const FixedProductSpec& spec, int64_t channel) {
  return std::ranges::all_of(spec.filters, [&](const FixedFilter& filter) {
    for (int64_t k = channel; k < spec.depth(); k += spec.window.channels) {
      if (filter.weights[k] != filter.zero_point) return false;
    }
    return true;
  });
}

}  // namespace

bool drop_dead_channels(const Node& node, Rewriter& rewriter) {
  // The kernels take channels four at a time.
  constexpr int64_t kQuad = 4;
  const auto* reader = spec_of<FixedProductSpec>(node);
  if (!reader || reader->groups != 1) return false;
  const int64_t channels = reader->window.channels;
  const std::vector<const Node*> chain = channel_chain(node.inputs[0], channels, rewriter);
  if (chain.empty()) return false;

  std::vector<KnownByte> known(channels);
  std::vector<bool> is_kept(channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (const Node* step : chain) known[channel] = known_after(*step, channel, known[channel]);
    const bool fits_bias =
        known[channel] && (*known[channel] == reader->input_zero_point || !reader->window.reads_padding());
    is_kept[channel] = !fits_bias && !ignores_channel(*reader, channel);
  }
  int64_t count = std::ranges::count(is_kept, true);
  for (int64_t channel = 0; channel < channels && (count == 0 || count % kQuad != 0); ++channel) {
    count += is_kept[channel] ? 0 : 1;
    is_kept[channel] = true;
  }
  if (count == channels) return false;

  FixedProductSpec spec = *reader;
  spec.window.channels = count;
  for (FixedFilter& filter : spec.filters) {
    for (int64_t k = 0; k < reader->depth(); ++k) {
      if (const KnownByte byte = known[k % channels]; byte && !is_kept[k % channels])
        filter.bias += (*byte - spec.input_zero_point) * (filter.weights[k] - filter.zero_point);
    }
    filter.weights = kept_channels(filter.weights, is_kept);
  }
  std::string data = chain.front()->inputs[0];
  for (const Node* step : chain) {
    Node narrower = with_channels(*step, is_kept);
    narrower.inputs[0] = data;
    data = narrower.outputs[0] = rewriter.fresh(step->outputs[0]);
    rewriter.add(std::move(narrower));
  }
  Node last = as_step(node, std::move(spec));
  last.inputs[0] = data;
  rewriter.add(std::move(last));
  return true;
}

}  // namespace tercel
