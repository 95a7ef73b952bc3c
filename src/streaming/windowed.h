// Values over the last window of samples, for a summary such as a global pool.
//
// Padding makes the frames near a window's edges depend on where it lies, so each step computes those again.
// The frames between are the last step's, moved along, and a few new ones. The result is exactly the whole
// model's.
#pragma once

#include <map>

#include "streaming/endless.h"

namespace tercel {

class WindowedValues {
 public:
  /// After `steps` steps of `samples` each, the stream has seen all of the whole model's input.
  WindowedValues(StreamGraph& graph, EndlessValues& endless, int64_t samples, int64_t steps)
      : graph_(graph), timeline_(graph.timeline()), endless_(endless), samples_(samples), steps_(steps) {}

  /// These frames of a value with a time axis, in the window that ends with this step.
  FrameRun frames(const std::string& value, int64_t begin, int64_t end);
  /// The same, for a reader that takes more than the new frames. The value is kept from step to step.
  FrameRun kept_frames(const std::string& value, int64_t begin, int64_t end);

  /// The most steps that some value lags behind the window, because its padding stands for later samples.
  int64_t lag() const { return lag_; }

 private:
  FrameRun computed(const std::string& value, int64_t begin, int64_t end);
  FrameRun latest_of_endless(const std::string& value, int64_t begin, int64_t end);
  const FrameRun& kept(const std::string& value);

  StreamGraph& graph_;
  const Timeline& timeline_;
  EndlessValues& endless_;
  int64_t samples_;
  int64_t steps_;
  int64_t lag_ = 0;
  int depth_ = 0;
  std::unordered_map<std::string, FrameRun> kept_;
  std::map<std::tuple<std::string, int64_t, int64_t>, FrameRun> known_;
};

}  // namespace tercel
