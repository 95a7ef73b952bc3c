#include "optimize/passes.h"

#include <array>

#include "optimize/lower/direct_sums.h"
#include "optimize/repeats.h"
#include "optimize/rules.h"

namespace tercel {

void simplify(Analysis& analysis) {
  Rewriter::apply(analysis, std::array{drop_no_op, fix_reshape_target, merge_transposes, split_batch_norm,
                                       fold_channel_affine, fold_pad_into_conv, recognise_gated_activation,
                                       recognise_gelu, recognise_layer_norm, recognise_softmax});
}

void lower(Analysis& analysis) {
  // Fusion comes second, when no Transpose that is about to cancel stands between neighbours.
  Rewriter::apply(analysis, std::array{drop_no_op, merge_transposes, fuse_attention, widen_half,
                                       use_channels_last, sink_transpose, lower_channel_shuffle});
  if (analysis.missing.empty()) require_direct_sums(analysis);
  Rewriter::apply(analysis, std::array{merge_transposes, read_channels_first, fuse_gate, pack_matmul,
                                       fuse_epilogue, fuse_channel_shuffle});
  // These come last, because they would hide the patterns that other rules look for.
  if (!analysis.missing.empty()) return;
  merge_repeats(analysis);
  Rewriter::apply(analysis, std::array{chain_elementwise});
}

}  // namespace tercel
