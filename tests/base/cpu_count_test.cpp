#include "base/cpu_count.h"

#include <gtest/gtest.h>

#include <thread>

#include "support/temporary_folder.h"

namespace tercel {
namespace {

TEST(CpuCount, SiblingThreadsAreOneCore) {
  const TemporaryFolder root;
  for (int cpu = 0; cpu < 4; ++cpu) {
    root.write("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
               cpu % 2 == 0 ? "0,2\n" : "1,3\n");
  }
  EXPECT_EQ(count_physical_cores(std::vector{0, 1, 2, 3}, root.path()), 2);
  EXPECT_EQ(count_physical_cores(std::vector{0, 2}, root.path()), 1);
  EXPECT_EQ(count_physical_cores(std::vector{7, 8, 9}, root.path()), 3);  // No topology.
}

TEST(CpuCount, LittleCoresBesideBigOnesDoNotCount) {
  const TemporaryFolder root;
  int cpu = 0;
  for (const char* capacity : {"380", "380", "870", "870", "1024"})
    root.write("sys/devices/system/cpu/cpu" + std::to_string(cpu++) + "/cpu_capacity", capacity);
  EXPECT_EQ(count_physical_cores(std::vector{0, 1, 2, 3, 4}, root.path()), 3);
  EXPECT_EQ(count_physical_cores(std::vector{0, 1}, root.path()), 2);
}

TEST(CpuCount, TheLowestQuotaOfAnyAncestorBinds) {
  const TemporaryFolder root;
  EXPECT_FALSE(cgroup_cpu_quota(root.path()));
  root.write("proc/self/cgroup", "0::/pod/box\n");
  root.write("sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
  EXPECT_FALSE(cgroup_cpu_quota(root.path()));
  root.write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 1.5);
}

TEST(CpuCount, ReadsVersionOneGroupsInsideAContainer) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "junk\n5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/other/cpu.max", "1 100\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_FALSE(cgroup_cpu_quota(root.path()));
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 2.0);
}

#ifdef __linux__
TEST(CpuCount, RespectsAffinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}
#endif

}  // namespace
}  // namespace tercel
