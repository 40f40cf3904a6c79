#include "views/sweep/server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "results/result/knee.hpp"
#include "views/script/script_figures.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

std::string load_text(const RequestAnalysis& requests) {
  return requests.rate > 0 ? fmt::format("{:g} requests a second", requests.rate)
                           : counted(requests.in_flight, "request") + " in flight";
}

// Those that vary in the sweep, but for the load and the workload.
std::string other_settings(const PointResult& point, const Result& result) {
  Params settings = without_load(distinguishing(point.params, result));
  std::erase_if(settings, [&](const auto& param) { return point.workload.contains(param.first); });
  return params_text(settings);
}

// What limits a server shows best when it has more work than it can do. If it had, it does not
// matter that the client could not keep up a still heavier load. But if the two filled the cores,
// a load that stayed just short of that does not show the server's limit.
const Analysis& most_telling(const Result& result, const std::vector<std::size_t>& curve,
                             std::size_t knee) {
  const Analysis* heaviest = &*result.points[knee].analysis;
  const Analysis* overloaded = nullptr;
  const Analysis* crowded = heaviest->requests->limit == "cores" ? heaviest : nullptr;
  for (auto later = std::ranges::find(curve, knee) + 1; later != curve.end(); ++later) {
    if (const Analysis& one = *result.points[*later].analysis;
        one.requests->failed_share() < 0.01) {
      heaviest = &one;
      overloaded = one.requests->limit == "server" ? &one : overloaded;
      crowded = one.requests->limit == "cores" ? &one : crowded;
    }
  }
  if (crowded != nullptr) {
    return *crowded;
  }
  return overloaded != nullptr ? *overloaded : *heaviest;
}

std::string knee_text(const PointResult& point, const Result& result) {
  const Analysis& analysis = *point.analysis;
  const RequestAnalysis& requests = *analysis.requests;
  const std::string settings = other_settings(point, result);
  const std::string load = load_text(requests) + (settings.empty() ? "" : " (" + settings + ")");
  const std::string rate = measured_text(analysis) + " " + analysis.unit();
  if (requests.rate == 0) {
    return fmt::format("The server answers {} with {}.", rate, load);
  }
  return requests.limit == "schedule"
             ? fmt::format("The server keeps up with {}.", load)
             : fmt::format("At {}, requests fall behind: {} get through.", load, rate);
}

std::string heavier_loads_text(const Result& result, const std::vector<std::size_t>& curve,
                               std::size_t knee) {
  const RequestAnalysis& heaviest = *result.points[curve.back()].analysis->requests;
  if (heaviest.failed_share() >= 0.01) {
    return fmt::format("With {}, {} fail.", load_text(heaviest),
                       percent_text(heaviest.failed_share()));
  }
  if (heaviest.limit != "server") {
    return "";
  }
  if (curve.back() != knee) {
    return fmt::format("More load only adds delay: with {}, the median is {}.", load_text(heaviest),
                       span_text(heaviest.p50));
  }
  if (heaviest.rate > 0) {
    return "Every connection was busy. If the server could take more at once, raise --threads.";
  }
  return curve.size() == 1 ? ""
                           : fmt::format("The rate was still rising: try --threads {},{}.",
                                         2 * heaviest.in_flight, 4 * heaviest.in_flight);
}

KeyFigures load_figures(const Analysis& analysis) {
  const RequestAnalysis& requests = *analysis.requests;
  const std::string rate = measured_text(analysis) + " " + analysis.unit();
  return {{"At " + load_text(requests), rate,
           analysis.measured.margin ? "95% interval " + interval_text(analysis.measured)
                                    : "no interval",
           fmt::format("Latency: {}{}.", latency_text(requests),
                       requests.rate > 0 ? ", from when each was due" : "")},
          {"Median latency", span_text(requests.p50)},
          {"99th percentile", span_text(requests.p99)}};
}

