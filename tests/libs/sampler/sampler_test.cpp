#include "sampler/sampler.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.hpp"
#include "base/command.hpp"
#include "base/files.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "system/machine/descendants.hpp"

namespace funnel {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using Lines = std::vector<std::string>;
using Samples = std::vector<ProcessSample>;

constexpr const char* kJob = FUNNEL_SOURCE_DIR "/tests/libs/sampler/job.py";

class Job {
 public:
  explicit Job(const Lines& command) {
    std::array<int, 2> in{};
    std::array<int, 2> out{};
    EXPECT_EQ(pipe2(in.data(), O_CLOEXEC) | pipe2(out.data(), O_CLOEXEC), 0);
    const FileDescriptor its_input(in[0]);
    const FileDescriptor its_output(out[1]);
    input_ = FileDescriptor(in[1]);
    output_ = FileDescriptor(out[0]);
    pid_ = spawn(command, {.redirections = {{in[0], 0}, {out[1], 1}}, .new_session = true}).value();
  }
  ~Job() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  Lines read_lines(std::size_t count) {
    Lines lines(count);
    for (std::string& line : lines) {
      for (char byte = 0; read(output_.get(), &byte, 1) == 1 && byte != '\n';) {
        line += byte;
      }
    }
    return lines;
  }
  void resume() { write_all(input_.get(), "x"); }

 private:
  int pid_;
  FileDescriptor input_;
  FileDescriptor output_;
};

// As job.py writes it.
std::string line_of(const ProcessSample& process, const ThreadSample& thread) {
  const Lines states{"running", "in_io", "on_lock", "on_child", "asleep"};
  Lines words{std::to_string(thread.tid), states.at(static_cast<std::size_t>(thread.state)),
              std::to_string(process.depth), process.is_collecting ? "1" : "0"};
  for (const CodePlace& place : thread.frames ? *thread.frames : Frames{}) {
    words.push_back(place.function + '@' + place.file + ':' + std::to_string(place.line));
  }
  return join(words, " ");
}

class Watcher {
 public:
  void follow_descendants() {
    std::vector<int> pids;
    for (const auto& [pid, stat] : descendants()) {
      pids.push_back(pid);
    }
    sampler.follow(pids);
  }

  // The samples since the last call, once there are so many.
  Samples next(std::size_t count) {
    std::unique_lock lock(mutex_);
    EXPECT_TRUE(taken_.wait_for(lock, 60s, [&] { return samples_.size() >= count; }));
    return std::exchange(samples_, {});
  }

  // Returns the samples that it took to see them all.
  Samples expect_to_see(const Lines& lines) {
    follow_descendants();
    const std::set<std::string> expected(lines.begin(), lines.end());
    std::set<std::string> seen;
    Samples all;
    const double deadline = wall_seconds() + 15;
    while (!std::ranges::includes(seen, expected) && wall_seconds() < deadline) {
      for (const ProcessSample& sample : next(1)) {
        all.push_back(sample);
        for (const ThreadSample& thread : sample.threads) {
          seen.insert(line_of(sample, thread));
        }
      }
    }
    EXPECT_THAT(seen, IsSupersetOf(expected));
    return all;
  }

 private:
  std::mutex mutex_;
  std::condition_variable taken_;
  Samples samples_;

