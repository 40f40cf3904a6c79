// Joins the probe's events with the sampler's stacks, by thread and by time.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/spec/script_profile.hpp"
#include "sampler/stack_reader.hpp"
#include "targets/job/profile/loop_timer.hpp"

namespace funnel {

class ProfileBuilder {
 public:
  explicit ProfileBuilder(bool keeps_spans = false);
  ~ProfileBuilder();
  ProfileBuilder(const ProfileBuilder&) = delete;
  ProfileBuilder& operator=(const ProfileBuilder&) = delete;

  void add_sample(const ProcessSample& sample);
  void add_event(int pid, int tid, ProbeEvent event);
  // The process's next events do not follow on from its last.
  void note_lost_events(int pid);
  void note_worker(int pid, const std::string& key, int index, std::optional<WorkerMemory> memory);
  // The workers that were started under the first key serve the second.
  void hand_over_workers(const std::string& from, const std::string& to) { heirs_[from] = to; }
  // The loader runs in a library's own threads, which no stack shows. They are charged to the
  // place.
  void note_native_pipeline(const std::string& key, const CodePlace& place) {
    pipelines_[key] = place;
  }
  // Null if there are too many.
  LoaderProfile* loader(const std::string& key);

  StackReader& reader() { return reader_; }
  ScriptProfile& profile() { return profile_; }
  const ScriptProfile& finish();

 private:
  class LoopThread;
  struct Worker {
    std::string key;
    int index = 0;
  };

  void add_fetch(int pid, const ProbeEvent& event);
  void add_span(int pid, const std::string& name, double start, double end, bool is_sample);
  LoaderProfile* loader_of_worker(int pid);
  Totals& period_totals(const std::string& key, double time);

  bool keeps_spans_;
  ScriptProfile profile_;
  StackReader reader_;
  // By tid.
  std::map<int, std::unique_ptr<LoopThread>> loop_threads_;
  // By pid.
  std::map<int, Worker> workers_;
  std::map<std::string, std::string> heirs_;
  std::map<std::string, CodePlace> pipelines_;
  // The samples of other threads since a loop last went on. It may have ended meanwhile.
  StackTimes unclaimed_;
  double first_period_ = 0;
  double period_seconds_ = 0.5;
};

}  // namespace funnel
