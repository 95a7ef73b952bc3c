// Steps that can compute a few lines of a channels-last image at a time. A plan chains them, so that a large
// tensor between two of them passes through the cache and is never whole.
#pragma once

#include <functional>

#include "kernels/window.h"
#include "ops/run_context.h"

namespace tercel {

/// Some lines of the output of one image.
struct Band {
  /// As if the lines that the band reads and writes were all that there is.
  kernels::WindowAxis vertical;
  const void* x = nullptr;
  void* y = nullptr;
  /// The line of the whole output at which `y` would lie, counted through all images.
  int64_t first_line = 0;
  void* scratch = nullptr;
};

/// Sizes are in bytes.
struct BandTask {
  int64_t images = 0;
  kernels::WindowAxis vertical;
  int64_t input_image = 0;
  int64_t input_line = 0;
  int64_t output_line = 0;
  /// A band's scratch memory: this much, and more for each line of its input, padding included.
  int64_t scratch = 0;
  int64_t scratch_line = 0;
  /// Every band reads all of them.
  int64_t weights = 0;
  /// The work for one line of the output, as `parallel_for` counts it.
  double line_cost = 0;
  /// Runs on one thread. The context gives every input but the first, and no output or scratch memory.
  std::function<void(const RunContext&, const Band&)> compute;
};

}  // namespace tercel
