#pragma once

#include <chrono>
#include <optional>

#include "base/run_watch.h"
#include "text.h"

namespace tercel {

/// Must come before the first `ReleasedGil`.
void track_main_thread();

/// Releases the GIL. On the main thread, the engine still takes it now and then to run Python's signal
/// handlers, and its work ends with what they raise, such as KeyboardInterrupt.
class ReleasedGil {
 public:
  ReleasedGil();

  void operator()() const;

 private:
  mutable std::chrono::steady_clock::time_point next_look_;
  std::optional<RunWatch> watch_;
  nb::gil_scoped_release released_;
};

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace tercel
