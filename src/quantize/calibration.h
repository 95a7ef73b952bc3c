// What the float model's values are on real samples.
#pragma once

#include "eval/sample.h"
#include "quantize/balance.h"
#include "quantize/ranges.h"

namespace tercel {

/// Hears what is being done, and how much of that is done.
using StageListener = std::function<void(std::string_view stage, double share)>;

struct CalibratedValue {
  const ChannelBalance* balance_in(const RangeChoice& choice) const {
    return choice.is_balanced && balance ? &*balance : nullptr;
  }
  RealRange range_in(const RangeChoice& choice) const {
    return ranges[balance_in(choice) ? 1 : 0][static_cast<size_t>(choice.clipping)];
  }

  /// Only for the input of a product.
  std::vector<ChannelSummary> channels;
  std::optional<ChannelBalance> balance;
  /// As it is, and balanced.
  std::array<std::array<RealRange, kClippings.size()>, 2> ranges;
};

using Calibration = std::map<std::string, CalibratedValue>;

/// Covers each value that any recipe may round.
Calibration calibrate(const FloatModel& model, std::span<const Sample> samples, const SessionOptions& options,
                      const StageListener& listener);

}  // namespace tercel
