#include "optimize/passes.h"

#include <array>

#include "optimize/lower/direct_sums.h"
#include "optimize/narrow.h"
#include "optimize/repeats.h"
#include "optimize/rules.h"

namespace tercel {

void simplify(Analysis& analysis) {
  canonicalize_quantization(analysis);
  Rewriter::apply(analysis, kSimplifyRules);
}

void lower(Analysis& analysis, const Target& target) {
  const auto apply = [&](std::vector<Rule> rules) {
    std::erase(rules, nullptr);
    if (!rules.empty()) Rewriter::apply(analysis, rules);
  };
  const auto only_if = [](bool has_kernel, Rule rule) { return has_kernel ? rule : nullptr; };

  if (target.narrow_types) lower_narrow_types(analysis);
  widen(analysis);
  // Fusion comes second, when no Transpose that is about to cancel stands between neighbours.
  apply({drop_no_op, merge_transposes, only_if(target.attention, fuse_attention),
         only_if(target.attention, measure_before_repeating), only_if(target.attention, fuse_rotation),
         only_if(target.planar_conv, keep_channels_first), use_channels_last, sink_transpose,
         only_if(target.channel_shuffle, lower_channel_shuffle)});
  if (target.winograd && analysis.missing.empty()) require_direct_sums(analysis);
  apply({merge_transposes, read_channels_first, only_if(target.gated_conv, fuse_gate), pack_matmul,
         only_if(target.narrow_types, pack_matmul_nbits), fuse_epilogue,
         only_if(target.narrow_types, fuse_byte_epilogue), only_if(target.narrow_types, absorb_sign_flip),
         only_if(target.channel_shuffle, fuse_channel_shuffle)});
  // These come last, because they would hide the patterns that other rules look for.
  if (!analysis.missing.empty()) return;
  merge_repeats(analysis);
  apply({only_if(target.elementwise_chain, chain_elementwise)});
}

}  // namespace tercel
