#pragma once

#include <optional>

#include "steps/conv/winograd_guard.h"

namespace tercel {

/// Winograd's method for a float32 convolution of stride 1 along a single axis. A filter of over five taps is
/// cut into segments of four, whose products are summed before they are transformed back.
class SignalWinograd {
 public:
  /// For weights of this shape, packed for the direct way, which must last. Nothing if the shape or the
  /// values rule it out.
  static std::optional<SignalWinograd> for_weights(const PackedMatrix& packed, IntSpan shape);

  /// Nothing if the input is no signal, or the direct way is as quick.
  Task task(const ImageWindow& window, std::function<kernels::Epilogue(const RunContext&)> epilogue) const;

 private:
  class Run;

  SignalWinograd(const PackedMatrix& packed, int64_t taps, WinogradGuard guard);
  bool beats_direct(int64_t images, const WindowAxis& axis) const;

  const PackedMatrix* packed_;
  WinogradGuard guard_;
  int64_t taps_;
  int64_t channels_;
  int64_t segment_taps_;
  int64_t segments_;
  int64_t points_;
};

}  // namespace tercel
