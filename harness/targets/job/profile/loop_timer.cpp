#include "targets/job/profile/loop_timer.hpp"

#include <algorithm>
#include <utility>

namespace funnel {

namespace {

// A loop that asks again sooner than this is only fetching ahead.
constexpr double kLeastWork = 0.0003;
// A step that takes this many times as long as nearly all recent ones has stalled.
constexpr double kStallFactor = 3;
constexpr double kLeastStall = 0.05;
constexpr std::size_t kRecentSteps = 100;
constexpr std::size_t kMostHeld = 1024;
// Compiling and tuning can slow this many steps.
constexpr double kEarlySteps = 3;
// With more marks than this and no batch, the loader is not what feeds the loop.
constexpr std::size_t kMostMarksForABatch = 1024;
constexpr std::size_t kMostMarksAtFirst = 64;

bool is_mark(const ProbeEvent& event) {
  return event.kind == "model" || event.kind == "optimizer" || event.kind == "marked";
}

bool is_update(const ProbeEvent& event) { return event.kind != "model"; }

}  // namespace

double LoopTimer::Source::usual_seconds(double quantile) const {
  std::vector<double> sorted(recent.begin(), recent.end());
  std::ranges::sort(sorted);
  return sorted.empty()
             ? 0
             : sorted[static_cast<std::size_t>(quantile * static_cast<double>(sorted.size()))];
}

void LoopTimer::add(const ProbeEvent& event) {
  if (event.kind == "no_grad") {
    gap_.has_no_grad = true;
  } else if (event.kind == "restart") {
    book_held();
    restart(true);
    ledger_->count(event.key, "steps", 1);
    is_in_trial_ = true;
  } else if (event.kind == "warmed_up") {
    book_held();
    restart(false);
  } else if (is_mark(event)) {
    add_mark(event);
  } else {
    add_request(event);
  }
  if (held_.size() > kMostHeld) {
    book_held();
  }
}

void LoopTimer::add_request(const ProbeEvent& event) {
  Source& source = sources_[event.key];
  source.is_loader = true;
  const bool was_in_step = gap_.is_step;
  const bool follows_another = gap_.key != event.key;
  if (event.kind == "open") {
    source.is_reopened = was_in_step && !follows_another && source.epoch_batches == 1;
    ledger_->count(event.key, "reopened", source.is_reopened ? 1 : 0);
  }
  close_gap(event);
  const double idle_batches = source.epoch_batches - source.epoch_worked;
  const bool fetched_ahead =
      source.epoch_lead > 0 && (idle_batches == source.epoch_lead || !held_.empty());
  if (event.kind == "open") {
    source.epoch_batches = source.epoch_worked = source.epoch_lead = 0;
  }
  const char* phase = source.epoch_batches == 0 && !source.is_reopened ? "epoch_start" : "wait";
  phase = event.kind == "end" ? "epoch_end" : phase;
  held_.push_back({event.key, source.batches == 0 ? "arrival" : phase, event.start, event.end});
  gap_ = {event.key, event.end,
          event.kind == "miss" ? was_in_step : event.kind == "open" && source.is_reopened};
  if (event.kind == "batch") {
    ++source.batches;
    ++source.epoch_batches;
    gap_.is_step = true;
    gap_.items = std::max(event.items, 0.0);
    ledger_->count(event.key, "steps", 1);
    source.turns += follows_another ? 1 : 0;
    ledger_->count(event.key, "turns", follows_another ? 1 : 0);
  } else if (gap_.is_step) {
    gap_.items = -1;
  } else if (event.kind == "end") {
    gap_.owed = fetched_ahead && !source.has_marks ? source.usual_seconds(0.5) : 0;
  } else if (event.kind == "open" && source.batches > 0) {
    ledger_->count(event.key, "epochs", 1);
  }
}

void LoopTimer::add_mark(const ProbeEvent& event) {
  gap_.marks.push_back(event);
  const auto source = sources_.find(gap_.key);
  std::size_t most = 0;
  if (source != sources_.end() && source->second.is_loader) {
    most = source->second.has_marks && gap_.is_step ? kMostMarksForABatch : kMostMarksAtFirst;
  }
  if (gap_.marks.size() > most) {
    step_by_marks();
  }
}

void LoopTimer::step_by_marks() {
  for (const ProbeEvent& mark : std::exchange(gap_.marks, {})) {
    if (gap_.key == mark.key) {
      gap_.items = mark.items;
      gap_.marks = {mark};
      close_step(mark.start, false);
    } else if (!gap_.key.empty()) {
      held_.push_back({mark.key, sources_[mark.key].batches == 0 ? "arrival" : "between",
                       gap_.start, mark.start});
    }
    ++sources_[mark.key].batches;
    ledger_->count(mark.key, "steps", 1);
    gap_ = {mark.key, mark.start, true};
  }
}

void LoopTimer::close_gap(const ProbeEvent& next) {
  if (gap_.key.empty()) {
    return;
  }
  // Marks that follow a pass which had none are another loop's, such as training after validation.
  if (!gap_.marks.empty() && !sources_[gap_.key].has_marks &&
      (!gap_.is_step || (next.kind == "open" && gap_.marks.size() > 1))) {
    step_by_marks();
  }
  if (gap_.is_step && sources_[gap_.key].is_loader) {
    close_step(next.start, next.kind == "open" && !sources_[next.key].is_reopened);
    return;
  }
  const double worked_until =
      std::min(gap_.marks.empty() ? gap_.start + gap_.owed : gap_.marks.back().start, next.start);
  if (worked_until > gap_.start) {
    held_.push_back({gap_.key, "step", gap_.start, worked_until});
  }
  const bool is_new = sources_[next.key].batches == 0;
  held_.push_back({is_new ? next.key : gap_.key, is_new ? "arrival" : "between",
                   std::max(worked_until, gap_.start), next.start});
  book_held();
}

void LoopTimer::close_step(double end, bool opens_loader) {
  Source& source = sources_[gap_.key];
  const double seconds = std::max(end - gap_.start, 0.0);
  double own = seconds;
  if (seconds > kLeastStall && source.recent.size() >= (opens_loader ? 2 : 5)) {
    // Not the median: with gradient accumulation, every few steps one is long.
    const double usual = source.usual_seconds(0.9);
    own = seconds > (opens_loader ? 1.5 : kStallFactor) * usual ? usual : seconds;
  }
  const bool is_step = gap_.items >= 0;
  held_.push_back(
      {gap_.key, "step", gap_.start, gap_.start + own, is_step, is_step ? gap_.items : 0});
  if (own < seconds) {
    held_.push_back({gap_.key, opens_loader ? "between" : "stall", gap_.start + own, end});
  }
  ledger_->count(gap_.key, "stalled_steps", own < seconds && !opens_loader ? 1 : 0);
  const bool trains = std::ranges::any_of(gap_.marks, is_update);
  ledger_->count(gap_.key, "updates", trains ? 1 : 0);
  ledger_->count(gap_.key, "no_grad_steps", gap_.has_no_grad ? 1 : 0);
  if (!gap_.marks.empty() || (!source.has_marks && seconds > kLeastWork)) {
    // What was timed before the first mark may have been a mere fetch.
    if (!gap_.marks.empty() && !std::exchange(source.has_marks, true)) {
      source.recent.clear();
    }
    note_work(source, seconds, trains);
  } else if (source.epoch_worked == 0) {
    ++source.epoch_lead;
  }
}

void LoopTimer::note_work(Source& source, double seconds, bool trains) {
  book_held();
  ++source.worked;
  ++source.epoch_worked;
  const bool begins_training = trains && !std::exchange(has_trained_, true);
  source.worked = begins_training ? 1 : source.worked;
  const bool is_first = source.worked == 1 && source.batches <= kMostHeld;
  const bool was_slow = source.worked <= kEarlySteps + 1 &&
                        source.slowest_early > std::max(kStallFactor * seconds, kLeastStall);
  if (!is_in_trial_ && (begins_training || is_first || was_slow)) {
    const bool is_alone = std::ranges::none_of(sources_, [&](const auto& other) {
      return &other.second != &source && other.second.worked > kEarlySteps;
    });
    if (begins_training || is_alone) {
      restart(false);
    } else if (source.turns <= kEarlySteps) {
      // Otherwise it is zipped with a loader that is long warm, and this was a hiccup between them.
      ledger_->end_warm_up(gap_.key);
    }
    source.recent.clear();
    source.slowest_early = 0;
    return;
  }
  source.slowest_early = std::max(source.slowest_early, seconds);
  source.recent.push_back(seconds);
  if (source.recent.size() > kRecentSteps) {
    source.recent.pop_front();
  }
}

void LoopTimer::restart(bool with_steps) {
  std::vector<std::string> keys;
  keys.reserve(sources_.size());
  for (const auto& [key, source] : sources_) {
    keys.push_back(key);
  }
  ledger_->restart(keys, with_steps);
}

void LoopTimer::book_held() {
  for (const Interval& interval : std::exchange(held_, {})) {
    ledger_->book(interval);
  }
}

void LoopTimer::stop() {
  const auto source = sources_.find(gap_.key);
  if (source != sources_.end() && !source->second.has_marks) {
    step_by_marks();
  }
  if (source != sources_.end() && !gap_.marks.empty()) {
    held_.push_back({gap_.key, "step", gap_.start, gap_.marks.back().start, gap_.is_step,
                     std::max(gap_.items, 0.0)});
  } else if (source != sources_.end() && source->second.worked > kEarlySteps && gap_.is_step) {
    // The loop never got to these batches.
    held_.clear();
  } else if (!held_.empty() && held_.back().phase == "epoch_end") {
    // No epoch follows this one.
    held_.pop_back();
  }
  book_held();
  gap_ = {};
}

}  // namespace funnel