 public:
  Sampler sampler{[this](const ProcessSample& sample) {
                    const std::scoped_lock lock(mutex_);
                    samples_.push_back(sample);
                    taken_.notify_one();
                  },
                  2};
};

double cpu_seconds_in(const Samples& samples) {
  double sum = 0;
  for (const ProcessSample& sample : samples) {
    for (const ThreadSample& thread : sample.threads) {
      sum += thread.cpu_seconds;
    }
  }
  return sum;
}

// Runs a function of job.py in each Python.
void in_each_python(const char* function, const std::function<void(Job&, Watcher&)>& check) {
  const char* more = std::getenv("FUNNEL_TEST_PYTHONS");
  for (const std::string& python : split(std::string("python3:") + (more ? more : ""), ':')) {
    if (!python.empty() && !::testing::Test::HasFailure()) {
      SCOPED_TRACE(python);
      Job job({python, "-Wignore", kJob, function});
      Watcher watcher;
      check(job, watcher);
      const SamplerOutcome outcome = watcher.sampler.finish();
      EXPECT_FALSE(outcome.was_refused);
      EXPECT_THAT(outcome.unknown_versions, IsEmpty());
    }
  }
}

void expect_own_account(const char* function, std::size_t threads) {
  in_each_python(function, [threads](Job& job, Watcher& watcher) {
    watcher.expect_to_see(job.read_lines(threads));
  });
}

TEST(Sampler, SeesThreadsInGeneratorsCoroutinesAndCallbacks) { expect_own_account("threads", 4); }
TEST(Sampler, ReadsNamesOfAnyKindAndFarLines) { expect_own_account("names", 1); }
TEST(Sampler, KeepsTheInnermostFramesOfADeepStack) { expect_own_account("deep", 1); }
TEST(Sampler, SeesAForkOfAThreadAndItsParentWaiting) { expect_own_account("forks", 3); }
TEST(Sampler, SeesTheCollectorAtWork) { expect_own_account("collects", 1); }

TEST(Sampler, TellsNewCodeFromFreedCodeAtItsAddress) {
  in_each_python("replaces_code", [](Job& job, Watcher& watcher) {
    for (int i = 0; i < 5; ++i) {
      watcher.expect_to_see(job.read_lines(1));
      job.resume();
    }
  });
}

TEST(Sampler, FollowsAPythonThatBecomesAShellAndThenAPython) {
  in_each_python("execs", [](Job& job, Watcher& watcher) {
    watcher.expect_to_see(job.read_lines(1));
    job.resume();
    watcher.expect_to_see(job.read_lines(1));
  });
}

TEST(Sampler, CountsOnlyTheCpuTimeSinceItFollowed) {
  Job job({"python3", kJob, "works_first"});
  Watcher watcher;
  EXPECT_LT(cpu_seconds_in(watcher.expect_to_see(job.read_lines(1))), 0.1);
  job.resume();
  EXPECT_NEAR(cpu_seconds_in(watcher.expect_to_see(job.read_lines(1))), 0.3, 0.1);
}

TEST(Sampler, AThreadAtRestKeepsItsStackAndSamplesCoverTheTime) {
  Job job({"python3", kJob, "sleeping"});
  Watcher watcher;
  watcher.expect_to_see(job.read_lines(1));
  watcher.next(3);
  const Samples samples = watcher.next(2);
  const ThreadSample& before = samples[0].threads.at(0);
  const ThreadSample& after = samples[1].threads.at(0);
  const double gap = samples[1].time - samples[0].time;
  EXPECT_EQ(before.frames, after.frames);
  EXPECT_EQ(after.cpu_seconds, 0);
  EXPECT_NEAR(after.still_seconds - before.still_seconds, gap, 1e-6);
  EXPECT_LE(samples[1].seconds, gap + 1e-6);
  EXPECT_GE(samples[1].seconds, std::min(gap, 0.5) - 1e-6);
}

TEST(Sampler, IncludesANativeThreadOnlyIfItRan) {
  Job job({"python3", kJob, "native_threads"});
  Watcher watcher;
  watcher.expect_to_see(job.read_lines(1));
  const ProcessSample sample = watcher.next(10).back();
  ASSERT_EQ(sample.threads.size(), 2);
  const auto native = std::ranges::find(sample.threads, "spins) R", &ThreadSample::name);
  ASSERT_NE(native, sample.threads.end());
  EXPECT_EQ(native->state, ThreadState::running);
  EXPECT_EQ(native->frames, nullptr);
}

TEST(Sampler, StacksThatChangeAsTheyAreReadAreWhole) {
  in_each_python("races", [](Job& job, Watcher& watcher) {
    job.read_lines(1);
    watcher.follow_descendants();
    int whole = 0;
    int torn = 0;
    while (whole + torn < 40) {
      for (const ProcessSample& sample : watcher.next(1)) {
        for (const ThreadSample& thread : sample.threads) {
          ++(thread.frames && thread.frames->back().function == "<module>" ? whole : torn);
        }
      }
    }
    EXPECT_LE(torn, 2);
  });
}

TEST(Sampler, LeavesDescriptorsForTheRestOfTheProgram) {
  Job job({"python3", kJob, "many_threads"});
  rlimit former{};
  getrlimit(RLIMIT_NOFILE, &former);
  const rlimit few{64, former.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  Watcher watcher;
  watcher.expect_to_see(job.read_lines(100));
  EXPECT_LT(numbered_entries("/proc/self/fd").size(), 40);
  setrlimit(RLIMIT_NOFILE, &former);
}

TEST(Sampler, SeesIntoAnotherPidNamespace) {
  Lines command{"unshare", "--user", "--map-root-user", "--pid", "--fork", "true"};
  if (run_until(wall_seconds() + 20, command).status != 0) {
    GTEST_SKIP() << "This user cannot make namespaces.";
  }
  command.back() = "python3";
  command.insert(command.end(), {kJob, "sleeping"});
  Job job(command);
  const std::string inner = job.read_lines(1)[0];
  const std::string outer_tid = std::to_string(descendants().back().first);
  Watcher().expect_to_see({outer_tid + inner.substr(inner.find(' '))});
}

SamplerOutcome outcome_without_privileges() {
  SamplerOutcome outcome;
  std::thread([&outcome] {
    // Unlike setresuid(), this changes only this thread and those that it starts.
    if (geteuid() == 0) {
      ASSERT_EQ(syscall(SYS_setresuid, 65534, 65534, 65534), 0);
    }
    Watcher watcher;
    watcher.follow_descendants();
    std::this_thread::sleep_for(1s);
    outcome = watcher.sampler.finish();
  }).join();
  return outcome;
}

TEST(Sampler, SaysThatItWasRefusedOnlyOfAPython) {
  const Job other({"sleep", "100"});
  const Job ended({"python3", "-c", ""});
  siginfo_t info{};
  waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
  EXPECT_FALSE(outcome_without_privileges().was_refused);
  Job job({"python3", kJob, "hides"});
  job.read_lines(1);
  EXPECT_TRUE(outcome_without_privileges().was_refused);
}

TEST(Sampler, NamesAVersionThatItDoesNotKnow) {
  const Job job({FUNNEL_FUTURE_PYTHON});
  Watcher watcher;
  watcher.follow_descendants();
  std::this_thread::sleep_for(1s);
  EXPECT_EQ(watcher.sampler.finish().unknown_versions, std::set<std::string>{"3.99"});
  EXPECT_EQ(watcher.sampler.finish().unknown_versions.size(), 1);
  EXPECT_THAT(watcher.next(0), IsEmpty());
}

}  // namespace
}  // namespace funnel
