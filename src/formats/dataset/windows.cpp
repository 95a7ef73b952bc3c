#include "formats/dataset/windows.h"

#include <algorithm>

namespace tercel {

void lay_out_readings(std::span<const double> readings, const SeriesForm& form, std::vector<double>& row) {
  row.assign(readings.begin(), readings.end());
  if (!form.channels_first) return;
  const std::int64_t count = std::ssize(readings) / form.width;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t channel = 0; channel < form.width; ++channel)
      row[channel * count + i] = readings[i * form.width + channel];
  }
}

void WindowCutter::add(std::span<const double> reading, std::int64_t line, Take take) {
  const std::int64_t since_window = form_.window > 0 ? readings_ % form_.hop : 0;
  ++readings_;
  // State that carries on must see what lies between two windows too.
  const bool carries_state = form_.step > 0 && !form_.resets_each_window;
  if (!carries_state && since_window >= form_.window) return;
  values_.insert(values_.end(), reading.begin(), reading.end());
  lines_.push_back(line);
  const std::int64_t held = std::ssize(lines_);
  if (!carries_state) {
    if (held == form_.window) give_window(take);
  } else if (form_.window == 0) {
    // A step waits for the next, since only the last is scored.
    if (held == 2 * form_.step) give_held_step(lines_.front(), false, take);
  } else {
    if (since_window == 0) window_lines_.push_back(line);
    if (held == form_.step) give_step(take);
  }
}

void WindowCutter::give_window(Take take) {
  const std::int64_t length = form_.step > 0 ? form_.step : form_.window;
  has_given_ = has_given_ && !form_.resets_each_window;
  for (std::int64_t first = 0; first < form_.window; first += length)
    give(first, length, lines_.front(), first + length == form_.window, take);
  drop(std::min(form_.hop, form_.window));
}

void WindowCutter::give_step(Take take) {
  const bool ends_window = readings_ >= form_.window && (readings_ - form_.window) % form_.hop == 0;
  const std::int64_t line = ends_window ? window_lines_.front() : lines_.front();
  if (ends_window) window_lines_.pop_front();
  give_held_step(line, ends_window, take);
}

void WindowCutter::end_recording(Take take) {
  if (readings_ > 0 && readings_ < fewest_readings()) ++short_recordings_;
  if (form_.window == 0 && readings_ >= form_.step) give_held_step(lines_.front(), true, take);
  restart();
}

void WindowCutter::give_held_step(std::int64_t line, bool is_scored, Take take) {
  give(0, form_.step, line, is_scored, take);
  drop(form_.step);
}

void WindowCutter::drop(std::int64_t readings) {
  values_.erase(values_.begin(), values_.begin() + readings * form_.width);
  lines_.erase(lines_.begin(), lines_.begin() + readings);
}

void WindowCutter::give(std::int64_t first, std::int64_t length, std::int64_t line, bool is_scored,
                        Take take) {
  lay_out_readings(std::span(values_).subspan(first * form_.width, length * form_.width), form_, piece_);
  try {
    take({piece_, line, !has_given_, is_scored});
  } catch (...) {
    // What follows a piece that was refused is another recording.
    restart();
    throw;
  }
  has_given_ = true;
}

void WindowCutter::restart() {
  longest_recording_ = std::max(longest_recording_, readings_);
  values_.clear();
  lines_.clear();
  window_lines_.clear();
  readings_ = 0;
  has_given_ = false;
}

}  // namespace tercel
