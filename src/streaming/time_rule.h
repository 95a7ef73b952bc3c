// What a node does along the axis of time. A frame is a tensor's slice at one position of that axis.
#pragma once

#include <optional>
#include <vector>

#include "optimize/analysis.h"

namespace tercel {

struct TimeAxis {
  int64_t axis = 0;
  /// In the whole model.
  int64_t length = 0;
  /// A Reshape may have merged a batch into the axis, which then holds this many sequences in a row.
  int64_t sequences = 1;
  /// The model leaves the length open. It has been pinned to a large one, so that all sizes are numbers.
  bool is_open = false;
};

/// Frame `i` of the result comes from the `span` frames from `i * stride - before` on.
struct SlidingWindow {
  int64_t span = 1;
  int64_t stride = 1;
  /// Padding, or if negative the frames that are cropped.
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const SlidingWindow&) const = default;
};

struct TimeRule {
  enum class Kind {
    /// Each frame of the result comes from one of each input.
    EachFrame,
    /// A convolution, a pool, or a Reshape or Slice that acts like one.
    Sliding,
    /// A Pad or a Slice that only adds frames at the ends, or drops them.
    Shifting,
    Recurrent,
    /// The result has no time axis, as after a global pool.
    Summary,
  };

  Kind kind = Kind::EachFrame;
  SlidingWindow window;
  /// For each output. One without a time axis has nothing.
  std::vector<std::optional<TimeAxis>> outputs;
  /// Of a summary that only picks frames: it needs none before this many last ones.
  std::optional<int64_t> last_frames;
};

/// `inputs` has the time axis of each input that has one, and at least one has. Throws `Unsupported`, with
/// the reason, if the node cannot stream.
TimeRule time_rule_of(const Node& node, const Analysis& analysis,
                      std::span<const std::optional<TimeAxis>> inputs);

/// The padding of a convolution or a pool in ONNX's order, even if it has `auto_pad`.
std::vector<int64_t> explicit_pads(const Node& node, const Analysis& analysis);

/// The integers of a constant input, or `fallback` if that is left out.
std::vector<int64_t> constant_input(const Node& node, size_t i, const Analysis& analysis,
                                    std::vector<int64_t> fallback = {});

/// The axes of which a Pad or a Slice speaks, from 0 up.
std::vector<int64_t> listed_axes(const Node& node, const Analysis& analysis);

}  // namespace tercel
