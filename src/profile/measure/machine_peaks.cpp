#include "profile/measure/machine_peaks.h"

#include <algorithm>
#include <map>

#include "base/fork.h"
#include "base/lasting_buffer.h"
#include "base/stopwatch.h"
#include "base/thread_pool.h"
#include "kernels/peak.h"

namespace tercel {
namespace {

/// How much all threads get done in a second, if `work` does `amount` for one. The trials are short and the
/// best one counts, because other programs only ever slow them.
double best_rate(ThreadPool& pool, int trials, int64_t amount, FunctionRef<void(int64_t)> work) {
  double best = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Stopwatch watch;
    pool.share(pool.threads(), [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t part = begin; part < end; ++part) work(part);
    });
    best = std::max(best, static_cast<double>(amount) * pool.threads() / watch.seconds());
  }
  return best;
}

double reading_rate(ThreadPool& pool, const float* block, int64_t bytes) {
  constexpr int kTrials = 4;
  constexpr int64_t kLeastBytesRead = 16 << 20;
  constexpr int64_t kUnit = kernels::kReadFloats * sizeof(float);
  const int64_t units = std::max<int64_t>(bytes / pool.threads() / kUnit, 1);
  const int64_t floats = units * kernels::kReadFloats;
  const int64_t passes = std::max<int64_t>(kLeastBytesRead / (units * kUnit), 1);
  return best_rate(pool, kTrials, passes * units * kUnit,
                   [&](int64_t part) { kernels::read_floats(block + part * floats, floats, passes); });
}

MachinePeaks measure_peaks(int threads) {
  constexpr int kTrials = 24;
  constexpr int64_t kOperations = 50'000'000;
  // A pool of its own, since a session's may be busy with another caller.
  ThreadPool pool(threads);
  MachinePeaks peaks{.flops = best_rate(pool, kTrials, kOperations,
                                        [](int64_t) { kernels::multiply_and_add(kOperations); })};
  peaks.byte_operations =
      best_rate(pool, kTrials, kOperations, [](int64_t) { kernels::multiply_and_add_bytes(kOperations); });
  const LastingBuffer block(MachinePeaks::kSizes.back());
  std::fill_n(block.as<float>(), block.size() / sizeof(float), 1.0F);
  for (size_t i = 0; i < peaks.bytes.size(); ++i)
    peaks.bytes[i] = reading_rate(pool, block.as<float>(), MachinePeaks::kSizes[i]);
  // A smaller block is never slower, except by noise.
  for (size_t i = peaks.bytes.size() - 1; i > 0; --i)
    peaks.bytes[i - 1] = std::max(peaks.bytes[i - 1], peaks.bytes[i]);
  return peaks;
}

}  // namespace

double MachinePeaks::reading_seconds(int64_t amount, int64_t working_set) const {
  size_t size = 0;
  while (size + 1 < kSizes.size() && kSizes[size + 1] <= working_set) ++size;
  return static_cast<double>(amount) / bytes[size];
}

MachinePeaks machine_peaks(int threads) {
  static ForkSafeMutex mutex;
  static std::map<int, MachinePeaks> measured;
  const std::scoped_lock lock(mutex);
  if (!measured.contains(threads)) measured.emplace(threads, measure_peaks(threads));
  return measured.at(threads);
}

}  // namespace tercel