std::string work_text(const ServerAnalysis& server) {
  static const std::map<std::string, std::string> names{{"preprocessing", "preprocessing"},
                                                        {"json", "JSON or other encoding"},
                                                        {"model", "the model"},
                                                        {"http", "handling HTTP"},
                                                        {"other_code", "its own code"}};
  if (server.serialised_by == "gpu") {
    return fmt::format("The model limits it: the GPU is busy {} of the time.",
                       percent_text(server.share));
  }
  if (server.work == "waiting") {
    return fmt::format(
        "For {} of the time it runs no code: it awaits a GPU, another service or more requests.",
        percent_text(server.share));
  }
  if (!names.contains(server.work)) {
    return "No Python was seen in it, so no function is named. " + server.summary;
  }
  std::string text = fmt::format(
      "What limits it is {}: {} of its time{}.", names.at(server.work), percent_text(server.share),
      server.function.empty() ? "" : ", above all in " + server.function);
  if (server.serialised_by == "gil") {
    text += " Its threads wait for the GIL, so more processes would help, and more threads not.";
  }
  return text + (server.serialised_by == "event_loop" ? " That blocks its event loop." : "");
}

std::string limit_text(const Analysis& analysis) {
  const RequestAnalysis& requests = *analysis.requests;
  if (requests.limit == "client") {
    return fmt::format("Funnel's own client is the limit, in {}. The server may be faster.",
                       analysis.bottleneck.stage);
  }
  if (requests.limit == "cores") {
    return "The limit is this machine: Funnel's client and the server together fill its cores. The "
           "server alone may be faster, so send the load from another machine.";
  }
  if (requests.limit == "back_off") {
    return "Funnel backed off from failed requests for much of the time, and that sets the rate.";
  }
  return analysis.server && requests.limit == "server" ? work_text(*analysis.server) : "";
}

Section watched_section(const Analysis& analysis, const Result& result) {
  if (!analysis.server) {
    const bool was_started = std::ranges::count(result.command, "--") > 0;
    return group({Paragraph{was_started ? "The load was too short to watch the server. Raise "
                                          "--max-seconds."
                                        : "To see whether it uses the GPU, and which function "
                                          "limits it, let Funnel start it: add -- COMMAND."}});
  }
  const ServerAnalysis& server = *analysis.server;
  List lines{
      "Watched with " + load_text(*analysis.requests) + ":",
      {fmt::format("GPU: {}. {}", replaced(server.gpu_state, "_", " "), server.gpu_evidence),
       fmt::format("The server used {:.1f} of {}, and Funnel's client {:.1f}.", server.cores,
                   counted(result.machine.usable_cores, "core"),
                   analysis.measured.cpu_seconds_per_item * analysis.measured.items_per_second)}};
  return group({lines});
}

List advice_list(const Result& result, std::size_t knee, const Analysis& telling) {
  List list{"What to change:"};
  if (telling.server && telling.server->inside) {
    std::ranges::transform(telling.server->inside->findings, std::back_inserter(list.items),
                           &Warning::message);
  }
  if (!result.advice || result.advice->point != knee) {
    return list;
  }
  for (const Fix& fix : result.advice->fixes) {
    const bool gains = fix.gain && fix.gain->verdict != "no_gain";
    list.items.push_back(gains ? message_of(fix, false)
                               : std::string(trim(fix.action + ". " + fix.remark)));
  }
  return list;
}

