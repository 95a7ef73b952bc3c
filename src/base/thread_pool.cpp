#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

#include "base/aligned_buffer.h"
#include "base/error.h"
#include "base/fork.h"

namespace tercel {
namespace {

/// Long enough to bridge the serial steps of a run, and short enough that an idle session costs nothing.
constexpr std::chrono::microseconds kSpinTime{500};

/// A thread takes its share in this many pieces, so that one that falls behind can be relieved.
constexpr std::int64_t kPiecesPerThread = 4;

constexpr auto kIdleBody = [](std::int64_t /*begin*/, std::int64_t /*end*/, int /*thread*/) {};

void relax_core() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns false if `done` did not come true within `kSpinTime`.
bool spin_until(FunctionRef<bool()> done) {
  constexpr int kPollsPerClockRead = 32;
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (done()) return true;
      relax_core();
    }
  }
  return false;
}

}  // namespace

/// The caller opens a loop, works on it, closes it, and waits only for workers that joined meanwhile. So a
/// worker that is asleep or has no core delays nobody.
class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads) {
    try {
      start();
    } catch (const std::system_error& error) {
      stop();
      fail(ErrorCode::InvalidArgument, "cannot start {} threads ({}); ask for fewer", threads, error.what());
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  bool try_run(std::int64_t count, const Body& body) {
    const std::uint32_t generation = process_generation();
    if (busy_in_.load(std::memory_order_relaxed) == generation ||
        busy_in_.exchange(generation, std::memory_order_acquire) == generation) {
      return false;
    }
    if (started_in_ != generation) start_after_fork();
    const auto threads = std::ssize(shares_);
    for (std::int64_t thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(count * thread / threads, std::memory_order_relaxed);
      shares_[thread].end = count * (thread + 1) / threads;
    }
    piece_ = std::max<std::int64_t>(1, count / (threads * kPiecesPerThread));
    body_ = body;
    announce(kOpen);
    work(0);
    // Adding `kOpen` again clears it, and carries into the count of loops.
    if ((state_.fetch_add(kOpen) & kJoined) != 0) {
      while (!spin_until([this] { return (state_.load() & kJoined) == 0; })) std::this_thread::yield();
    }
    busy_in_.store(0, std::memory_order_release);
    return true;
  }

 private:
  /// Each thread starts on the same part of every loop, which keeps its data in its own cache.
  struct alignas(kAlignment) Share {
    std::atomic<std::int64_t> next{0};
    std::int64_t end = 0;
  };

  /// The parts of `state_`, from the lowest bit: the workers in the loop, two flags, and a count of loops.
  static constexpr std::uint32_t kJoined = 0xFFFF;
  static constexpr std::uint32_t kStopping = kJoined + 1;
  static constexpr std::uint32_t kOpen = 2 * kStopping;

  void announce(std::uint32_t flag) {
    state_.fetch_add(flag);
    if (sleeping_.load() > 0) state_.notify_all();
  }

  void start() {
    started_in_ = process_generation();
    for (int thread = 1; thread < std::ssize(shares_); ++thread)
      threads_.emplace_back([this, thread] { serve(thread); });
  }

  /// The threads of the parent do not exist here, so their handles may be neither joined nor detached.
  void forget_parents_threads() {
    for (std::thread& thread : threads_) std::construct_at(&thread);
    threads_.clear();
    sleeping_ = 0;
    state_ = 0;
  }

  void start_after_fork() {
    forget_parents_threads();
    try {
      start();
    } catch (const std::exception&) {
      return;  // The threads that there are take over the shares of the others.
    }
  }

  void stop() {
    if (started_in_ != process_generation()) forget_parents_threads();
    announce(kStopping);
    for (std::thread& thread : threads_) thread.join();
  }

  void work(int thread) {
    const Body body = body_;
    const std::int64_t piece = piece_;
    for (std::size_t offset = 0; offset < shares_.size(); ++offset) {
      Share& share = shares_[(thread + offset) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t begin = share.next.fetch_add(piece, std::memory_order_relaxed);
        if (begin < share.end) body(begin, std::min(begin + piece, share.end), thread);
      }
    }
  }

  /// Returns the state, without its count of workers, once that differs from `seen`.
  std::uint32_t await_change(std::uint32_t seen) {
    std::uint32_t state = 0;
    const auto changed = [&] {
      state = state_.load();
      return (state & ~kJoined) != seen;
    };
    if (!spin_until(changed)) {
      sleeping_.fetch_add(1);
      while (!changed()) state_.wait(state);
      sleeping_.fetch_sub(1);
    }
    return state & ~kJoined;
  }

  void serve(int thread) {
    for (std::uint32_t seen = await_change(0); (seen & kStopping) == 0; seen = await_change(seen)) {
      if ((seen & kOpen) == 0) continue;
      seen = state_.fetch_add(1) & ~kJoined;
      if ((seen & kOpen) != 0) work(thread);
      state_.fetch_sub(1);
      if ((seen & kStopping) != 0) return;
    }
  }

  // A hand-over takes as long as the cache lines that it moves, so these are grouped by who touches them.
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::atomic<int> sleeping_{0};
  /// The generation of the process in which a caller has the workers, or 0. A parent's caller does not count.
  alignas(kAlignment) std::atomic<std::uint32_t> busy_in_{0};
  std::uint32_t started_in_ = 0;
  alignas(kAlignment) std::atomic<std::uint32_t> state_{0};
  Body body_ = kIdleBody;
  std::int64_t piece_ = 1;
};

ThreadPool::ThreadPool(int threads)
    : threads_(threads), workers_(threads > 1 ? std::make_unique<Workers>(threads) : nullptr) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::share(std::int64_t count, Body body) {
  if (!workers_ || !workers_->try_run(count, body)) body(0, count, 0);
}

}  // namespace tercel
