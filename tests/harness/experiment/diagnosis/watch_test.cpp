#include <fmt/core.h>
#include <gmock/gmock.h>

#include "experiment/diagnosis/diagnosis.hpp"
#include "support/files.hpp"
#include "targets/job/watch/process_tree.hpp"

namespace funnel::watch {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class Tree : public testing::Test {
 protected:
  // One thread. Ticks are hundredths of a second.
  void put(int pid, int parent, int ticks, int reaped_ticks = 0, int read_bytes = 0,
           int start = 5) {
    const std::string stat =
        fmt::format("{} (a) (b\n c) S {} 0 0 0 0 0 0 0 0 0 {} 0 {} 0 20 0 1 0 {} 0 10 0\n", pid,
                    parent, ticks, reaped_ticks, start);
    folder_.write(fmt::format("proc/{}/stat", pid), stat);
    folder_.write(fmt::format("proc/{0}/task/{0}/stat", pid), stat);
    folder_.write(fmt::format("proc/{}/io", pid), fmt::format("read_bytes: {}\n", read_bytes));
  }
  void end(int pid) { std::filesystem::remove_all(folder_.path() / "proc" / std::to_string(pid)); }
  ProcessTree follow(int pid) {
    ProcessTree tree(folder_.path(), pid);
    tree.sample(0);
    return tree;
  }

