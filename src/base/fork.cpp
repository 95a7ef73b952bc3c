#include "base/fork.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <unordered_set>

namespace tercel {
namespace {

class ForkHandlers {
 public:
  /// Never destroyed, because a static session may outlive it.
  static ForkHandlers& instance() {
    static auto* const handlers = new ForkHandlers;
    return *handlers;
  }

  std::uint32_t generation() const { return generation_; }

  void add(std::mutex& mutex) {
    const std::scoped_lock lock(list_mutex_);
    mutexes_.insert(&mutex);
  }

  void remove(std::mutex& mutex) {
    const std::scoped_lock lock(list_mutex_);
    mutexes_.erase(&mutex);
  }

 private:
  ForkHandlers() {
    pthread_atfork([] { instance().lock_all(); }, [] { instance().unlock_all(); },
                   [] {
                     ++instance().generation_;
                     instance().unlock_all();
                   });
  }

  /// Takes all or none, because the holder of one mutex may be about to take another, or to make one.
  bool try_lock_all() {
    list_mutex_.lock();
    const auto held =
        std::find_if(mutexes_.begin(), mutexes_.end(), [](std::mutex* mutex) { return !mutex->try_lock(); });
    if (held == mutexes_.end()) return true;
    std::for_each(mutexes_.begin(), held, [](std::mutex* mutex) { mutex->unlock(); });
    list_mutex_.unlock();
    return false;
  }

  void lock_all() {
    while (!try_lock_all()) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  void unlock_all() {
    for (std::mutex* mutex : mutexes_) mutex->unlock();
    list_mutex_.unlock();
  }

  std::mutex list_mutex_;
  std::unordered_set<std::mutex*> mutexes_;
  /// Changes only while the process has one thread.
  std::uint32_t generation_ = 1;
};

}  // namespace

std::uint32_t process_generation() { return ForkHandlers::instance().generation(); }

ForkSafeMutex::ForkSafeMutex() { ForkHandlers::instance().add(*this); }

ForkSafeMutex::~ForkSafeMutex() { ForkHandlers::instance().remove(*this); }

}  // namespace tercel
