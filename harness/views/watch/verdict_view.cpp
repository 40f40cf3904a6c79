#include "views/watch/verdict_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/diagnosis/gpu_use.hpp"
#include "results/file/script_keys.hpp"
#include "targets/job/watch/period.hpp"
#include "views/script/script_figures.hpp"
#include "views/watch/charts.hpp"

namespace funnel::reporting {

namespace {

// How many findings and functions to explain.
struct Detail {
  std::size_t findings = 1000;
  std::size_t functions = 1000;
  bool has_evidence = true;
};

std::string byte_rate(const Field& rate) {
  return rate.is_set() ? bytes_text(rate.number()) + "/s" : "unknown";
}

std::string percent_or_unavailable(const Field& percent) {
  return percent.is_set() ? fmt::format("{:.0f}%", percent.number()) : "unavailable";
}

// Each row's name, and its figure in this period.
std::vector<std::pair<std::string, std::string>> evidence_in(const Field& period,
                                                             const std::vector<Field>& devices) {
  const auto fixed = [&period](const char* key, int places) {
    return fmt::format("{:.{}f}", period[key].number(), places);
  };
  std::vector<std::pair<std::string, std::string>> rows{
      {"cores used", fixed("cores_used", 2)},
      {"threads waiting for a core", fixed("queued_threads", 2)},
      {"threads waiting for I/O", fixed("io_waiting_threads", 2)},
      {"saturated threads", fixed("saturated_threads", 1)},
      {"read from storage", byte_rate(period["read_bytes_per_second"])},
      {"written to storage", byte_rate(period["written_bytes_per_second"])},
      {"processes, threads", fixed("processes", 0) + ", " + fixed("threads", 0)},
      {"private memory", period["private_bytes"].is_set()
                             ? bytes_text(period["private_bytes"].number())
                             : "under " + bytes_text(period["resident_bytes"].number())}};
  const Field list = period["gpus"];
  const std::vector<Field> gpus = list.elements();
  for (std::size_t gpu = 0; gpu < devices.size(); ++gpu) {
    if (devices[gpu]["job_processes"].number() > 0) {
      rows.emplace_back(
          fmt::format("its kernels on GPU {}", gpu),
          gpu < gpus.size() ? percent_or_unavailable(gpus[gpu]["utilization_percent"]) : "");
    }
  }
  return rows;
}

Table evidence_table(const Field& root, const std::vector<Field>& devices) {
  if (watch::Period{.seconds = root["steady"]["seconds"].number()}.is_too_short()) {
    return {};
  }
  Table table{{""}, "l"};
  const auto add_column = [&](const char* name, const Field& period) {
    table.head.push_back(fmt::format("{}, {:.1f} s", name, period["seconds"].number()));
    table.alignment += 'r';
    std::size_t row = 0;
    for (const auto& [label, figure] : evidence_in(period, devices)) {
      if (row == table.rows.size()) {
        table.rows.push_back({label});
      }
      table.rows[row++].push_back(figure);
    }
  };
  const bool is_server = root["before_traffic"].is_set();
  if (root["start_up"].is_set()) {
    add_column("start-up", root["start_up"]);
  } else if (is_server) {
    add_column("before", root["before_traffic"]);
  }
  add_column(is_server ? "with traffic" : "steady", root["steady"]);
  return table;
}

std::string state_text(const Field& judgement) {
  return replaced(judgement["state"].text(), "_", " ") + ".";
}

std::string judgement_text(const Field& judgement) {
  const std::string next = judgement["next"].text();
  return state_text(judgement) + " " + judgement["evidence"].text() +
         (next.empty() ? "" : " " + next);
}

std::string device_wide_text(const Field& device, const Field& period) {
  std::vector<std::string> parts{"utilisation " +
                                 percent_or_unavailable(period["device_utilization_percent"])};
  if (period["device_memory_bytes"].is_set() && device["total_memory_bytes"].is_set()) {
    parts.push_back(watch::mebibytes_text(period["device_memory_bytes"].number()) + " of " +
                    watch::mebibytes_text(device["total_memory_bytes"].number()));
  }
  if (const Field in = period["device_pcie_in_bytes_per_second"]; in.is_set()) {
    parts.push_back(fmt::format("PCIe {} in and {} out", byte_rate(in),
                                byte_rate(period["device_pcie_out_bytes_per_second"])));
  }
  return "The whole device, with all its users: " + join(parts, ", ") + ".";
}

void add_devices(const Field& steady, const std::vector<Field>& devices, Section& section) {
  const Field list = steady["gpus"];
  const std::vector<Field> periods = list.elements();
  for (std::size_t gpu = 0; gpu < devices.size(); ++gpu) {
    const Field& device = devices[gpu];
    section.add(
        Paragraph{fmt::format("GPU {}, {}: {}", gpu, device["name"].text(),
                              devices.size() > 1 ? judgement_text(device) : state_text(device)),
                  2, 2});
    section.add(
        Paragraph{gpu < periods.size() ? device_wide_text(device, periods[gpu]) : "", 4, 2});
  }
}

void add_environment(const Field& root, Section& section) {
  const Field libraries = root["libraries"];
  Table paths{{"kind", "path"}, "ll"};
  std::set<std::string> files;
  for (const Field& library : libraries.elements()) {
    paths.rows.push_back({library["kind"].text(), library["path"].text()});
    files.insert(std::filesystem::path(library["path"].text()).filename());
  }
  std::vector<std::string> names = root["frameworks"].texts();
  names.insert(names.end(), files.begin(), files.end());
  const Field variables = root["variables"];
  std::vector<std::string> settings;
  for (const Field& variable : variables.members()) {
    settings.push_back(variable.key() + "=" + join(variable.texts(), " or "));
  }
  section.add(Paragraph{
      names.empty() ? "" : "Loaded, which is no proof of use: " + join(names, ", ") + ".", 2, 2});
  section.add(
      Paragraph{settings.empty() ? "" : "Started with " + join(settings, ", ") + ".", 2, 2});
  section.add(details("The libraries' paths", {paths}));
}

// Where no finding has a remedy. Beside a busy GPU, Python's functions only wait for it.
std::string where_to_start(const Field& root, const ScriptAnalysis& script) {
  const Field findings = root["findings"];
  const bool has_remedy = std::ranges::any_of(findings.elements(), [](const Field& finding) {
    return finding["id"].text() != "all_cores_normal";
  });
  const std::string bound = root["bound"].text();
  return has_remedy || script.functions.empty() || script.functions.front().cost < kStarvedShare ||
                 bound == "gpu" || bound == "balanced" || bound.empty()
             ? ""
             : fmt::format("To go faster, start with {}.",
                           place_text(script.functions.front().place));
}

void add_findings(const Field& list, std::size_t most, Section& section) {
  const std::vector<Field> findings = list.elements();
  for (const Field& finding : std::span(findings).first(std::min(findings.size(), most))) {
    section.add(Notice{"Finding (" + finding["id"].text() + ")", finding["message"].text()});
  }
  if (findings.size() > most) {
    section.add(Paragraph{
        fmt::format("--verbose shows {}.",
                    counted(static_cast<double>(findings.size() - most), "more finding"))});
  }
}

Section job_answer(const Field& root, const std::optional<ScriptAnalysis>& script,
                   const Detail& detail) {
  const Field gpu = root["gpu"];
  const Field list = gpu["devices"];
  const std::vector<Field> devices = list.elements();
  Section answer = group({Headline{root["summary"].required().text()},
                          Paragraph{"GPU: " + judgement_text(gpu), 0, 2}});
  add_findings(root["findings"], detail.findings, answer);
  answer.add(Paragraph{script ? where_to_start(root, *script) : ""});
  if (const std::string next = root["next_command"].text(); !next.empty()) {
    answer.add(Paragraph{"To find what would speed up its input:"});
    answer.add(Code{"", next});
  }
  if (script) {
    answer.add(recorded_steps_section(*script, detail.functions));
    answer.add(script_figures(*script, detail.functions));
  }
  // A server's figures before and after are the answer that it was asked for.
  if (detail.has_evidence || root["before_traffic"].is_set()) {
    answer.add(group({evidence_table(root, devices)}));
  }
  if (detail.has_evidence) {
    add_devices(root["steady"], devices, answer);
    add_environment(root, answer);
  }
  return answer;
}

double per_second(double amount, const Field& run) {
  const double seconds = run["wall_seconds"].number();
  return seconds > 0 ? amount / seconds : 0;
}

// The runs of --threads. One that --duration ended has no exit status.
Section thread_runs_section(const Field& list) {
  const std::vector<Field> runs = list.elements();
  if (runs.empty()) {
    return {};
  }
  const bool by_steps =
      std::ranges::any_of(runs, [](const Field& run) { return !run["exit_status"].is_set(); });
  const auto speed_of = [&](const Field& run) {
    const double speed = by_steps ? run["steps_per_second"].number() : per_second(1, run);
    return run["exit_status"].number() == 0 ? speed : 0;
  };
  Table table{{"inner threads", "wall time", "CPU time", "cores used", "speed-up"}, "rrrrr"};
  std::vector<std::pair<double, int>> timed;
  for (const Field& run : runs) {
    const int threads = run["threads"].whole<int>();
    const int status = run["exit_status"].whole<int>();
    const double cpu = run["cpu_seconds"].number();
    std::string speed_up = status == 0 ? "unknown" : fmt::format("failed ({})", status);
    if (speed_of(run) > 0 && speed_of(runs.front()) > 0) {
      timed.emplace_back(speed_of(run) / speed_of(runs.front()), threads);
      speed_up = fmt::format("{:.2f}×", timed.back().first);
    }
    table.rows.push_back(
        {std::to_string(threads), fmt::format("{:.2f} s", run["wall_seconds"].number()),
         fmt::format("{:.2f} s", cpu), fmt::format("{:.2f}", per_second(cpu, run)), speed_up});
  }
  Section section = group(
      {table,
       Paragraph{
           by_steps
               ? "--duration ended a run, so a speed-up is that of the loop, where one was seen."
               : ""}});
  if (timed.size() > 1) {
    const double best = std::ranges::max(timed).first;
    std::erase_if(timed, [best](const auto& run) { return run.first < 0.95 * best; });
    section.blocks.insert(section.blocks.begin(),
                          Paragraph{fmt::format("The fewest inner threads within 5% of the fastest "
                                                "run: OMP_NUM_THREADS={0} MKL_NUM_THREADS={0} "
                                                "OPENBLAS_NUM_THREADS={0}. Each ran once, and the "
                                                "first may have filled the page cache, so "
                                                "small differences may be chance.",
                                                std::ranges::min(timed, {}, [](const auto& run) {
                                                  return run.second;
                                                }).second)});
  }
  return group({section, Paragraph{"Of the last run:"}});
}

}  // namespace

Section watch_document(const Field& root) {
  check_watch_version(root);
  std::optional<ScriptAnalysis> script;
  Keys keys(root);
  script_keys(keys, script);
  return {
      "Funnel watch: " + clipped(join(root["command"].texts(), " "), 80),
      {thread_runs_section(root["thread_runs"]), job_answer(root, script, {}), watch_charts(root)}};
}

std::string watch_text(const std::string& json, const std::optional<ScriptAnalysis>& script,
                       const Style& style, bool verbose) {
  constexpr std::ptrdiff_t kScreenLines = 23;
  const Json saved = Json::parse(json);
  const Field root(saved, "the recording");
  std::string text;
  for (const Detail detail :
       {Detail{3, 3, false}, {2, 3, false}, {2, 2, false}, {1, 2, false}, {1, 1, false}}) {
    text = text_of(job_answer(root, script, verbose ? Detail{} : detail), style);
    if (verbose || std::ranges::count(text, '\n') <= kScreenLines ||
        root["before_traffic"].is_set()) {
      break;
    }
  }
  return text_of(thread_runs_section(root["thread_runs"]), style) + text;
}

}  // namespace funnel::reporting
