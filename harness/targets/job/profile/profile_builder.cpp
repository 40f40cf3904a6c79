#include "targets/job/profile/profile_builder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "targets/job/profile/stack_table.hpp"

namespace funnel {

namespace {

// A job may run for days, so everything here has a bound.
constexpr std::size_t kMostLoaders = 1024;
constexpr std::size_t kMostLoopThreads = 256;
constexpr std::size_t kMostWorkers = 4096;
constexpr std::size_t kMostWaitingSamples = 4096;
constexpr std::size_t kMostPeriods = 512;
constexpr std::size_t kMostSpans = 100'000;
constexpr std::size_t kMostMemoryReadings = 64;

void fold_into_arrival(Totals& totals) {
  double seconds = 0;
  for (const char* phase : kLoopPhases) {
    seconds += std::exchange(totals[phase], 0);
  }
  totals["arrival"] = seconds;
  totals["timed_steps"] = totals["items"] = totals["epochs"] = 0;
}

}  // namespace

// A sample waits here until the probe has said which phase its time belongs to.
class ProfileBuilder::LoopThread final : public LoopLedger {
 public:
  LoopThread(ProfileBuilder& builder, int pid) : builder_(&builder), pid_(pid), timer_(*this) {}

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] double last_event() const { return last_event_; }

  void add(const ProbeEvent& event) {
    last_event_ = event.end;
    timer_.add(event);
  }

  void add(double time, ThreadReading reading) {
    waiting_.emplace_back(time, std::move(reading));
    if (waiting_.size() > kMostWaitingSamples) {
      const auto& [oldest_time, oldest] = waiting_.front();
      funnel::add_sample(oldest.stack, oldest.time, of_long_interval_);
      long_interval_time_ = oldest_time;
      waiting_.pop_front();
    }
  }

  void stop() {
    timer_.stop();
    claim(std::numeric_limits<double>::max(), "", builder_->profile_.outside_loops);
  }

  void book(const Interval& interval) override {
    ScriptProfile& profile = builder_->profile_;
    LoaderProfile* loader = builder_->loader(interval.key);
    if (loader == nullptr) {
      return;
    }
    const bool is_first = profile.periods.empty();
    const double seconds = std::max(interval.end - interval.start, 0.0);
    for (Totals* totals : {&loader->totals, &builder_->period_totals(interval.key, interval.end)}) {
      (*totals)[interval.phase] += seconds;
      (*totals)["timed_steps"] += interval.ends_step ? 1 : 0;
      (*totals)["items"] += interval.items;
    }
    if (interval.phase != "arrival") {
      loader->first = loader->first > 0 ? loader->first : interval.start;
    }
    loader->arrived = loader->arrived > 0 ? loader->arrived : interval.start;
    loader->last = std::max(loader->last, interval.end);
    claim(interval.start, "", profile.outside_loops);
    if (const auto pipeline = builder_->pipelines_.find(interval.key);
        pipeline != builder_->pipelines_.end() &&
        (interval.phase == "wait" || interval.phase == "epoch_start")) {
      charge_native_work_to(pipeline->second, interval.end);
    }
    claim(interval.end, interval.phase, loader->stacks);
    move_samples(builder_->unclaimed_, is_first ? profile.outside_loops : profile.beside_loops, "");
    builder_->add_span(pid_, interval.phase, interval.start, interval.end, false);
  }

  void count(const std::string& key, const char* name, double amount) override {
    if (LoaderProfile* loader = builder_->loader(key)) {
      loader->totals[name] += amount;
    }
  }

  void end_warm_up(const std::string& key) override {
    if (LoaderProfile* loader = builder_->loader(key)) {
      fold_into_arrival(loader->totals);
      for (auto& period : builder_->profile_.periods) {
        if (const auto totals = period.find(key); totals != period.end()) {
          fold_into_arrival(totals->second);
        }
      }
      StackTimes so_far = std::exchange(loader->stacks, {});
      move_samples(so_far, loader->stacks, "arrival");
      loader->first = 0;
    }
  }