  test::TempDir folder_;
};

TEST_F(Tree, TakesDescendantsAndNoOneElse) {
  put(10, 1, 500);
  put(30, 1, 0);
  ProcessTree tree = follow(10);
  put(10, 1, 510);
  put(12, 10, 20);
  put(11, 12, 30);
  put(30, 1, 100);
  EXPECT_NEAR(tree.sample(1).cores.or_zero(), 0.6, 1e-9);
  EXPECT_THAT(tree.pids(), ElementsAre(10, 11, 12));
}

TEST_F(Tree, CountsAWorkerOnceAndOneThatWasNeverSeenToo) {
  put(10, 1, 0);
  put(11, 10, 1000, 0, 7000);
  ProcessTree tree = follow(10);
  end(11);
  EXPECT_EQ(tree.sample(1).cores.or_zero(), 0);
  // The parent's counters show it only now, with its last moments and another worker's life.
  put(10, 1, 0, 1050, 7500);
  const Period period = tree.sample(1);
  EXPECT_NEAR(period.cores.or_zero(), 0.5, 1e-9);
  EXPECT_NEAR(period.fleeting_cores.or_zero(), 0.5, 1e-9);
  EXPECT_EQ(period.read_rate.or_zero(), 500);
}

TEST_F(Tree, KeepsOrphansAndDropsAnIdThatIsUsedAgain) {
  put(10, 1, 0);
  put(11, 10, 0);
  ProcessTree tree = follow(10);
  put(11, 1, 40);
  put(10, 1, 900, 0, 0, 99);
  EXPECT_NEAR(tree.sample(1).cores.or_zero(), 0.4, 1e-9);
  EXPECT_THAT(tree.pids(), ElementsAre(11));
}

struct Load {
  double cores = 0;
  double queued = 0;
  double blocked = 0;
  double saturated = 0;
  double workers = 0;
  std::optional<double> gpu;
};

void extend(Recording& recording, int seconds, const Load& load) {
  recording.survey.available_cpus = {0, 1, 2, 3, 4, 5, 6, 7};
  recording.survey.maps_read = true;
  for (int second = 0; second < seconds; ++second) {
    Period& period = recording.timeline.emplace_back(Period{.seconds = 1});
    period.cores.add(load.cores, 1);
    period.queued.add(load.queued, 1);
    period.blocked.add(load.blocked, 1);
    period.read_rate.add(load.blocked * 1e6, 1);
    period.saturated.add(load.saturated, 1);
    period.saturated_workers.add(load.workers, 1);
    period.processes.add(1 + load.workers, 1);
    if (load.gpu) {
      recording.gpus = {{.processes_listed = true, .job_processes = {1}}};
      period.gpus.emplace_back().job_utilization.add(load.gpu, 1);
      period.gpus[0].job_has_context = true;
      period.gpus[0].utilization.add(load.gpu, 1);
    }
  }
}

// The bound, then the findings.
std::string verdict_on(const Load& load) {
  Recording recording;
  extend(recording, 5, load);
  const Diagnosis diagnosis = diagnose(recording);
  std::string text = diagnosis.bound;
  for (const Warning& finding : diagnosis.findings) {
    text += " " + finding.id;
  }
  return text;
}

TEST(Verdict, OnEightCores) {
  EXPECT_EQ(verdict_on({.cores = 1, .saturated = 1}), "cpu single_thread");
  EXPECT_EQ(verdict_on({.cores = 2.2, .saturated = 2, .workers = 2}), "cpu too_few_workers");
  EXPECT_EQ(verdict_on({.cores = 7.8, .saturated = 8}), "cpu all_cores_normal");
  EXPECT_EQ(verdict_on({.cores = 8, .queued = 56, .saturated = 64}), "cpu oversubscribed");
  EXPECT_EQ(verdict_on({.cores = 4, .queued = 4, .saturated = 8}), "cpu busy_machine");
  EXPECT_EQ(verdict_on({.cores = 0.5, .blocked = 3.5}), "disk");
  EXPECT_EQ(verdict_on({.cores = 3.2, .blocked = 0.8}), "cpu too_few_workers");
  EXPECT_EQ(verdict_on({.cores = 2.4}), "waiting");
  EXPECT_EQ(verdict_on({}), "waiting idle");
}

TEST(Verdict, AThreadThatSpinsForABusyGpuIsNotTheLimit) {
  EXPECT_EQ(verdict_on({.cores = 1, .saturated = 1, .gpu = 97}), "gpu");
  EXPECT_EQ(verdict_on({.cores = 1, .saturated = 1, .gpu = 20}), "cpu single_thread");
  EXPECT_EQ(verdict_on({.cores = 7.5, .saturated = 7, .gpu = 92}), "balanced");
}

TEST(Verdict, IsInDoubtWhereTheGpusWorkCannotBeSeen) {
  Recording recording;
  extend(recording, 5, {.cores = 1, .saturated = 1});
  recording.gpus = {{.processes_listed = true, .job_processes = {1}}};
  const Diagnosis diagnosis = diagnose(recording);
  EXPECT_FALSE(diagnosis.certain);
  EXPECT_THAT(diagnosis.summary, HasSubstr("spinning"));
}

TEST(Phases, StartUpIsKeptApart) {
  Recording loading{.from_start = true};
  extend(loading, 4, {.cores = 0.2, .blocked = 0.8});
  extend(loading, 6, {.cores = 2, .saturated = 2, .workers = 2});
  EXPECT_EQ(diagnose(loading).phases.start_up->seconds, 4);
  EXPECT_EQ(diagnose(loading).phases.steady.cores.or_zero(), 2);

  Recording compiling{.from_start = true};
  extend(compiling, 12, {.cores = 1, .saturated = 1, .gpu = 0});
  extend(compiling, 6, {.cores = 1, .saturated = 1, .gpu = 95});
  EXPECT_EQ(diagnose(compiling).bound, "gpu");
}

TEST(Phases, AReadingWhileAContextOpensIsNotWork) {
  for (const double percent : {2, 90}) {
    Recording job{.from_start = true};
    extend(job, 1, {.gpu = percent});
    extend(job, 8, {.gpu = 0});
    EXPECT_EQ(diagnose(job).gpu.overall.status, GpuStatus::idle_context);
    extend(job, 1, {.gpu = 2});
    EXPECT_EQ(diagnose(job).gpu.overall.status, GpuStatus::computing);
  }
}

TEST(Phases, AJobsPausesCountUnlessTrafficWasAskedFor) {
  Recording job;
  extend(job, 3, {});
  extend(job, 1, {.cores = 1, .saturated = 1});
  extend(job, 3, {});
  EXPECT_EQ(diagnose(job).bound, "waiting");
}

TEST(Phases, AServerIsJudgedWhileItHasTraffic) {
  Recording server{.asked_for_traffic = true};
  extend(server, 8, {.gpu = 0});
  EXPECT_EQ(diagnose(server).gpu.overall.status, GpuStatus::idle_context);
  extend(server, 3, {.cores = 0.3, .gpu = 90});
  extend(server, 5, {.gpu = 0});
  const Diagnosis diagnosis = diagnose(server);
  EXPECT_EQ(diagnosis.phases.before_traffic->seconds, 8);
  EXPECT_EQ(diagnosis.phases.steady.seconds, 3);
  EXPECT_EQ(diagnosis.gpu.overall.status, GpuStatus::computing);
}

TEST(Findings, AQuotaSetsTheUsableCoresAndItsThrottlingIsNamed) {
  Recording recording;
  extend(recording, 1, {.cores = 1.5, .saturated = 8});
  recording.survey.quota = CpuQuota{.cores = 1.5};
  recording.timeline[0].throttled_share.add(0.9, 1);
  const Diagnosis diagnosis = diagnose(recording);
  EXPECT_THAT(diagnosis.summary, HasSubstr("CPU-bound: it uses 1.5 of 1.5 cores"));
  EXPECT_THAT(diagnosis.findings, Contains(Field(&Warning::id, "cpu_throttled")));
}

}  // namespace
}  // namespace funnel::watch
