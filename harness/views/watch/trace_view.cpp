#include <fmt/core.h>

#include <cmath>
#include <map>

#include "base/json.hpp"
#include "views/watch/views.hpp"

namespace funnel::watch {

namespace {

// Added to a process id for its second track, and above any such id.
constexpr int kSampleTrack = 8'000'000;

std::int64_t microseconds(double seconds) { return std::llround(seconds * 1e6); }

Json name_event(const char* kind, int pid, int track, const std::string& name) {
  return {{"ph", "M"}, {"name", kind}, {"pid", pid}, {"tid", track}, {"args", {{"name", name}}}};
}

void add_counters(const Recording& recording, Json& events) {
  for (const Period& period : recording.timeline) {
    for (const auto& [name, value] :
         {std::pair{"cores used", period.cores.value()},
          {"bytes read a second", period.read_rate.value()},
          {"bytes written a second", period.write_rate.value()},
          {"private bytes", period.private_bytes.value()},
          {"GPU utilisation", period.highest(&GpuPeriod::job_utilization)}}) {
      if (value) {
        events.push_back({{"ph", "C"},
                          {"name", name},
                          {"pid", recording.pid},
                          {"ts", microseconds(period.start)},
                          {"args", {{"value", *value}}}});
      }
    }
  }
}

void add_spans(const Recording& recording, Json& events) {
  std::map<int, std::string> names;
  // Where each track has got to. Perfetto drops a slice that overlaps the one before it.
  std::map<int, std::int64_t> ends;
  for (const Span& span : recording.script->spans) {
    names[span.pid] = span.worker ? fmt::format("worker {}", *span.worker) : "main";
    const int track = span.pid + (span.is_sample ? kSampleTrack : 0);
    const std::int64_t start = std::max(microseconds(span.start - recording.started), ends[track]);
    ends[track] = std::max(microseconds(span.start + span.seconds - recording.started), start);
    events.push_back({{"ph", "X"},
                      {"name", span.name},
                      {"pid", span.pid},
                      {"tid", track},
                      {"ts", start},
                      {"dur", ends[track] - start}});
  }
  for (const auto& [pid, name] : names) {
    events.push_back(name_event("process_name", pid, pid, name));
    events.push_back(name_event("thread_name", pid, pid, "phase"));
    events.push_back(name_event("thread_name", pid, pid + kSampleTrack, "function, sampled"));
  }
}

}  // namespace

std::string trace_json(const Recording& recording) {
  Json events = Json::array();
  add_counters(recording, events);
  if (recording.script) {
    add_spans(recording, events);
  }
  return dump({{"traceEvents", std::move(events)}}) + '\n';
}

}  // namespace funnel::watch
