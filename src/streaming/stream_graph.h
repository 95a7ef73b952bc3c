// The streamed graph, as it is being written.
#pragma once

#include "graph/state.h"
#include "streaming/timeline.h"

namespace tercel {

/// Some frames of a value of the whole model, under their name in the streamed one.
struct FrameRun {
  std::string name;
  int64_t axis = 0;
  /// Of this tensor, whose size on `axis` counts the frames.
  Shape shape;
  DataType type = DataType::Undefined;

  int64_t count() const { return shape[axis]; }
};

class StreamGraph {
 public:
  /// `whole` is what `timeline` was made from. The streamed model starts with its constants and metadata.
  StreamGraph(const ModelDef& whole, const Timeline& timeline);

  const Timeline& timeline() const { return timeline_; }
  /// What `count` frames of this value of the whole model are like. It has no name yet.
  FrameRun frames_like(const std::string& value, int64_t count) const;

  /// Nodes and state are named after this.
  void set_scope(const Node& node) { scope_ = node_label(node); }
  std::string fresh(const std::string& hint) { return names_.fresh(hint); }
  std::string constant(const Tensor& tensor);
  std::string node(std::string op_type, std::vector<std::string> inputs,
                   std::vector<Attribute> attributes = {});
  void add(Node node);

  /// Adds a copy of one of the whole model's nodes, which gives `count` frames from those in `inputs`. That
  /// has an entry for each input, with no name for one without a time axis. Along time, the copy has the
  /// padding of `window`.
  std::vector<FrameRun> apply(const Node& whole, std::span<const FrameRun> inputs, int64_t count,
                              const SlidingWindow& window = {});

  FrameRun slice(const FrameRun& x, int64_t begin, int64_t end, int64_t step = 1);
  /// Parts without frames are left out.
  FrameRun concat(std::vector<FrameRun> parts);

  /// Returns the name of the input.
  std::string add_state(const Tensor& start);
  void update_state(const std::string& input, const std::string& next);
  /// `x` after the `count` frames that came before it, which are `fill` at the start.
  FrameRun with_history(const FrameRun& x, int64_t count, double fill = 0);

  /// `ends` has the frames that stand for each input and output with a time axis.
  ModelDef finish(const std::unordered_map<std::string, FrameRun>& ends) &&;

 private:
  void set_time_padding(Node& copy, const Node& whole, int64_t axis, const SlidingWindow& window);

  const Timeline& timeline_;
  ModelDef model_;
  NameSource names_;
  std::string scope_;
  std::vector<ValueDecl> state_outputs_;
};

}  // namespace tercel
