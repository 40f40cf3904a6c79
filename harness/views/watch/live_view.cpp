// What is printed while a job is chosen and while it runs.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/watch/views.hpp"

namespace funnel::watch {

std::string live_heading() {
  return fmt::format("{:>7} {:>6} {:>6} {:>6} {:>10} {:>10} {:>5} {:>8} {:>10}\n", "seconds",
                     "cores", "queued", "in I/O", "read", "written", "procs", "its GPU",
                     "whole GPU");
}

std::string live_line(const Period& period) {
  const auto gpu = [&period](Average GpuPeriod::* figure) {
    const std::optional<double> percent = period.highest(figure);
    return percent ? fmt::format("{:.0f}%", *percent) : "-";
  };
  const auto speed = [](const Average& rate) {
    return rate.value() ? bytes_text(rate.or_zero()) + "/s" : "unknown";
  };
  return fmt::format("{:7.1f} {:6.2f} {:6.2f} {:6.2f} {:>10} {:>10} {:5.0f} {:>8} {:>10}\n",
                     period.start + period.seconds, period.cores.or_zero(), period.queued.or_zero(),
                     period.blocked.or_zero(), speed(period.read_rate), speed(period.write_rate),
                     period.processes.or_zero(), gpu(&GpuPeriod::job_utilization),
                     gpu(&GpuPeriod::utilization));
}

std::string candidates_text(std::span<const Candidate> candidates, const Style& style) {
  if (candidates.empty()) {
    return wrapped(
        "No process here is busy, on a GPU, a notebook's kernel or has a framework loaded. "
        "Give one with funnel watch --pid PID, or start one with funnel watch -- COMMAND.");
  }
  std::vector<Cells> rows{{"PID", "cores", "memory", "why", "command"}};
  for (const Candidate& candidate : candidates) {
    std::string command = candidate.command;
    std::ranges::replace(command, '\n', ' ');
    // The interpreter's folder would fill the line.
    command.erase(0, command.substr(0, command.find(' ')).rfind('/') + 1);
    rows.push_back({std::to_string(candidate.pid), fmt::format("{:.1f}", candidate.cores),
                    bytes_text(candidate.resident_bytes), join(candidate.reasons, ", "), command});
  }
  std::string text;
  for (const std::string& line : table(rows, "rrrll")) {
    text += (text.empty() ? style.dim(clipped(line, kColumns)) : clipped(line, kColumns)) + '\n';
  }
  return text + fmt::format("\nWatch one with: funnel watch --pid {}\n", candidates.front().pid);
}

}  // namespace funnel::watch
