#pragma once

#include <optional>

#include "base/lasting_buffer.h"
#include "kernels/winograd.h"
#include "steps/conv/winograd_guard.h"

namespace tercel {

/// Decides where Winograd's method pays for one convolution, and spreads it over strips and threads.
class WinogradConv {
 public:
  /// Whether the method can take a filter bank of this shape.
  static bool suits(const Tensor& weights, const Window& window);
  /// For such weights, packed for the direct way, which must last. Nothing if their values rule it out.
  static std::optional<WinogradConv> for_weights(const PackedMatrix& packed);

  bool beats_direct(const ImageWindow& window) const;

  /// Pixels that the method would disturb, which only floats have, are computed the direct way.
  void run(RunContext& context, const ImageWindow& window, const kernels::Epilogue& epilogue) const;

 private:
  WinogradConv(const kernels::WinogradKernel& kernel, const kernels::Winograd& weights,
               std::optional<WinogradGuard> guard);

  /// False if not all sums are finite. `check` may be null.
  bool run_patches(RunContext& context, const kernels::Winograd& whole, const WinogradGuard::Check* check,
                   int64_t patches) const;
  int64_t strip_patches() const;

  const kernels::WinogradKernel* kernel_;
  /// A problem of which only the weights are set.
  kernels::Winograd weights_;
  std::optional<WinogradGuard> guard_;
  /// Empty unless they are few.
  LastingBuffer transformed_weights_;
};

}  // namespace tercel
