#include "core/trace/gpu_use.hpp"

#include <algorithm>
#include <array>

namespace funnel {

namespace {

// Work that has been launched starts within this, unless something holds it up.
constexpr double kMostLatency = 100e-6;

// Splits the gaps, in their order.
class GapSplitter {
 public:
  GapSplitter(const Timeline& timeline, std::vector<GpuStretch>& stretches)
      : host_(&timeline.host), stretches_(&stretches) {}

  void split(const TimeSpan& gap, const GpuWork& next) {
    const double launched = std::clamp(next.launch_end, gap.start, gap.end);
    const bool is_held_up = gap.end - launched > kMostLatency;
    GpuStretch after_launch{{}, is_held_up ? GpuUse::queued : GpuUse::launches, next.context};
    for (double time = gap.start; time < gap.end;) {
      const HostStretch& host = host_at(time);
      const double end = std::min(host_end(), time < launched ? launched : gap.end);
      if (host.is_in_loader) {
        pay(end - time);
        add({{time, end}, GpuUse::data_wait, host.blamed});
      } else if (time >= launched) {
        add({{time, end}, after_launch.kind, after_launch.blamed});
      } else {
        blame_host({time, end}, host);
        after_launch = is_held_up ? after_launch : stretches_->back();
      }
      time = end;
    }
  }

 private:
  // Had it not waited at a synchronisation, the host would be this far ahead. So the
  // synchronisation costs the idle time that follows it, up to that much.
  struct LostLead {
    ContextId sync = 0;
    double seconds = 0;
  };

  [[nodiscard]] double host_end() const {
    return index_ + 1 < host_->size() ? (*host_)[index_ + 1].start : -kBeforeTrace;
  }

  const HostStretch& host_at(double time) {
    for (; host_end() <= time; ++index_) {
      if (const HostStretch& host = (*host_)[index_]; host.kind == GpuUse::sync) {
        leads_.push_back({host.blamed, host_end() - host.start - idle_in_sync_});
      }
      idle_in_sync_ = 0;
    }
    return (*host_)[index_];
  }

  void pay(double seconds) {
    while (!leads_.empty() && (leads_.back().seconds -= seconds) <= 0) {
      seconds = -leads_.back().seconds;
      leads_.pop_back();
    }
  }

  void blame_host(TimeSpan idle, const HostStretch& host) {
    if (host.kind == GpuUse::sync) {
      idle_in_sync_ += idle.seconds();
    }
    while (host.kind != GpuUse::sync && !leads_.empty() && idle.seconds() > 0) {
      LostLead& lead = leads_.back();
      const double end = std::clamp(idle.start + lead.seconds, idle.start, idle.end);
      add({{idle.start, end}, GpuUse::sync, lead.sync});
      lead.seconds -= end - idle.start;
      if (end < idle.end) {
        leads_.pop_back();
      }
      idle.start = end;
    }
    add({idle, host.kind, host.blamed});
  }

  void add(const GpuStretch& stretch) {
    GpuStretch& last = stretches_->back();
    if (last.kind == stretch.kind && last.blamed == stretch.blamed) {
      last.end = stretch.end;
    } else if (stretch.seconds() > 0) {
      stretches_->push_back(stretch);
    }
  }

  const std::vector<HostStretch>* host_;
  std::vector<GpuStretch>* stretches_;
  std::size_t index_ = 0;
  double idle_in_sync_ = 0;
  std::vector<LostLead> leads_;
};

}  // namespace

std::vector<GpuStretch> gpu_stretches(const Timeline& timeline) {
  std::vector<const GpuWork*> by_start;
  by_start.reserve(timeline.gpu.size());
  for (const GpuWork& work : timeline.gpu) {
    by_start.push_back(&work);
  }
  std::ranges::stable_sort(by_start, {}, &GpuWork::start);
  double time = by_start.front()->start;
  std::vector<GpuStretch> stretches{{{time, time}}};
  GapSplitter splitter(timeline, stretches);
  // Compute hides communication, and both hide copies.
  std::array busy_until{time, time, time};
  const auto add_busy_until = [&](double limit) {
    for (const GpuUse kind : {GpuUse::compute, GpuUse::communication, GpuUse::copies}) {
      const double end = std::min(busy_until.at(static_cast<std::size_t>(kind)), limit);
      if (end > time) {
        stretches.push_back({{time, end}, kind});
        time = end;
      }
    }
  };
  for (const GpuWork* work : by_start) {
    add_busy_until(work->start);
    if (time < work->start) {
      splitter.split({time, work->start}, *work);
      time = work->start;
    }
    double& until = busy_until.at(static_cast<std::size_t>(work->kind));
    until = std::max(until, work->end);
  }
  add_busy_until(-kBeforeTrace);
  return stretches;
}

}  // namespace funnel
