#include "quantize/calibration.h"

namespace tercel {
namespace {

struct ObservedValue {
  /// Calls `visit(x, channel)` for each finite element. A value that no product reads has one channel.
  template <class Visit>
  void for_each(const Tensor& tensor, const Visit& visit) const {
    const auto [outer, length, inner] =
        axis ? split_at_axis(tensor.shape(), resolve_axis(*axis, tensor.rank()))
             : AxisSplit{1, 1, tensor.size()};
    const float* x = tensor.values<float>().data();
    for (int64_t run = 0; run < outer * length; ++run, x += inner) {
      const int64_t channel = run % length;
      for (int64_t i = 0; i < inner; ++i) {
        if (std::isfinite(x[i])) visit(x[i], channel);
      }
    }
  }

  void summarise(const Tensor& tensor) {
    for_each(tensor, [&](float x, int64_t c) {
      ChannelSummary& channel = result.channels[c];
      channel = {std::min(channel.low, x), std::max(channel.high, x), channel.mean + x};
    });
    count += tensor.size() / std::ssize(result.channels);
  }

  float balanced(float x, size_t c) const {
    return (x - result.balance->centres[c]) / result.balance->factors[c];
  }

  void start_histograms() {
    std::array<RealRange, 2> wholes;
    for (size_t c = 0; c < result.channels.size(); ++c) {
      ChannelSummary& channel = result.channels[c];
      channel.mean /= static_cast<double>(std::max<int64_t>(count, 1));
      if (channel.low > channel.high) continue;
      for (const float end : {channel.low, channel.high}) {
        wholes[0].include(end);
        if (result.balance) wholes[1].include(balanced(end, c));
      }
    }
    histograms = {RangeHistogram(wholes[0]), RangeHistogram(wholes[1])};
  }

  void count_in_histograms(const Tensor& tensor) {
    for_each(tensor, [&](float x, int64_t) { histograms[0].add(x); });
    if (result.balance) for_each(tensor, [&](float x, int64_t c) { histograms[1].add(balanced(x, c)); });
  }

  CalibratedValue result{.channels = {{}}};
  std::optional<int64_t> axis;
  int64_t count = 0;
  std::vector<RangeHistogram> histograms;
};

}  // namespace

Calibration calibrate(const FloatModel& model, std::span<const Sample> samples, const SessionOptions& options,
                      const StageListener& listener) {
  std::vector<Precision> precisions;
  std::map<std::string, ObservedValue> values;
  for (const FloatLayer& layer : model.layers) {
    precisions.push_back(layer.is_product() ? Precision::Integer : Precision::Float);
    if (layer.is_product())
      values.insert({layer.input, {{std::vector<ChannelSummary>(layer.inputs())}, layer.channel_axis()}});
  }
  const BytePlan plan(model, precisions);
  for (const auto& [value, owner] : plan.range_owners) values.try_emplace(value);
  std::vector<std::string> names;
  for (const auto& [name, value] : values) names.push_back(name);

  SampleRunner runner(with_outputs(model.model, names), options);
  double done = 0;
  const auto pass = [&](void (ObservedValue::*observe)(const Tensor&)) {
    for (const Sample& sample : samples) {
      listener("calibrating", done++ / 2 / static_cast<double>(samples.size()));
      runner.restart();
      for (const NamedInputs& step : sample.steps) {
        auto value = values.begin();
        for (const Tensor& tensor : runner.step(step, names)) ((value++)->second.*observe)(tensor);
      }
    }
  };
  pass(&ObservedValue::summarise);
  for (auto& [name, value] : values) {
    if (value.axis) value.result.balance = balance_for(model, plan, name, value.result.channels);
    value.start_histograms();
  }
  pass(&ObservedValue::count_in_histograms);

  Calibration calibration;
  for (auto& [name, value] : values) {
    for (size_t form = 0; form < 2; ++form) {
      // Balancing lines up the channels' farthest values, which hides the tail. And each has a tail of its
      // own.
      const RealRange margins =
          value.histograms[0].margins(form == 0 ? 1 : std::ssize(value.result.channels));
      const RealRange own = value.histograms[form].margins(1);
      for (const Clipping clipping : kClippings) {
        const auto [low, high] = value.histograms[form].range(clipping);
        value.result.ranges[form][static_cast<size_t>(clipping)] = {low * std::max(margins.low, own.low),
                                                                    high * std::max(margins.high, own.high)};
      }
    }
    calibration[name] = std::move(value.result);
  }
  return calibration;
}

}  // namespace tercel
