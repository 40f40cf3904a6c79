#include "results/file/gbench.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <functional>
#include <sstream>

#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

using Body = std::function<void(benchmark::State&)>;

// The library takes its defaults from BENCHMARK_* variables, which were not set with Funnel in
// mind.
void initialise() {
  [[maybe_unused]] static const bool done = [] {
    static std::array<std::string, 5> flags{
        "funnel", "--benchmark_out=", "--benchmark_list_tests=false",
        "--benchmark_enable_random_interleaving=false", "--benchmark_perf_counters="};
    std::vector<char*> arguments;
    arguments.reserve(flags.size());
    for (std::string& flag : flags) {
      arguments.push_back(flag.data());
    }
    int count = static_cast<int>(arguments.size());
    benchmark::Initialize(&count, arguments.data());
    return true;
  }();
}

void add(const std::string& name, std::size_t repetitions, const Body& body) {
  initialise();
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(static_cast<int>(repetitions))
      ->ReportAggregatesOnly(repetitions > 1)
      ->Unit(benchmark::kMicrosecond);
}

void run_added(benchmark::BenchmarkReporter& reporter) {
  benchmark::RunSpecifiedBenchmarks(&reporter, ".");
  benchmark::ClearRegisteredBenchmarks();
}

// The library's CPU time is the driving thread's, and it appends its settings to each name.
class RowReporter : public benchmark::JSONReporter {
 public:
  void ReportRuns(const std::vector<Run>& reported) override {
    std::vector<Run> runs = reported;
    for (Run& run : runs) {
      const bool is_time = run.aggregate_unit == benchmark::kTime;
      run.cpu_accumulated_time =
          run.counters.at("cpu").value * (is_time ? static_cast<double>(run.iterations) : 1);
      run.counters.erase("cpu");
      benchmark::BenchmarkName name;
      name.function_name = run.run_name.function_name;
      run.run_name = name;
    }
    JSONReporter::ReportRuns(runs);
  }
};

// Names may hold paths, which the library copies out byte by byte and JSON may not allow.
std::string as_valid_text(const std::string& name) {
  return Json::parse(dump(printable(name))).get<std::string>();
}

void add_replay(const Series& series, std::span<const ItemTimes> times) {
  add(as_valid_text(series.name), times.size(),
      [&series, times, next = std::size_t{0}](benchmark::State& state) mutable {
        const ItemTimes& item = times[next++];
        while (state.KeepRunning()) {
          state.SetIterationTime(item.real);
        }
        state.counters["cpu"] = item.cpu;
        state.counters["items_per_second"] = 1 / item.real;
        state.SetLabel(series.emulated ? "emulated" : "");
      });
}

}  // namespace

Json benchmark_context() {
  initialise();
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.ReportContext({});
  reporter.Finalize();
  Json context = Json::parse(text.str()).at("context");
  // It describes the library's build, and would be taken for Funnel's.
  context.erase("library_build_type");
  return context;
}

Json benchmark_rows(std::span<const Series> series) {
  if (series.empty()) {
    return Json::array();
  }
  for (const Series& one : series) {
    add_replay(one, {&one.pooled, 1});
    if (one.rounds.size() > 1) {
      add_replay(one, one.rounds);
    }
  }
  std::ostringstream text;
  RowReporter reporter;
  reporter.SetOutputStream(&text);
  run_added(reporter);
  return Json::parse(text.str()).at("benchmarks");
}

}  // namespace funnel
