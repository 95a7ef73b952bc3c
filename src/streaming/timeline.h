// Follows time through a whole model, and decides how each part of it will stream.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "streaming/stream_model.h"
#include "streaming/time_rule.h"

namespace tercel {

class Timeline {
 public:
  struct Edges {
    /// The input's samples for each frame.
    int64_t stride = 1;
    /// How many frames at each end of the window are touched by padding.
    int64_t first = 0;
    int64_t last = 0;
  };

  /// Throws, naming each layer that cannot stream.
  Timeline(const Analysis& whole, const std::vector<StreamedInput>& inputs);

  const Analysis& whole() const { return whole_; }
  /// Null for a value without a time axis.
  const TimeAxis* time_of(const std::string& value) const;
  const Edges& edges_of(const std::string& value) const { return edges_.at(value); }
  /// Null for a node that reads no such value.
  const TimeRule* rule_of(const Node& node) const;
  const Node* producer_of(const std::string& value) const;
  /// Null unless it is a DequantizeLinear with one scale. What a stream keeps is stored before that.
  const Node* dequantizer_of(const std::string& value) const;

  /// True if the value feeds only summaries, and padding has made it depend on where the window's edges are.
  /// Any other with a time axis is one sequence of frames, which goes on from step to step.
  bool is_windowed(const std::string& value) const { return windowed_.contains(value); }
  /// True if an output or a recurrent layer takes frames one by one, so that the stream's start matters.
  bool has_start() const { return has_start_; }
  /// The samples of the input for each frame of the coarsest value.
  int64_t total_stride() const { return total_stride_; }

 private:
  void follow(const Node& node);
  bool needs_no_edge(const Node& summary) const;
  void find_windowed_values();

  const Analysis& whole_;
  std::unordered_map<std::string, TimeAxis> times_;
  std::unordered_map<std::string, Edges> edges_;
  std::unordered_map<const Node*, TimeRule> rules_;
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_set<std::string> summaries_;
  std::unordered_set<std::string> windowed_;
  bool has_start_ = false;
  int64_t total_stride_ = 1;
};

}  // namespace tercel
