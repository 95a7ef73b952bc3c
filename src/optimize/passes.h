#pragma once

#include "optimize/rewriter.h"

namespace tercel {

/// Rewrites that suit any target and leave standard operators: folding, dropping and merging.
void simplify(Analysis& analysis);

/// What a set of kernels has beyond channels-last convolutions, pools and products with an epilogue, which
/// all have.
struct Target {
  bool attention = false;
  /// Steps on 8-bit tensors, and products by narrow weights.
  bool narrow_types = false;
  bool channel_shuffle = false;
  bool gated_conv = false;
  bool planar_conv = false;
  bool winograd = false;
  bool elementwise_chain = false;
};

inline constexpr Target kCpuTarget{.attention = true,
                                   .narrow_types = true,
                                   .channel_shuffle = true,
                                   .gated_conv = true,
                                   .planar_conv = true,
                                   .winograd = true,
                                   .elementwise_chain = true};

/// Rewrites for the target's kernels: channels-last layout, and fusion into steps.
void lower(Analysis& analysis, const Target& target = kCpuTarget);

}  // namespace tercel
