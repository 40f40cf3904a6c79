// A made-up job on a clock of its own, which sends what the probe and the sampler would.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/analysis/script.hpp"
#include "targets/job/profile/profile_builder.hpp"

namespace funnel::test {

inline CodePlace own(const std::string& function, int line = 7) {
  return {function, "/code/train.py", line};
}
inline CodePlace installed(const std::string& path, const std::string& function) {
  return {function, "/env/lib/python3.12/site-packages/" + path + ".py", 20};
}
inline CodePlace standard(const std::string& path, const std::string& function) {
  return {function, "/usr/lib/python3.12/" + path + ".py", 30};
}

struct Doing {
  // Empty for a library's own thread.
  Frames frames;
  ThreadState state = ThreadState::running;
  int tid = 0;
  int pid = 0;
  int depth = 0;
  double still_seconds = 0;
};

class Job {
 public:
  static constexpr int kPid = 100;

  // The others are what other threads and processes do meanwhile.
  void spend(double seconds, const Doing& main = {{own("work")}}, std::vector<Doing> others = {}) {
    others.push_back(main);
    std::map<int, ProcessSample> samples;
    for (const Doing& doing : others) {
      const int its_pid = doing.pid == 0 ? pid : doing.pid;
      ProcessSample& sample = samples[its_pid];
      sample = {its_pid, doing.depth, now + (seconds / 2), seconds, is_collecting, sample.threads};
      sample.threads.push_back(
          {doing.tid == 0 ? its_pid : doing.tid, "python", doing.state,
           doing.state == ThreadState::running ? seconds : 0, doing.still_seconds,
           doing.frames.empty() ? nullptr : std::make_shared<Frames>(doing.frames)});
    }
    for (const auto& [unused, sample] : samples) {
      builder.add_sample(sample);
    }
    now += seconds;
  }

  void event(const std::string& kind, const std::string& key, double start, double items = 0) {
    builder.add_event(pid, pid, {kind, key, start, now, items});
  }
  void open(const std::string& key) { event("open", key, now); }
  void end(const std::string& key) { event("end", key, now); }
  void take(const std::string& key, double wait = 0, double items = 16,
            const Doing& main = {{own("load")}}, const std::vector<Doing>& others = {}) {
    const double start = now;
    if (wait > 0) {
      spend(wait, main, others);
    }
    event("batch", key, start, items);
  }
  void mark(const std::string& kind = "optimizer", double items = 0) {
    builder.loader(kind)->steps_from = kind;
    event(kind, kind, now, items);
  }
  void epoch(const std::string& key, int batches, double wait, double step, bool trains = false) {
    open(key);
    for (int batch = 0; batch < batches; ++batch) {
      take(key, wait);
      spend(step);
      if (trains) {
        mark();
      }
    }
    end(key);
  }

  ScriptAnalysis analysis(const ScriptContext& context = {}) {
    return analyse_script(builder.finish(), context);
  }
  Loop loop() { return analysis().loops.at(0); }
  std::vector<std::string> findings() {
    std::vector<std::string> ids;
    for (const Warning& finding : analysis().findings) {
      ids.push_back(finding.id);
    }
    return ids;
  }

  ProfileBuilder builder;
  double now = 1000;
  int pid = kPid;
  bool is_collecting = false;
};

}  // namespace funnel::test
