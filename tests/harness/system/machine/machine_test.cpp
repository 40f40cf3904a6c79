#include "system/machine/machine.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>

#include "support/files.hpp"
#include "system/machine/affinity.hpp"
#include "system/machine/load.hpp"

namespace funnel {
namespace {

constexpr std::uint64_t kMiB = std::uint64_t{1} << 20U;

std::string mebibytes(std::uint64_t count) { return std::to_string(count * kMiB) + "\n"; }

// A host with 64 CPUs and 8000 MiB, of which 6000 are available. The affinity mask is the real one.
class SystemTree : public testing::Test {
 protected:
  SystemTree() {
    write("sys/devices/system/cpu/online", "0-31,40,64-94\n");
    write("proc/meminfo",
          "MemTotal:        8192000 kB\nMemFree:  1024 kB\nMemAvailable:    6144000 kB\n");
  }

  void write(const std::string& file, const std::string& content) { root_.write(file, content); }
  void write_cgroup(const std::string& file, const std::string& content) {
    write("sys/fs/cgroup/" + file, content);
  }
  void join_v2(const std::string& cgroup, const std::string& mounted = "/") {
    write("proc/self/cgroup", "0::" + cgroup + "\n");
    write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 " + mounted +
                                     " /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  }
  // As on a hybrid system, v2 is mounted too but has no controllers.
  void join_v1(const std::string& cgroup, const std::string& mounted = "/") {
    write("proc/self/cgroup",
          "0::/\n5:cpuset:/\n4:memory:" + cgroup + "\n3:cpu,cpuacct:" + cgroup + "\n");
    const auto mount = [&mounted](const std::string& controllers) {
      return "31 30 0:27 " + mounted + " /sys/fs/cgroup/" + controllers +
             " rw - cgroup cgroup rw," + controllers + "\n";
    };
    write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" +
                                     mount("cpuset") + mount("cpu,cpuacct") + mount("memory"));
  }
  void set_v1_quota(const std::string& cgroup, const std::string& quota_us) {
    write_cgroup("cpu,cpuacct/" + cgroup + "/cpu.cfs_quota_us", quota_us + "\n");
    write_cgroup("cpu,cpuacct/" + cgroup + "/cpu.cfs_period_us", "100000\n");
  }

  [[nodiscard]] const std::filesystem::path& root() const { return root_.path(); }
  [[nodiscard]] Machine machine() const { return read_machine(root()); }

