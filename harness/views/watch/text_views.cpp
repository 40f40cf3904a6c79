#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/terminal/script_view.hpp"
#include "views/watch/views.hpp"

namespace funnel::watch {

namespace {

std::string bytes_per_second(const Average& rate) {
  return rate.value() ? bytes_text(*rate.value()) + "/s" : "unknown";
}

std::string percent_or_unavailable(const std::optional<double>& percent) {
  return percent ? fmt::format("{:.0f}%", *percent) : "unavailable";
}

std::string evidence_table(const Recording& recording, const Phases& phases, const Style& style) {
  std::vector<Cells> rows{{""},
                          {"cores used"},
                          {"threads waiting for a core"},
                          {"threads waiting for I/O"},
                          {"saturated threads"},
                          {"read from storage"},
                          {"written to storage"},
                          {"processes, threads"},
                          {"private memory"}};
  const auto add_column = [&](const char* name, const Period& period) {
    Cells cells{fmt::format("{}, {:.1f} s", name, period.seconds),
                fmt::format("{:.2f}", period.cores.or_zero()),
                fmt::format("{:.2f}", period.queued.or_zero()),
                fmt::format("{:.2f}", period.blocked.or_zero()),
                fmt::format("{:.1f}", period.saturated.or_zero()),
                bytes_per_second(period.read_rate),
                bytes_per_second(period.write_rate),
                fmt::format("{:.0f}, {:.0f}", period.processes.or_zero(), period.threads.or_zero()),
                period.private_bytes.value()
                    ? bytes_text(period.private_bytes.or_zero())
                    : "under " + bytes_text(period.resident_bytes.or_zero())};
    for (std::size_t gpu = 0; gpu < std::min(recording.gpus.size(), period.gpus.size()); ++gpu) {
      if (!recording.gpus[gpu].job_processes.empty()) {
        cells.push_back(percent_or_unavailable(period.gpus[gpu].job_utilization.value()));
        if (rows.size() < cells.size()) {
          rows.push_back({fmt::format("its kernels on GPU {}", gpu)});
        }
      }
    }
    for (std::size_t row = 0; row < cells.size(); ++row) {
      rows[row].push_back(cells[row]);
    }
  };
  if (phases.start_up) {
    add_column("start-up", *phases.start_up);
  } else if (phases.before_traffic) {
    add_column("before", *phases.before_traffic);
  }
  add_column(phases.before_traffic ? "with traffic" : "steady", phases.steady);
  return labelled_table(rows, "lrr", style);
}

std::string status_words(GpuStatus status) {
  std::string words = to_text(status);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string judgement_text(const GpuJudgement& judgement) {
  return status_words(judgement.status) + ". " + judgement.evidence +
         (judgement.next.empty() ? "" : " " + judgement.next);
}

std::string device_wide_text(const GpuSightings& gpu, const GpuPeriod& period) {
  std::vector<std::string> parts{"utilisation " +
                                 percent_or_unavailable(period.utilization.value())};
  if (period.memory_bytes.value() && gpu.state.memory_total_bytes) {
    parts.push_back(mebibytes_text(period.memory_bytes.or_zero()) + " of " +
                    mebibytes_text(static_cast<double>(*gpu.state.memory_total_bytes)));
  }
  if (period.pcie_to_gpu.value()) {
    parts.push_back(fmt::format("PCIe {} in and {} out", bytes_per_second(period.pcie_to_gpu),
                                bytes_per_second(period.pcie_from_gpu)));
  }
  return "The whole device, with all its users: " + join(parts, ", ") + ".";
}

std::string gpus_text(const Recording& recording, const Diagnosis& diagnosis) {
  std::string text;
  const std::vector<GpuPeriod>& periods = diagnosis.phases.steady.gpus;
  for (std::size_t gpu = 0; gpu < std::min(recording.gpus.size(), periods.size()); ++gpu) {
    const GpuJudgement& judgement = diagnosis.gpu.devices[gpu];
    text += wrapped(fmt::format("GPU {}, {}: {}", gpu, recording.gpus[gpu].identity.name,
                                periods.size() > 1 ? judgement_text(judgement)
                                                   : status_words(judgement.status) + "."),
                    2, 2);
    text += wrapped(device_wide_text(recording.gpus[gpu], periods[gpu]), 4, 2);
  }
  return text;
}

std::string loaded_text(const Survey& survey) {
  std::set<std::string> files;
  for (const auto& [path, kind] : survey.mapped.libraries) {
    files.insert(std::filesystem::path(path).filename());
  }
  std::vector<std::string> names;
  names.reserve(survey.mapped.frameworks.size() + files.size());
  for (const auto& [name, path] : survey.mapped.frameworks) {
    names.push_back(name);
  }
  names.insert(names.end(), files.begin(), files.end());
  std::vector<std::string> variables;
  variables.reserve(survey.variables.size());
  for (const auto& [name, values] : survey.variables) {
    variables.push_back(name + "=" + join({values.begin(), values.end()}, " or "));
  }
  return (names.empty()
              ? ""
              : wrapped("Loaded, which is no proof of use: " + join(names, ", ") + ".", 2, 2)) +
         (variables.empty() ? "" : wrapped("Started with " + join(variables, ", ") + ".", 2, 2));
}

// Where no finding has a remedy. Beside a busy GPU, Python's functions only wait for it.
std::string function_to_make_cheaper(const Diagnosis& diagnosis) {
  const bool has_remedy = std::ranges::any_of(
      diagnosis.findings, [](const Warning& finding) { return finding.id != "all_cores_normal"; });
  return has_remedy || !diagnosis.script || diagnosis.script->functions.empty() ||
                 diagnosis.script->functions.front().cost < kStarvedShare ||
                 diagnosis.bound == "gpu" || diagnosis.bound == "balanced" ||
                 diagnosis.bound.empty()
             ? ""
             : place_text(diagnosis.script->functions.front().place);
}

struct Detail {
  std::size_t findings;
  std::size_t functions;
  bool has_evidence = false;
};

std::string verdict_with(const Recording& recording, const Diagnosis& diagnosis, const Style& style,
                         const Detail& detail) {
  std::string text = style.bold(wrapped(diagnosis.summary)) +
                     wrapped("GPU: " + judgement_text(diagnosis.gpu.overall), 0, 2);
  std::vector<std::string> left_out;
  for (const Warning& finding : diagnosis.findings) {
    if (&finding >=
        diagnosis.findings.data() + std::min(detail.findings, diagnosis.findings.size())) {
      left_out.push_back(finding.id);
    } else {
      text += style.caution(
          wrapped(fmt::format("Finding ({}): {}", finding.id, finding.message), 0, 2));
    }
  }
  if (!left_out.empty()) {
    text += wrapped("Also found, and explained by --verbose: " + listed(left_out) + ".", 0, 2);
  }
  if (diagnosis.script) {
    text += script_text(*diagnosis.script, style, detail.functions);
  }
  if (const std::string name = function_to_make_cheaper(diagnosis); !name.empty()) {
    text += '\n' + wrapped(fmt::format("To go faster, start with {}.", name));
  }
  // A server's figures before and after are the answer that it was asked for.
  if ((detail.has_evidence || diagnosis.phases.before_traffic) &&
      !diagnosis.phases.steady.is_too_short()) {
    text += '\n' + evidence_table(recording, diagnosis.phases, style);
  }
  if (const std::string details = gpus_text(recording, diagnosis) + loaded_text(recording.survey);
      detail.has_evidence && !details.empty()) {
    text += '\n' + details;
  }
  if (!diagnosis.next_command.empty()) {
    text +=
        "\nTo find what would speed up its input:\n  " + printable(diagnosis.next_command) + '\n';
  }
  return text;
}

}  // namespace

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
  return fmt::format("{:7.1f} {:6.2f} {:6.2f} {:6.2f} {:>10} {:>10} {:5.0f} {:>8} {:>10}\n",
                     period.start + period.seconds, period.cores.or_zero(), period.queued.or_zero(),
                     period.blocked.or_zero(), bytes_per_second(period.read_rate),
                     bytes_per_second(period.write_rate), period.processes.or_zero(),
                     gpu(&GpuPeriod::job_utilization), gpu(&GpuPeriod::utilization));
}

std::string verdict_text(const Recording& recording, const Diagnosis& diagnosis, const Style& style,
                         bool verbose) {
  constexpr std::ptrdiff_t kScreenLines = 23;
  if (verbose) {
    return verdict_with(recording, diagnosis, style, {1000, 1000, true});
  }
  std::string text;
  for (const Detail detail : {Detail{3, 3}, {2, 3}, {2, 2}, {1, 2}, {1, 1}}) {
    text = verdict_with(recording, diagnosis, style, detail);
    if (std::ranges::count(text, '\n') <= kScreenLines || diagnosis.phases.before_traffic) {
      break;
    }
  }
  return text;
}

std::string thread_runs_text(std::span<const ThreadRun> runs, const Style& style) {
  std::vector<Cells> rows{{"threads", "wall time", "CPU time", "cores used", "speed-up"}};
  const bool by_steps = std::ranges::any_of(runs, &ThreadRun::was_cut);
  const auto speed_of = [by_steps](const ThreadRun& run) {
    return run.end.status != 0 ? 0
           : by_steps          ? run.steps_per_second.value_or(0)
                               : 1 / run.end.wall_seconds;
  };
  std::vector<ThreadRun> timed;
  for (const ThreadRun& run : runs) {
    const JobEnd& end = run.end;
    const bool is_timed = speed_of(run) > 0 && speed_of(runs.front()) > 0;
    rows.push_back({std::to_string(run.threads), fmt::format("{:.2f} s", end.wall_seconds),
                    fmt::format("{:.2f} s", end.cpu_seconds),
                    fmt::format("{:.2f}", end.cpu_seconds / end.wall_seconds),
                    is_timed ? fmt::format("{:.2f}×", speed_of(run) / speed_of(runs.front()))
                    : end.status == 0 ? "unknown"
                                      : fmt::format("failed ({})", end.status)});
    if (is_timed) {
      timed.push_back(run);
    }
  }
  std::string text = labelled_table(rows, "rrrrr", style);
  if (by_steps) {
    text +=
        wrapped("--duration ended a run, so a speed-up is that of the loop, where one was seen.");
  }
  if (timed.size() > 1) {
    const double best = speed_of(std::ranges::max(timed, {}, speed_of));
    std::erase_if(timed, [&](const ThreadRun& run) { return speed_of(run) < 0.95 * best; });
    text += wrapped(fmt::format(
        "The fewest threads within 5% of the fastest run: OMP_NUM_THREADS={0} MKL_NUM_THREADS={0} "
        "OPENBLAS_NUM_THREADS={0}. Each ran once, and the first may have filled the page cache, so "
        "small differences may be chance.",
        std::ranges::min(timed, {}, &ThreadRun::threads).threads));
  }
  return text;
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
