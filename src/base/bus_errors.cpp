#include "base/bus_errors.h"

#include <pthread.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <utility>

#include "base/file_pages.h"
#include "base/fork.h"

namespace tercel {
namespace {

/// A handler that came after ours passes signals on to ours. To get in front of it again without closing a
/// circle, each installation has a function of its own, with its own predecessor.
constexpr std::size_t kMostBusHandlers = 16;

struct BusHandlers {
  std::array<struct sigaction, kMostBusHandlers> earlier{};
  std::size_t installed = 0;
};

BusHandlers& bus_handlers() {
  static constinit BusHandlers handlers;
  return handlers;
}

/// Never destroyed, because a static model may outlive it.
std::mutex& bus_handlers_mutex() {
  static auto* const mutex = new ForkSafeMutex;
  return *mutex;
}

void pass_bus_error_on(const struct sigaction& earlier, siginfo_t* info, void* context) {
  const bool is_fault =
      info->si_code == BUS_ADRERR || info->si_code == BUS_ADRALN || info->si_code == BUS_OBJERR;
  if (earlier.sa_handler == SIG_IGN && !is_fault) return;
  const bool is_function = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
  if (!is_function || (earlier.sa_flags & SA_RESETHAND) != 0) std::signal(SIGBUS, SIG_DFL);
  if (is_function) {
    (earlier.sa_flags & SA_SIGINFO) != 0 ? earlier.sa_sigaction(SIGBUS, info, context)
                                         : earlier.sa_handler(SIGBUS);
  } else if (!is_fault) {
    std::raise(SIGBUS);  // A fault comes again by itself.
  }
}

template <std::size_t kLevel>
void on_bus_error(int /*signal*/, siginfo_t* info, void* context) {
  const int saved = errno;
  if (info->si_code != BUS_ADRERR || !replace_lost_pages(info->si_addr))
    pass_bus_error_on(bus_handlers().earlier[kLevel], info, context);
  errno = saved;
}

constexpr auto kBusHandlers = []<std::size_t... kLevels>(std::index_sequence<kLevels...>) {
  return std::array{&on_bus_error<kLevels>...};
}(std::make_index_sequence<kMostBusHandlers>());

/// Returns whether the present handler is one of ours. If so, those that came after it are gone.
bool is_bus_handler_ours(struct sigaction& present) {
  sigaction(SIGBUS, nullptr, &present);
  for (std::size_t level = 0; level < kMostBusHandlers; ++level) {
    if (present.sa_sigaction != kBusHandlers[level]) continue;
    bus_handlers().installed = level + 1;
    return true;
  }
  return false;
}

}  // namespace

void catch_bus_errors_first() {
  sigset_t bus_error;
  sigemptyset(&bus_error);
  sigaddset(&bus_error, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &bus_error, nullptr);

  const std::scoped_lock lock(bus_handlers_mutex());
  BusHandlers& handlers = bus_handlers();
  struct sigaction present = {};
  if (is_bus_handler_ours(present)) return;
  // A handler that is installed again has dropped what it knew of ours since the first time.
  std::size_t level = 0;
  while (level < handlers.installed && handlers.earlier[level].sa_handler != present.sa_handler) ++level;
  if (level == kMostBusHandlers) return;
  handlers.earlier[level] = present;
  handlers.installed = level + 1;
  struct sigaction ours = {};
  ours.sa_sigaction = kBusHandlers[level];
  ours.sa_mask = present.sa_mask;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | (present.sa_flags & (SA_NODEFER | SA_RESTART));
  sigaction(SIGBUS, &ours, nullptr);
}

void stop_catching_bus_errors() {
  const std::scoped_lock lock(bus_handlers_mutex());
  BusHandlers& handlers = bus_handlers();
  if (struct sigaction present = {}; is_bus_handler_ours(present))
    sigaction(SIGBUS, &handlers.earlier[--handlers.installed], nullptr);
}

}  // namespace tercel
