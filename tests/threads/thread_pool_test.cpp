#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>
#include <vector>

#include "base/watched_pool.h"
#include "threads/callers.h"

namespace tercel {
namespace {

using namespace std::chrono_literals;
using std::int64_t;

constexpr int64_t kCostlyItem = 1'000'000;

void expect_each_item_once(ThreadPool& pool, int64_t count) {
  std::vector<int> visits(count);
  std::vector<std::atomic<bool>> in_use(pool.threads());
  WatchedPool(pool, nullptr).parallel_for(count, kCostlyItem, [&](int64_t begin, int64_t end, int thread) {
    EXPECT_FALSE(in_use.at(thread).exchange(true));
    for (int64_t i = begin; i < end; ++i) ++visits.at(i);
    in_use.at(thread) = false;
  });
  EXPECT_EQ(visits, std::vector<int>(count, 1));
}

TEST(ThreadPool, VisitsEachItemOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t count = 0; count < 100; ++count) expect_each_item_once(pool, count);
  }
}

TEST(ThreadPool, ASmallLoopRunsInline) {
  ThreadPool pool(2);
  int calls = 0;
  WatchedPool(pool, nullptr)
      .parallel_for(100, 1, [&, caller = std::this_thread::get_id()](int64_t begin, int64_t end, int) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        EXPECT_EQ(end - begin, 100);
        ++calls;
      });
  EXPECT_EQ(calls, 1);
}

TEST(ThreadPool, IdleWorkersSleepAndWakeForTheNextLoop) {
  ThreadPool pool(2);
  std::this_thread::sleep_for(20ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(100ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);

  // Neither item ends until both have begun, which takes two threads.
  std::atomic<int> begun{0};
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  pool.share(2, [&](int64_t, int64_t, int) {
    ++begun;
    while (begun < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    EXPECT_EQ(begun, 2);
  });
}

TEST(ThreadPool, LoopsMayNestAndComeFromManyThreads) {
  ThreadPool pool(3);
  pool.share(4, [&](int64_t, int64_t, int) { expect_each_item_once(pool, 10); });
  call_at_once([&](int) {
    for (int64_t count = 0; count < 100; ++count) expect_each_item_once(pool, count);
  });
}

}  // namespace
}  // namespace tercel
