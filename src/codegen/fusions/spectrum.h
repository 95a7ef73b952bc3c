#pragma once

#include <vector>

#include "ops/step_spec.h"
#include "optimize/rewriter.h"

namespace tercel {

/// In `frames` frames from `frame` on, `count` values from `value` on are samples that lie `step` apart. They
/// begin at `sample`, which moves on by `hop` with each frame.
struct SampleRun {
  int64_t frame = 0;
  int64_t frames = 1;
  int64_t value = 0;
  int64_t count = 1;
  int64_t sample = 0;
  int64_t step = 1;
  int64_t hop = 0;

  bool operator==(const SampleRun&) const = default;
};

/// The Fourier transform of each frame of a signal, and what is made of its bins. The signal is of floats or
/// of int16. The result has a row for each frame.
struct SpectrumSpec {
  /// With the numbers of the kernel's enumerators.
  enum class Result { Complex, Power, Magnitude };

  std::string op_type;
  int64_t frames = 0;
  int64_t length = 0;
  int64_t bins = 0;
  /// A frame's values are the real and imaginary parts of each number in turn, if it is complex.
  bool reads_complex = false;
  /// A value that is in none is 0.
  std::vector<SampleRun> runs;
  /// A factor for each value of a frame.
  std::vector<float> window;
  Result result = Result::Complex;
  /// Empty, or for each band a weight for each bin.
  std::vector<float> bands;

  /// Of a row of the result.
  int64_t width() const {
    return !bands.empty() ? std::ssize(bands) / bins : result == Result::Complex ? 2 * bins : bins;
  }

  static std::string_view name() { return "Spectrum"; }
  std::string_view familiar_type() const { return op_type; }
  std::unique_ptr<Operator> make(const NodeContext& node) const;
  bool operator==(const SpectrumSpec&) const = default;
};

/// Gives the step's rows the shape of the value that they stand for.
std::string add_reshaped(const std::string& name, const Shape& shape, Rewriter& rewriter);

}  // namespace tercel