  void restart(const std::vector<std::string>& keys, bool with_steps) override {
    ScriptProfile& profile = builder_->profile_;
    for (const std::string& key : keys) {
      LoaderProfile* loader = builder_->loader(key);
      if (loader == nullptr) {
        continue;
      }
      fold_into_arrival(loader->totals);
      loader->totals["arrival"] = loader->totals["fetch"] = loader->totals["fetches"] = 0;
      loader->totals["steps"] *= with_steps ? 0 : 1;
      loader->first = loader->last = loader->arrived = 0;
      for (auto& [index, worker] : loader->worker_profiles) {
        worker.batches = 0;
      }
      for (auto& period : profile.periods) {
        period.erase(key);
      }
      move_samples(loader->stacks, profile.outside_loops, "");
    }
    move_samples(profile.beside_loops, profile.outside_loops, "");
  }

 private:
  void charge_native_work_to(const CodePlace& place, double until) {
    for (auto& [time, reading] : waiting_) {
      if (time > until) {
        return;
      }
      if (reading.stack.has(kInNativeThreads)) {
        reading.stack.frames = {place};
        reading.stack.tags = kInNativeThreads | kInLoader;
        reading.stack.inside = reading.stack.inside.substr(0, reading.stack.inside.find('.'));
      }
    }
  }

  void claim(double until, const std::string& phase, StackTimes& table) {
    if (long_interval_time_ <= until) {
      move_samples(of_long_interval_, table, phase);
    }
    for (; !waiting_.empty() && waiting_.front().first <= until; waiting_.pop_front()) {
      ThreadReading& reading = waiting_.front().second;
      reading.stack.phase = phase;
      funnel::add_sample(reading.stack, reading.time, table);
    }
  }

  ProfileBuilder* builder_;
  int pid_;
  LoopTimer timer_;
  double last_event_ = 0;
  std::deque<std::pair<double, ThreadReading>> waiting_;
  // Those for which there was no room, and the time of the latest.
  StackTimes of_long_interval_;
  double long_interval_time_ = 0;
};

ProfileBuilder::ProfileBuilder(bool keeps_spans) : keeps_spans_(keeps_spans) {}
ProfileBuilder::~ProfileBuilder() = default;

LoaderProfile* ProfileBuilder::loader(const std::string& key) {
  const bool fits = profile_.loaders.size() < kMostLoaders || profile_.loaders.contains(key);
  return key.empty() || !fits ? nullptr : &profile_.loaders[key];
}

LoaderProfile* ProfileBuilder::loader_of_worker(int pid) {
  const auto worker = workers_.find(pid);
  if (worker == workers_.end()) {
    return nullptr;
  }
  const auto heir = heirs_.find(worker->second.key);
  return loader(heir == heirs_.end() ? worker->second.key : heir->second);
}

Totals& ProfileBuilder::period_totals(const std::string& key, double time) {
  auto& periods = profile_.periods;
  first_period_ = periods.empty() ? time : first_period_;
  while (time - first_period_ >= kMostPeriods * period_seconds_) {
    const auto shorter = std::exchange(periods, decltype(profile_.periods)(kMostPeriods / 2));
    for (std::size_t index = 0; index < shorter.size(); ++index) {
      for (const auto& [loader, totals] : shorter[index]) {
        for (const auto& [name, amount] : totals) {
          periods[index / 2][loader][name] += amount;
        }
      }
    }
    period_seconds_ *= 2;
  }
  const auto index =
      static_cast<std::size_t>(std::max(time - first_period_, 0.0) / period_seconds_);
  periods.resize(std::max(periods.size(), index + 1));
  return periods[index][key];
}

void ProfileBuilder::add_span(int pid, const std::string& name, double start, double end,
                              bool is_sample) {
  if (!keeps_spans_) {
    return;
  }
  const auto worker = workers_.find(pid);
  profile_.spans.push_back(
      {pid, worker == workers_.end() ? std::nullopt : std::optional(worker->second.index), name,
       start, end - start, is_sample});
  if (profile_.spans.size() > kMostSpans) {
    profile_.spans.pop_front();
  }
}

