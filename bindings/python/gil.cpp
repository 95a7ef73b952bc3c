#include "gil.h"

#include <atomic>

namespace tercel {
namespace {

/// Each look at the signals may wait 5 ms for another thread to give up the GIL.
constexpr std::chrono::milliseconds kTimeBetweenSignalChecks{50};

std::atomic<std::uint64_t>& python_main_thread() {
  static std::atomic<std::uint64_t> identity = 0;
  return identity;
}

}  // namespace

void track_main_thread() {
  using namespace nb::literals;
  python_main_thread() =
      nb::cast<std::uint64_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::module_::import_("os").attr("register_at_fork")(
      "after_in_child"_a = nb::cpp_function([] { python_main_thread() = PyThread_get_thread_ident(); }));
}

ReleasedGil::ReleasedGil() {
  if (PyThread_get_thread_ident() != python_main_thread()) return;
  next_look_ = std::chrono::steady_clock::now() + kTimeBetweenSignalChecks;
  watch_.emplace(*this);
}

void ReleasedGil::operator()() const {
  if (std::chrono::steady_clock::now() < next_look_) return;
  // A handler may run a model of its own.
  const RunWatch::Pause pause;
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() < 0) throw nb::python_error();
  next_look_ = std::chrono::steady_clock::now() + kTimeBetweenSignalChecks;
}

}  // namespace tercel
