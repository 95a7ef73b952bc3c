// The rewrites that only the C kernels have a use for.
#pragma once

#include <array>

#include "optimize/rewriter.h"

namespace tercel {

/// A pool whose windows do not overlap joins the epilogue before it, so the larger image is never stored.
bool fuse_pool(const Node& node, Rewriter& rewriter);
/// A Mul and an Add, or a Sub and a Div, each by one constant for each channel, become one pass.
bool fuse_channel_pair(const Node& node, Rewriter& rewriter);
/// A recurrent layer loses its state outputs if nothing reads them.
bool drop_unused_states(const Node& node, Rewriter& rewriter);
/// A recurrent layer absorbs a node that only rearranges its sequence, or picks one step of it.
bool fuse_sequence_reader(const Node& node, Rewriter& rewriter);

/// A product of floats becomes a step that keeps its weights of 8 or 16 bits, however few they are.
bool keep_stored_weights(const Node& node, Rewriter& rewriter);
/// A ConvTranspose with groups becomes a step, since the C kernel takes them. It is tried early, so that
/// its Transposes can cancel, and again last, when narrow weights have become constant floats.
bool lower_grouped_conv_transpose(const Node& node, Rewriter& rewriter);
/// A Cast to a half type and the Cast back to float become one rounding.
bool fuse_half_rounding(const Node& node, Rewriter& rewriter);
/// An STFT or a DFT becomes a step, which absorbs the framing, padding and window before it.
bool lower_fourier_transform(const Node& node, Rewriter& rewriter);
/// That step gives the power or the magnitude in place of complex numbers.
bool fuse_spectrum_power(const Node& node, Rewriter& rewriter);
/// And then their product with a constant matrix, such as of mel filters.
bool fuse_spectrum_bands(const Node& node, Rewriter& rewriter);

/// These need the graph as `simplify` leaves it, before `lower` widens its weights and packs its products.
inline constexpr std::array kEarlyFusions{lower_fourier_transform,      fuse_spectrum_power,
                                          fuse_spectrum_bands,          keep_stored_weights,
                                          lower_grouped_conv_transpose, fuse_half_rounding};

}  // namespace tercel