void ProfileBuilder::add_sample(const ProcessSample& sample) {
  profile_.has_samples = true;
  for (ThreadReading& reading : reader_.read(sample)) {
    if (reading.tid == sample.pid) {
      add_span(sample.pid, reading.stack.frames[0].function, sample.time - sample.seconds,
               sample.time, true);
    }
    LoaderProfile* served = loader_of_worker(sample.pid);
    reading.stack.tag_if(served != nullptr, kInWorker);
    if (served != nullptr && reading.stack.phase == "fetch") {
      funnel::add_sample(reading.stack, reading.time, served->stacks);
    } else if (const auto thread = loop_threads_.find(reading.tid); thread != loop_threads_.end()) {
      thread->second->add(sample.time, std::move(reading));
    } else {
      funnel::add_sample(reading.stack, reading.time, unclaimed_);
    }
  }
}

void ProfileBuilder::add_fetch(int pid, const ProbeEvent& event) {
  if (LoaderProfile* served = loader_of_worker(pid)) {
    served->totals["fetch"] += event.end - event.start;
    ++served->totals["fetches"];
    ++served->worker_profiles[workers_[pid].index].batches;
    add_span(pid, event.kind, event.start, event.end, false);
  }
}

void ProfileBuilder::add_event(int pid, int tid, ProbeEvent event) {
  if (event.kind == "fetch") {
    add_fetch(pid, event);
    return;
  }
  if (tid != pid && !event.key.empty()) {
    // One thread may open a loader that another reads.
    const LoaderProfile* opened = loader(event.key);
    const std::string key = std::exchange(event.key, event.key + " in a thread");
    if (opened != nullptr && !profile_.loaders.contains(event.key) &&
        loader(event.key) != nullptr) {
      LoaderProfile& own = *loader(event.key) = *opened;
      own.runner += " thread " + std::to_string(tid);
      own.totals = {{"sized_batches", opened->total("sized_batches")}};
      own.stacks.clear();
      hand_over_workers(key, event.key);
    }
  }
  if (loop_threads_.size() >= kMostLoopThreads && !loop_threads_.contains(tid)) {
    const auto oldest = std::ranges::min_element(
        loop_threads_, {}, [](const auto& thread) { return thread.second->last_event(); });
    oldest->second->stop();
    loop_threads_.erase(oldest);
  }
  std::unique_ptr<LoopThread>& thread = loop_threads_[tid];
  if (!thread) {
    thread = std::make_unique<LoopThread>(*this, pid);
  }
  thread->add(event);
}

void ProfileBuilder::note_lost_events(int pid) {
  profile_.has_lost_messages = true;
  for (auto& [tid, thread] : loop_threads_) {
    if (thread->pid() == pid) {
      thread->stop();
    }
  }
}

void ProfileBuilder::note_worker(int pid, const std::string& key, int index,
                                 std::optional<WorkerMemory> memory) {
  // Each tells of itself again before long.
  if (workers_.size() > kMostWorkers) {
    workers_.clear();
  }
  workers_[pid] = {key, index};
  LoaderProfile* served = loader_of_worker(pid);
  if (served == nullptr || !memory) {
    return;
  }
  WorkerProfile& worker = served->worker_profiles[index];
  if (std::exchange(worker.pid, pid) != pid) {
    worker.memory.clear();
  }
  if (worker.memory.size() == kMostMemoryReadings) {
    std::erase_if(worker.memory, [place = 0](const auto&) mutable { return place++ % 2 == 1; });
  }
  worker.memory.push_back(*memory);
}

const ScriptProfile& ProfileBuilder::finish() {
  StackTimes after_loops = std::exchange(unclaimed_, {});
  for (auto& [tid, thread] : std::exchange(loop_threads_, {})) {
    thread->stop();
  }
  move_samples(after_loops, profile_.outside_loops, "");
  return profile_;
}

}  // namespace funnel
