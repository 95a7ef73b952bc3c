#include "base/machine_memory.h"

#include <sys/mman.h>

#include <cstring>

#include "base/spare_memory.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace tercel {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

std::string mebibytes_text(std::int64_t count) { return std::to_string(count * kMebibyte) + "\n"; }

/// The margin is 16 MiB and a hundredth of the limit.
TEST(SpareMemory, IsTheLeastOfTheMachineAndEachGroup) {
  const TemporaryFolder root;
  EXPECT_FALSE(spare_memory(root.path()));
  root.write("proc/meminfo",
             "MemTotal: 10240000 kB\nMemFree: 1 kB\nMemAvailable: 4096000 kB\nSwapFree: 1024 kB\n");
  EXPECT_EQ(spare_memory(root.path()), (4000 + 1 - 116) * kMebibyte);

  root.write("proc/self/cgroup", "0::/pod/box\n");
  root.write("sys/fs/cgroup/pod/box/memory.max", "max\n");
  root.write("sys/fs/cgroup/pod/memory.max", mebibytes_text(1000));
  root.write("sys/fs/cgroup/pod/memory.current", mebibytes_text(900));
  root.write("sys/fs/cgroup/pod/memory.stat", "anon 5\nshmem 7\ninactive_file " + mebibytes_text(300));
  EXPECT_EQ(spare_memory(root.path()), (400 - 26) * kMebibyte);
  root.write("sys/fs/cgroup/pod/box/memory.max", mebibytes_text(100));
  root.write("sys/fs/cgroup/pod/box/memory.current", mebibytes_text(99));
  EXPECT_EQ(spare_memory(root.path()), 0);
}

TEST(SpareMemory, ReadsVersionOneGroupsInsideAContainer) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "4:memory:/docker/abc\n0::/\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(spare_memory(root.path()));
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", mebibytes_text(500));
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", mebibytes_text(200));
  root.write("sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file " + mebibytes_text(50));
  EXPECT_EQ(spare_memory(root.path()), (350 - 21) * kMebibyte);
}

TEST(MachineMemory, RefusesWhatIsTakenBitByBitAndSeldomAsks) {
  std::int64_t spare = 1000 * kMebibyte;
  int measurements = 0;
  MachineMemory machine([&] {
    ++measurements;
    return spare;
  });
  const auto take_all = [&] {
    for (; spare >= 0; spare -= kMebibyte) machine.take(kMebibyte);
  };
  machine.take(kMebibyte);
  EXPECT_EQ(measurements, 0);
  EXPECT_TRUE(fails_with(take_all, {"not enough memory", "1.00 MiB more", "0 B to spare"}));
  EXPECT_EQ(spare, 0);
  EXPECT_LT(measurements, 30);
}

#ifdef __linux__
TEST(MachineMemory, ABlockCountsUntilItIsWrittenOrReleased) {
  constexpr std::size_t kBlock = 16 * kMebibyte;
  MachineMemory machine([] { return 20 * kMebibyte; });
  const auto is_refused = [&] { return fails_with([&] { machine.take(kBlock); }, {"4.00 MiB to spare"}); };
  MemoryPromise* promise = machine.promise(kBlock);
  EXPECT_TRUE(is_refused());
  machine.release(promise);

  promise = machine.promise(kBlock);
  void* memory = mmap(nullptr, kBlock, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  machine.locate(promise, memory);
  EXPECT_TRUE(is_refused());
  std::memset(memory, 1, kBlock);
  EXPECT_NO_THROW(machine.take(kBlock));
  munmap(memory, kBlock);
}
#endif

}  // namespace
}  // namespace tercel
