#include "cli/common/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "cli/common/format.h"

namespace tercel {

ProgressLine::ProgressLine() {
  const char* terminal = std::getenv("TERM");
  is_wanted_ = isatty(STDERR_FILENO) != 0 && (!terminal || std::string_view(terminal) != "dumb");
}

void ProgressLine::update(std::int64_t rows, double share) {
  if (is_wanted_) update(grouped_number(rows) + " rows", share);
}

void ProgressLine::update(std::string_view stage, double share) {
  constexpr double kInterval = 0.1;
  if (!is_wanted_ || clock_.seconds() < next_update_) return;
  next_update_ = clock_.seconds() + kInterval;
  is_shown_ = true;
  std::fputs(fmt::format("\r{:3.0f}%  {}\033[K", 100 * share, stage).c_str(), stderr);
}

void ProgressLine::clear() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace tercel
