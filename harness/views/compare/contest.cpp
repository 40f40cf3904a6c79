#include "views/compare/contest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "experiment/compare/standings.hpp"
#include "views/document/bar_chart.hpp"
#include "views/sweep/figures.hpp"
#include "views/sweep/phrases.hpp"
#include "views/sweep/ranks.hpp"
#include "views/sweep/server.hpp"

namespace funnel::reporting {

namespace {

// A side at its best point of one workload.
struct Entrant {
  Standing standing;
  const Subject* subject = nullptr;
  const PointResult* point = nullptr;
  // The same in every picture.
  std::size_t look = 0;

  [[nodiscard]] const Analysis& analysis() const { return *point->analysis; }
};

std::vector<Entrant> entrants_of(const Standings& standings, std::span<const Subject> subjects) {
  std::vector<Entrant> entrants;
  for (const Standing& standing : standings.entries) {
    const auto subject = std::ranges::find(subjects, standing.side, &Subject::side);
    entrants.push_back({standing, &*subject, &subject->point(*standing.best),
                        static_cast<std::size_t>(subject - subjects.begin())});
  }
  return entrants;
}

// What the sides count, if they agree.
std::string common_item(std::span<const Entrant> entrants) {
  const std::string item = entrants.front().analysis().item();
  const auto agrees = [&item](const Entrant& one) { return one.analysis().item() == item; };
  return std::ranges::all_of(entrants, agrees) ? item : "item";
}

std::string common_unit(std::span<const Entrant> entrants) {
  return common_item(entrants) == "item" ? "items/s" : entrants.front().analysis().unit();
}

std::string best_line(const Standing& entry) {
  const Throughput& rate = entry.best->pooled;
  const Analysis& analysis = entry.best->typical();
  const std::size_t runs = entry.best->runs.size();
  Params settings = entry.best->params;
  std::erase_if(settings,
                [&](const auto& param) { return entry.best->workload.contains(param.first); });
  return fmt::format(
             "{}: {} {}{}{} at {}{}.{}", entry.side->label, rate_text(rate.items_per_second),
             analysis.unit(), rate.margin ? " ±" + percent_text(std::max(*rate.margin, 0.001)) : "",
             analysis.emulation_mark(), params_text(settings, threads_in(entry.side->first())),
             runs > 1 ? fmt::format(", over {} runs", runs) : "",
             analysis.is_explained() ? " Slowest stage: " + slowest_text(analysis) + "." : "") +
         (analysis.requests ? " Latency: " + latency_text(*analysis.requests) + "." : "");
}

Figure best_rates_figure(std::span<const Entrant> entrants) {
  BarChart chart;
  Table numbers{{"", common_unit(entrants), "95% interval", "at", "slowest"}, "lrrll"};
  for (const Entrant& entrant : entrants) {
    const Analysis& analysis = entrant.analysis();
    const Throughput& measured = analysis.measured;
    const std::string slowest = slowest_if_known(analysis);
    chart.bars.push_back({.name = entrant.standing.side->label,
                          .value = rate_text(measured.items_per_second) + " " + analysis.unit() +
                                   analysis.emulation_mark(),
                          .remark = slowest.empty() ? "" : "slowest: " + slowest,
                          .pieces = {{Fill::pale, measured.items_per_second}},
                          .low = measured.low,
                          .high = measured.high});
    numbers.rows.push_back({entrant.standing.side->label, measured_text(analysis),
                            interval_text(measured),
                            settings_text(*entrant.point, entrant.subject->result), slowest});
  }
  numbers.drop_empty_columns();
  return {.title = "Each at its best",
          .caption =
              "An interval covers only the runs that were made; a ratio's also allows for "
              "drift between runs.",
          .key = "Whiskers are 95% intervals.",
          .draw = chart,
          .numbers = numbers};
}

Table costs_table(std::span<const Entrant> entrants) {
  const auto cell = [](const std::optional<double>& dollars) {
    return dollars ? dollars_text(*dollars) : "-";
  };
  const std::optional<DatasetInfo>& dataset = entrants.front().subject->result.dataset.info;
  Table table{
      {"cost", "per hour", "per million " + common_item(entrants) + "s",
       dataset ? "per epoch of " + with_commas(static_cast<double>(dataset->items)) : "per epoch"},
      "lrrr"};
  const bool has_epochs =
      std::ranges::any_of(entrants, &Standing::has_notable_epoch, &Entrant::standing);
  bool priced = false;
  for (const Entrant& entrant : entrants) {
    const Standing& entry = entrant.standing;
    priced = priced || entry.side->price;
    table.rows.push_back({entry.side->label + entrant.analysis().emulation_mark(),
                          cell(entry.side->price), cell(entry.cost_per_million),
                          has_epochs ? cell(entry.cost_per_epoch) : ""});
  }
  table.drop_empty_columns();
  return priced ? table : Table{};
}

void add_costs(std::span<const Entrant> entrants, Section& section) {
  LineChart chart{.x_title = common_unit(entrants),
                  .y_title = "US dollars per million " + common_item(entrants) + "s",
                  .names_in_plot = true};
  for (const Entrant& entrant : entrants) {
    const Standing& standing = entrant.standing;
    if (!standing.cost_per_million) {
      continue;
    }
    const Reading speed = reading_of(entrant.analysis().measured);
    Reading cost{*standing.cost_per_million};
    if (speed.low && speed.high) {
      cost.low = cost.value * speed.value / *speed.high;
      cost.high = cost.value * speed.value / *speed.low;
    }
    chart.series.push_back(
        {.name = entrant.standing.side->label, .look = entrant.look, .samples = {{speed, cost}}});
  }
  if (chart.series.size() > 1) {
    section.add(Figure{.title = "Cost against speed",
                       .key = "Lower is cheaper, and further right is faster. "
                              "Whiskers are 95% intervals.",
                       .draw = chart});
  }
}

// Its numbers are in each side's own section.
void add_scaling(std::span<const Entrant> entrants, Section& section) {
  const std::string threads = threads_title(threads_in(entrants.front().subject->result));
  LineChart chart{.x_title = threads, .y_title = common_unit(entrants), .ticks_at_samples = true};
  for (const Entrant& entrant : entrants) {
    Series series = threads_series(*entrant.point, entrant.subject->result);
    series.name = entrant.standing.side->label;
    series.look = entrant.look;
    if (!series.samples.empty()) {
      chart.series.push_back(std::move(series));
    }
  }
  if (std::ranges::any_of(chart.series, [](const Series& one) { return one.samples.size() > 1; })) {
    section.add(
        Figure{.title = "Throughput against " + threads,
               .key = "Each at its best point's other settings. Whiskers are 95% intervals.",
               .draw = chart});
  }
}

Figure latencies_figure(std::span<const Entrant> entrants) {
  LineChart chart{.x_title = common_unit(entrants), .y_title = "99th percentile in ms"};
  for (const Entrant& entrant : entrants) {
    const Result& result = entrant.subject->result;
    Series& series = chart.series.emplace_back(
        latency_series(result, entrant.point - result.points.data(), &RequestAnalysis::p99));
    series.name = entrant.standing.side->label;
    series.look = entrant.look;
  }
  return {.title = "Latency against throughput",
          .key = "Each mark is one load, at the best point's other settings.",
          .draw = chart};
}

Gallery funnels_of(std::span<const Entrant> entrants) {
  std::vector<Entrant> explained;
  std::ranges::copy_if(entrants, std::back_inserter(explained),
                       [](const Entrant& one) { return one.analysis().is_explained(); });
  FunnelScale scale;
  for (const Entrant& entrant : explained) {
    scale.include(entrant.analysis());
  }
  Gallery gallery{.title = "The funnels, on one scale"};
  for (const Entrant& entrant : explained) {
    Figure& figure =
        gallery.figures.emplace_back(funnel_figure(*entrant.point, entrant.subject->result, scale));
    figure.title = entrant.standing.side->label;
    figure.caption = trim(explained_rank_text(entrant.analysis(), entrant.subject->result) + " " +
                          funnel_mismatch_text(entrant.analysis()));
    gallery.key = std::exchange(figure.key, "") + " " + funnel_times_text(entrant.analysis());
  }
  return gallery;
}

// A bar for each side, stage by stage.
void add_stage_times(std::span<const Entrant> entrants, Section& section) {
  double longest = 0;
  std::vector<std::string> names;
  Table numbers{{"stage"}, "l" + std::string(entrants.size(), 'r')};
  for (const Entrant& entrant : entrants) {
    numbers.head.push_back(entrant.standing.side->label);
    longest = std::max(longest, longest_stage(entrant.analysis()));
    for (const StageCost& stage : entrant.analysis().stages) {
      if (std::ranges::count(names, stage.record.name) == 0) {
        names.push_back(stage.record.name);
      }
    }
  }
  BarChart chart;
  for (const std::string& name : names) {
    Cells& row = numbers.rows.emplace_back(1, name);
    for (const Entrant& entrant : entrants) {
      const std::vector<StageCost>& stages = entrant.analysis().stages;
      const auto stage =
          std::ranges::find(stages, name, [](const StageCost& one) { return one.record.name; });
      if (stage == stages.end()) {
        row.emplace_back();
        continue;
      }
      const bool slowest = name == entrant.analysis().bottleneck.stage;
      row.push_back((slowest ? "▶ " : "") + span_beside(longest, stage->wall) +
                    (stage->record.emulated ? " (emulated)" : ""));
      chart.bars.push_back({.name = name + " on " + entrant.standing.side->label,
                            .value = row.back(),
                            .marked = slowest,
                            .pieces = {{Fill::solid, stage->wall}},
                            .look = entrant.look});
    }
  }
  if (!names.empty()) {
    section.add(Figure{.title = "Each stage's time per " + common_item(entrants),
                       .caption = "Alone, on one worker. ▶ marks the slowest stage.",
                       .draw = chart,
                       .numbers = numbers});
  }
}

}  // namespace

Section contest_section(const Standings& standings, std::span<const Subject> subjects) {
  const std::vector<Entrant> entrants = entrants_of(standings, subjects);
  const std::string workload =
      params_text(without_unused_size(standings.workload, entrants.front().analysis()));
  const std::string winners = winners_text(standings);
  std::vector<std::string> absent;
  for (const Subject& subject : subjects) {
    if (std::ranges::count(entrants, &subject, &Entrant::subject) == 0) {
      absent.push_back(subject.side->label);
    }
  }
  List rates;
  std::ranges::transform(standings.entries, std::back_inserter(rates.items), best_line);
  return group({Headline{(workload.empty() ? "Best points." : "At " + workload + ".") +
                         (winners.empty() ? "" : " " + winners)},
                rates,
                page_only("", {Paragraph{absent.empty() ? ""
                                                        : "This workload has no measurement from " +
                                                              listed(absent, "or") + "."}}),
                group({costs_table(entrants)})});
}

Blocks contest_pictures(const Standings& standings, std::span<const Subject> subjects) {
  const std::vector<Entrant> entrants = entrants_of(standings, subjects);
  // A server's stages are only its client's.
  if (std::ranges::all_of(entrants,
                          [](auto& one) { return one.analysis().requests.has_value(); })) {
    Section section = group({best_rates_figure(entrants), latencies_figure(entrants)});
    add_costs(entrants, section);
    return section.blocks;
  }
  Section section = group({best_rates_figure(entrants), funnels_of(entrants)});
  add_costs(entrants, section);
  add_scaling(entrants, section);
  add_stage_times(entrants, section);
  return section.blocks;
}

}  // namespace funnel::reporting