 private:
  test::TempDir root_;
};

class Cores : public SystemTree {};
class Memory : public SystemTree {};
class Identity : public SystemTree {};
class Load : public SystemTree {};

TEST_F(Cores, FollowTheAffinityMaskWithoutAQuota) {
  join_v2("/job");
  write_cgroup("job/cpu.max", "max 100000\n");
  Machine pinned;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(allowed_cpus().back(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    pinned = machine();
  }).join();
  EXPECT_EQ(pinned.host_cpus, 64);
  EXPECT_EQ(pinned.affinity_cpus, 1);
  EXPECT_EQ(pinned.usable_cores, 1);
  EXPECT_FALSE(pinned.cpu_quota);
}

TEST_F(Cores, FollowAFractionalV2Quota) {
  join_v2("/job");
  write_cgroup("job/cpu.max", "25000 50000\n");
  EXPECT_EQ(machine().cpu_quota, 0.5);
  EXPECT_EQ(machine().usable_cores, 0.5);
  EXPECT_DOUBLE_EQ(machine().quota_period_seconds, 0.05);
}

TEST_F(Cores, FollowAV1Quota) {
  join_v1("/job");
  set_v1_quota(".", "-1");
  set_v1_quota("job", "75000");
  EXPECT_EQ(machine().usable_cores, 0.75);
  EXPECT_DOUBLE_EQ(machine().quota_period_seconds, 0.1);
}

TEST_F(Cores, IgnoreAQuotaAboveTheMask) {
  join_v2("/job");
  write_cgroup("job/cpu.max", "900000000 100000\n");
  EXPECT_EQ(machine().cpu_quota, 9000);
  EXPECT_EQ(machine().usable_cores, machine().affinity_cpus);
}

TEST_F(Cores, FollowATighterAncestorButNotASibling) {
  join_v2("/pods/pod/job");
  write_cgroup("pods/pod/job/cpu.max", "400000 100000\n");
  write_cgroup("pods/pod/cpu.max", "max 100000\n");
  write_cgroup("pods/cpu.max", "50000 100000\n");
  write_cgroup("pods/other/cpu.max", "10000 100000\n");
  EXPECT_EQ(machine().cpu_quota, 0.5);
}

TEST_F(Cores, AreFoundWhereAContainerMountsOnlyItsOwnCgroup) {
  join_v1("/docker/abc/job", "/docker/abc");
  set_v1_quota(".", "50000");
  EXPECT_EQ(machine().cpu_quota, 0.5);
  set_v1_quota("job", "25000");
  EXPECT_EQ(machine().cpu_quota, 0.25);
}

TEST_F(Cores, AreFoundWhereTheMountIsNamedFromAnotherNamespace) {
  join_v2("/", "/docker/abc");
  write_cgroup("cpu.max", "50000 100000\n");
  EXPECT_EQ(machine().cpu_quota, 0.5);
}

TEST_F(Cores, AreFoundUnderAMountPointWithABlank) {
  write("proc/self/cgroup", "0::/a:b\n");
  write("proc/self/mountinfo", "30 22 0:26 / /my\\040cgroups rw - cgroup2 none rw\n");
  write("my cgroups/a:b/cpu.max", "50000 100000\n");
  EXPECT_EQ(machine().cpu_quota, 0.5);
}

TEST_F(Cores, AreFoundInTheUsualPlaceWithoutMountinfo) {
  write("proc/self/cgroup", "0::/job\n");
  write_cgroup("job/cpu.max", "50000 100000\n");
  EXPECT_EQ(machine().cpu_quota, 0.5);
}

TEST_F(Cores, CountSiblingThreadsAsOnePhysicalCore) {
  EXPECT_EQ(machine().physical_cores, machine().affinity_cpus);
  for (const int cpu : allowed_cpus()) {
    write("sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
          "0-63\n");
  }
  EXPECT_EQ(machine().physical_cores, 1);
}

TEST_F(Memory, IsTheHostsWithoutALimit) {
  join_v1("/job");
  write_cgroup("memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  write_cgroup("memory/job/memory.usage_in_bytes", mebibytes(7000));
  EXPECT_EQ(machine().memory_bytes, 8000 * kMiB);
  EXPECT_EQ(machine().available_bytes, 6000 * kMiB);
}

TEST_F(Memory, CountsAV2PageCacheAsAvailable) {
  join_v2("/job");
  write_cgroup("job/memory.max", mebibytes(1000));
  write_cgroup("job/memory.high", "max\n");
  write_cgroup("job/memory.current", mebibytes(900));
  write_cgroup("job/memory.stat", "file " + mebibytes(700) + "inactive_file " + mebibytes(400) +
                                      "active_file " + mebibytes(200));
  EXPECT_EQ(machine().memory_bytes, 1000 * kMiB);
  EXPECT_EQ(machine().available_bytes, 700 * kMiB);
}

TEST_F(Memory, IsShortWhereAnAncestorIsNearlyFull) {
  join_v2("/pod/job");
  write_cgroup("pod/job/memory.high", mebibytes(1000));
  write_cgroup("pod/memory.max", mebibytes(4000));
  write_cgroup("pod/memory.current", mebibytes(3900));
  EXPECT_EQ(machine().memory_bytes, 1000 * kMiB);
  EXPECT_EQ(machine().available_bytes, 100 * kMiB);
  write_cgroup("pod/memory.current", mebibytes(4001));
  EXPECT_EQ(machine().available_bytes, 0);
}

TEST_F(Memory, FollowsAV1LimitAlsoOfAHiddenAncestor) {
  join_v1("/docker/abc", "/docker/abc");
  write_cgroup("memory/memory.limit_in_bytes", mebibytes(2000));
  write_cgroup("memory/memory.usage_in_bytes", mebibytes(500));
  EXPECT_EQ(machine().available_bytes, 1500 * kMiB);
  write_cgroup("memory/memory.stat", "hierarchical_memory_limit " + mebibytes(1000) +
                                         "total_inactive_file " + mebibytes(300));
  EXPECT_EQ(machine().memory_bytes, 1000 * kMiB);
  EXPECT_EQ(machine().available_bytes, 800 * kMiB);
}

TEST_F(Identity, ComesFromProc) {
  write("proc/sys/kernel/hostname", "gpu-box\n");
  write("proc/sys/kernel/osrelease", "6.1.0\n");
  write("proc/cpuinfo", "processor\t: 0\nmodel\t\t: 85\nmodel name\t: Example CPU @ 2.5GHz\n");
  EXPECT_EQ(machine().hostname, "gpu-box");
  EXPECT_EQ(machine().kernel, "6.1.0");
  EXPECT_EQ(machine().cpu_model, "Example CPU @ 2.5GHz");
  write("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n");
  EXPECT_EQ(machine().cpu_model, "Arm (implementer 0x41, part 0xd0c)");
}

TEST_F(Identity, HasAnInstanceTypeOnlyWhereTheProductNameIsOne) {
  const auto type_of = [this](const std::string& vendor, const std::string& product) {
    write("sys/class/dmi/id/sys_vendor", vendor + "\n");
    write("sys/class/dmi/id/product_name", product + "\n");
    return machine().instance_type;
  };
  EXPECT_EQ(type_of("Amazon EC2", "g4dn.xlarge"), "g4dn.xlarge");
  EXPECT_EQ(type_of("Amazon EC2", "Not Specified"), "");
  EXPECT_EQ(type_of("Xen", "HVM domU"), "");
  EXPECT_EQ(type_of("Google", "Google Compute Engine"), "");
  EXPECT_EQ(type_of("QEMU", "pc-q35-7.2"), "");
}

TEST_F(Load, SumsOnlyTheAllowedCpus) {
  const std::vector<int> cpus = allowed_cpus();
  std::string stat = "cpu  9 9 9 9 9 9 9 9 9 9\n";
  for (const int cpu : cpus) {
    stat += "cpu" + std::to_string(cpu) + " 100 20 30 5000 700 4 6 50 80 10\n";
  }
  write("proc/stat", stat + "cpu" + std::to_string(cpus.back() + 1) + " 9 9 9 9 9 9 9 9 9 9\n");
  const double scale = static_cast<double>(cpus.size()) / static_cast<double>(sysconf(_SC_CLK_TCK));
  EXPECT_NEAR(read_load(root()).busy_seconds, 160 * scale, 1e-6);
  EXPECT_NEAR(read_load(root()).steal_seconds, 50 * scale, 1e-6);
}

TEST_F(Load, TakesThrottlingFromTheCgroupWithTheTightestQuota) {
  join_v2("/pod/job");
  write_cgroup("pod/job/cpu.max", "400000 100000\n");
  write_cgroup("pod/job/cpu.stat", "nr_periods 5\nnr_throttled 0\nthrottled_usec 0\n");
  write_cgroup("pod/cpu.max", "100000 100000\n");
  write_cgroup("pod/cpu.stat", "nr_periods 90\nnr_throttled 40\nthrottled_usec 2500000\n");
  const LoadCounters load = read_load(root());
  EXPECT_EQ(load.periods, 90);
  EXPECT_EQ(load.throttled_periods, 40);
}

TEST_F(Load, ReadsV1Throttling) {
  join_v1("/job");
  set_v1_quota("job", "50000");
  write_cgroup("cpu,cpuacct/job/cpu.stat",
               "nr_periods 9\nnr_throttled 4\nthrottled_time 1500000000\n");
  EXPECT_EQ(read_load(root()).throttled_periods, 4);
}

TEST_F(Load, CountsOutOfMemoryKillsOfTheCgroupElseOfTheMachine) {
  write("proc/vmstat", "pgfault 1\noom_kill 17\n");
  EXPECT_EQ(read_oom_kills(root()), 17);
  join_v2("/job");
  write_cgroup("job/memory.events", "oom 5\noom_kill 3\n");
  EXPECT_EQ(read_oom_kills(root()), 3);
  join_v1("/job");
  write_cgroup("memory/job/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n");
  EXPECT_EQ(read_oom_kills(root()), 2);
}

void expect_fallbacks(const std::filesystem::path& root) {
  const Machine machine = read_machine(root);
  EXPECT_FALSE(machine.cpu_quota);
  EXPECT_EQ(machine.usable_cores, allowed_cpus().size());
  EXPECT_GE(machine.host_cpus, machine.affinity_cpus);
  EXPECT_GT(machine.memory_bytes, 0);
  EXPECT_EQ(machine.available_bytes, machine.memory_bytes);
  EXPECT_EQ(read_load(root).busy_seconds, 0);
  EXPECT_EQ(read_oom_kills(root), 0);
}

TEST_F(SystemTree, MissingFilesGiveTheFallbacks) { expect_fallbacks(root() / "missing"); }

TEST_F(SystemTree, MalformedFilesGiveTheFallbacks) {
  for (const char* junk : {"", "\n\n", ":", "::", "cpu", "cpu0", "- - -", "9-2", "50000 0", "\\04",
                           "MemTotal: lots", "99999999999999999999999 1", "1 2 3 4 5 - cgroup2"}) {
    SCOPED_TRACE(junk);
    join_v2("/job");
    for (const char* file : {"proc/meminfo", "proc/stat", "proc/vmstat", "proc/cpuinfo",
                             "sys/devices/system/cpu/online", "sys/fs/cgroup/job/cpu.max",
                             "sys/fs/cgroup/job/memory.max", "sys/fs/cgroup/job/memory.stat"}) {
      write(file, junk);
    }
    expect_fallbacks(root());
    write("proc/self/mountinfo", junk);
    expect_fallbacks(root());
    write("proc/self/cgroup", junk);
    expect_fallbacks(root());
  }
}

TEST(SystemRoot, FollowsTheEnvironment) {
  setenv("FUNNEL_SYSTEM_ROOT", "/fixture", 1);
  EXPECT_EQ(system_root(), "/fixture");
  unsetenv("FUNNEL_SYSTEM_ROOT");
  EXPECT_EQ(system_root(), "/");
}

}  // namespace
}  // namespace funnel
