// One scale serves a whole tensor, so a channel of small numbers would keep few digits. Balancing divides
// each channel by a factor, and multiplies the weights that read it by the same.
#pragma once

#include <cmath>

#include "quantize/byte_plan.h"

namespace tercel {

struct ChannelSummary {
  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  double mean = 0;
};

/// The balanced value is (x - centre) / factor.
struct ChannelBalance {
  std::vector<float> centres;
  std::vector<float> factors;
  /// The layer whose weights can take the division. Without one, it needs nodes of its own.
  std::optional<size_t> maker;
};

/// For the input of some products. Nothing if it has other uses, or its channels are alike already. `plan`
/// has each product in integers.
std::optional<ChannelBalance> balance_for(const FloatModel& model, const BytePlan& plan,
                                          const std::string& value, std::span<const ChannelSummary> channels);

}  // namespace tercel
