// Cuts one thread's time into the phases of its loops, by the events that the probe sends.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace funnel {

struct ProbeEvent {
  // A request to a loader: "open", "batch", "miss" or "end". A mark: "model", "optimizer" or
  // "marked". Or "no_grad", "restart" at the end of a trial's own warm-up, or "warmed_up" once some
  // steps have been recorded.
  std::string kind;
  std::string key;
  double start = 0;
  double end = 0;
  double items = 0;
};

struct Interval {
  std::string key;
  // One of kLoopPhases.
  std::string phase;
  double start = 0;
  double end = 0;
  // Set on the interval that completes a step.
  bool ends_step = false;
  double items = 0;
};

class LoopLedger {
 public:
  LoopLedger() = default;
  virtual ~LoopLedger() = default;
  LoopLedger(const LoopLedger&) = delete;
  LoopLedger& operator=(const LoopLedger&) = delete;

  // In the order of time.
  virtual void book(const Interval& interval) = 0;
  virtual void count(const std::string& key, const char* name, double amount) = 0;
  // What this loop has done so far was its warm-up.
  virtual void end_warm_up(const std::string& key) = 0;
  // Nothing that these loops did so far was the job's own pace.
  virtual void restart(const std::vector<std::string>& keys, bool with_steps) = 0;
};

class LoopTimer {
 public:
  explicit LoopTimer(LoopLedger& ledger) : ledger_(&ledger) {}

  void add(const ProbeEvent& event);
  // After the last event, or before one that follows lost ones.
  void stop();

 private:
  struct Source {
    bool is_loader = false;
    bool has_marks = false;
    // Whether this pass follows one that was dropped after one batch.
    bool is_reopened = false;
    double batches = 0;
    // Those that came straight after another loader's.
    double turns = 0;
    // The gaps between its batches in which the loop did some work.
    double worked = 0;
    std::deque<double> recent;
    double slowest_early = 0;
    double epoch_batches = 0;
    double epoch_worked = 0;
    // The batches that this epoch took before it did any work.
    double epoch_lead = 0;

    [[nodiscard]] double usual_seconds(double quantile) const;
  };
  // The time since the last event.
  struct Gap {
    std::string key;
    double start = 0;
    bool is_step = false;
    double items = 0;
    // After an epoch's end: the time for the batches that were fetched ahead.
    double owed = 0;
    bool has_no_grad = false;
    std::vector<ProbeEvent> marks;
  };

  void add_request(const ProbeEvent& event);
  void add_mark(const ProbeEvent& event);
  void step_by_marks();
  void close_gap(const ProbeEvent& next);
  void close_step(double end, bool opens_loader);
  void note_work(Source& source, double seconds, bool trains);
  void restart(bool with_steps);
  void book_held();

  LoopLedger* ledger_;
  std::map<std::string, Source> sources_;
  Gap gap_;
  // A loop may take many batches at once. Their intervals wait here until it has worked on them.
  std::vector<Interval> held_;
  bool has_trained_ = false;
  bool is_in_trial_ = false;
};

}  // namespace funnel
