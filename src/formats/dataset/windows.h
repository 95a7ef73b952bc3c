// Cuts a recording into windows, or into the steps of a model with state.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "formats/dataset/sample_form.h"

namespace tercel {

/// A window or a step. It is valid until the next.
struct RecordingPiece {
  std::span<const double> values;
  /// That of its first reading. For a step that ends a window, it is the window's.
  std::int64_t line = 0;
  bool starts_recording = false;
  /// False for a step that does not end a window, or without windows the recording.
  bool is_scored = true;
};

class WindowCutter {
 public:
  using Take = FunctionRef<void(const RecordingPiece&)>;

  explicit WindowCutter(const SeriesForm& form) : form_(form) {}

  void add(std::span<const double> reading, std::int64_t line, Take take);
  /// Readings that fill no window or step are dropped.
  void end_recording(Take take);

  /// The readings that a recording needs to be scored.
  std::int64_t fewest_readings() const { return form_.window > 0 ? form_.window : form_.step; }
  std::int64_t short_recordings() const { return short_recordings_; }
  std::int64_t longest_recording() const { return longest_recording_; }

 private:
  void give_window(Take take);
  void give_step(Take take);
  void give_held_step(std::int64_t line, bool is_scored, Take take);
  /// These two count the readings that are held.
  void give(std::int64_t first, std::int64_t length, std::int64_t line, bool is_scored, Take take);
  void drop(std::int64_t readings);
  void restart();

  SeriesForm form_;
  /// The readings that are held, and their lines.
  std::vector<double> values_;
  std::vector<std::int64_t> lines_;
  /// The first lines of the windows that steps have begun, and not ended.
  std::deque<std::int64_t> window_lines_;
  std::vector<double> piece_;
  /// In this recording.
  std::int64_t readings_ = 0;
  bool has_given_ = false;
  std::int64_t short_recordings_ = 0;
  std::int64_t longest_recording_ = 0;
};

/// `readings`, which follow one another, in the order that `form` asks for.
void lay_out_readings(std::span<const double> readings, const SeriesForm& form, std::vector<double>& row);

}  // namespace tercel
