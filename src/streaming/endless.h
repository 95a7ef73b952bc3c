// Values that are one endless sequence of frames, of which each step computes the next few.
#pragma once

#include "streaming/stream_graph.h"

namespace tercel {

class EndlessValues {
 public:
  struct Sequence {
    FrameRun frames;
    /// In each step.
    int64_t count = 0;
    /// Frame `i + delay` of the stream is the whole model's frame `i`. Earlier ones mean nothing.
    int64_t delay = 0;
    /// With a negative delay, the first frames are padding that the stream never gives. This is their value.
    double fill = 0;
  };

  explicit EndlessValues(StreamGraph& graph) : graph_(graph), timeline_(graph.timeline()) {}

  void add_input(const std::string& name, int64_t count, int64_t delay);
  /// For a node whose rule is no summary, and whose results are not windowed.
  void add_node(const Node& node, const TimeRule& rule);

  const Sequence& at(const std::string& value) const { return sequences_.at(value); }
  /// The value with this delay, which is at least its own and at least 0.
  FrameRun delayed_to(const std::string& value, int64_t delay);
  /// Frames `begin` to `end` of a step's, counted with `count` earlier ones before them. A quantised one is
  /// kept in its stored type. `padding` is the real value that must stand before the whole model's first
  /// frame, if any does.
  FrameRun with_history(const std::string& value, int64_t count, std::optional<double> padding, int64_t begin,
                        int64_t end);

 private:
  void add_each_frame(const Node& node);
  void add_sliding(const Node& node, const SlidingWindow& window);
  void add_shifting(const Node& node, const SlidingWindow& window);
  void add_recurrent(const Node& node);
  std::vector<FrameRun> run_recurrent(const Node& node, std::vector<FrameRun> inputs,
                                      std::vector<std::string>& states, int64_t count);
  FrameRun without_padding_in_average(const FrameRun& means, const Sequence& input,
                                      const SlidingWindow& window, int64_t history);
  /// The inputs with a time axis, at the delay of the latest.
  std::pair<std::vector<FrameRun>, Sequence> aligned_inputs(const Node& node);
  /// For `history` earlier frames and then a step's: 1 from the whole model's first frame on, and 0 before.
  FrameRun begun_flags(const Sequence& x, int64_t history);
  FrameRun padded_before_start(const Sequence& x, double fill);

  StreamGraph& graph_;
  const Timeline& timeline_;
  std::unordered_map<std::string, Sequence> sequences_;
};

}  // namespace tercel