Table loads_table(const Result& result, std::size_t knee) {
  Table table{{"", "in flight", "due/s", result.points[knee].analysis->unit(), "median",
               "99th percentile", "sent", "failed", "unsent", "limit", ""},
              "lrrrrrrrrll"};
  const auto if_any = [](std::uint64_t count) {
    return count > 0 ? with_commas(static_cast<double>(count)) : "";
  };
  for (const std::size_t first : curves_of(result, knee)) {
    for (const std::size_t index : load_curve(result, first)) {
      const Analysis& analysis = *result.points[index].analysis;
      const RequestAnalysis& requests = *analysis.requests;
      table.rows.push_back({other_settings(result.points[index], result),
                            requests.rate > 0 ? "" : std::to_string(requests.in_flight),
                            requests.rate > 0 ? fmt::format("{:g}", requests.rate) : "",
                            measured_text(analysis), span_text(requests.p50),
                            span_text(requests.p99), if_any(requests.sent), if_any(requests.failed),
                            if_any(requests.unsent), replaced(requests.limit, "_", "-"),
                            index == knee ? kRowMark : ""});
    }
  }
  table.drop_empty_columns();
  return table;
}

Figure latency_figure(const Result& result, std::size_t knee) {
  constexpr std::size_t kMostCurves = 3;
  const Analysis& at_knee = *result.points[knee].analysis;
  LineChart chart{.x_title = at_knee.unit(), .y_title = "latency in ms"};
  std::vector<std::size_t> curves = curves_of(result, knee);
  const std::vector<std::size_t> own = load_curve(result, knee);
  std::ranges::stable_partition(curves,
                                [&](std::size_t one) { return std::ranges::count(own, one) > 0; });
  curves.resize(std::min(curves.size(), kMostCurves));
  for (const std::size_t curve : curves) {
    const std::string settings = other_settings(result.points[curve], result);
    for (const auto& [name, latency] :
         {std::pair{"median", &RequestAnalysis::p50}, {"99th percentile", &RequestAnalysis::p99}}) {
      Series& series = chart.series.emplace_back(latency_series(result, curve, latency));
      series.name = (settings.empty() ? "" : settings + ", ") + name;
      series.look = chart.series.size() - 1;
    }
  }
  const Table numbers = loads_table(result, knee);
  return {.title = "Latency against throughput",
          .key =
              "Each mark is one load, and a line leads from the lightest to the heaviest. Where "
              "it turns upwards, more load only adds delay.",
          .draw = chart,
          .numbers = numbers,
          .brief = {numbers}};
}

Section knee_section(const Result& result, std::size_t knee, const Costs& costs) {
  const std::vector<std::size_t> curve = load_curve(result, knee);
  const Analysis& telling = most_telling(result, curve, knee);
  const std::string workload = params_text(distinguishing(result.points[knee].workload, result));
  KeyFigures figures = load_figures(*result.points[knee].analysis);
  std::ranges::copy(costs ? costs(knee) : KeyFigures{}, std::back_inserter(figures));
  const bool has_functions =
      telling.server && telling.server->inside && !telling.server->inside->functions.empty();
  return group({group({Headline{(workload.empty() ? "" : "At " + workload + ". ") +
                                knee_text(result.points[knee], result)},
                       figures, Paragraph{heavier_loads_text(result, curve, knee)},
                       Headline{limit_text(telling)}}),
                group({advice_list(result, knee, telling)}), watched_section(telling, result),
                group({latency_figure(result, knee)}),
                has_functions ? script_figures(*telling.server->inside) : Section{}});
}

}  // namespace

std::string latency_text(const RequestAnalysis& requests) {
  return fmt::format("median {}, 99th percentile {}", span_text(requests.p50),
                     span_text(requests.p99));
}

Series latency_series(const Result& result, std::size_t point, double RequestAnalysis::* latency) {
  Series series;
  for (const std::size_t index : load_curve(result, point)) {
    const Analysis& analysis = *result.points[index].analysis;
    series.samples.push_back(
        {{analysis.measured.items_per_second}, {(*analysis.requests).*latency * 1e3}});
  }
  return series;
}

Section server_answer(const Result& result, const Costs& costs) {
  Section section;
  for (const std::size_t knee : knees_of(result)) {
    section.add(knee_section(result, knee, costs));
  }
  return section;
}

}  // namespace funnel::reporting
