#include "views/terminal/machines_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"

namespace funnel {

namespace {

std::string running_cost_cell(const Running& running) {
  return (running.has_enough_memory ? "" : "!") + std::string(running.extrapolated ? "~" : "") +
         dollars_text(running.usd_per_million_items);
}

Cells machine_cells(const RankedMachine& machine) {
  const Offer& offer = machine.offer;
  const std::string& limit = machine.now.limit;
  return {fmt::format("{} ({:g} {})", offer.name, offer.gpus, offer.gpu),
          fmt::format("{:g}", offer.vcpus),
          dollars_text(offer.usd_per_hour),
          rate_text(machine.now.items_per_second),
          limit == "gpu" ? "GPU" : replaced(limit, "vcpus", "vCPUs"),
          running_cost_cell(machine.now),
          machine.after_fixes ? running_cost_cell(*machine.after_fixes) : ""};
}

std::string ranking_notes(const MachineRanking& ranking) {
  const auto any = [&ranking](const auto& holds) {
    return std::ranges::any_of(ranking.ranked, [&holds](const RankedMachine& one) {
      return holds(one.now) || holds(one.after_fixes.value_or(one.now));
    });
  };
  std::vector<std::string> notes{
      any([](const Running& one) { return one.extrapolated; })
          ? "~ is extrapolated beyond what ran here."
          : "",
      any([](const Running& one) { return !one.has_enough_memory; }) ? "! has too little memory."
                                                                     : "",
      ranking.ranked.front().offer.region.empty() ? ""
                                                  : "Each price is that of the cheapest region.",
      ranking.remark};
  std::erase(notes, "");
  return join(notes, " ");
}

}  // namespace

MachinesTable machines_table(const Result& result) {
  if (!result.advice || !result.advice->sizing.machines) {
    return {};
  }
  const Sizing& sizing = result.advice->sizing;
  const MachineRanking& ranking = *sizing.machines;
  if (ranking.ranked.empty()) {
    return {.heading = "No machine is ranked.", .notes = ranking.remark};
  }
  const std::string item = result.points[result.advice->point].analysis->item();
  const RankedMachine& first = ranking.ranked.front();
  MachinesTable table{
      .heading =
          fmt::format("Of {} with the {}{}, {}.", counted(ranking.offered, "machine"), ranking.gpu,
                      sizing.emulated ? " (emulated)" : "",
                      first.now.has_enough_memory
                          ? fmt::format("{} costs least: {} for a million {}s", first.offer.name,
                                        dollars_text(first.now.usd_per_million_items), item)
                          : "none has enough memory"),
      .rows = {{"machine", "vCPUs", "an hour", item + "s/s", "limit", "a million", "after fixes"}},
      .alignment = "lrrrlrr",
      .notes = ranking_notes(ranking)};
  std::ranges::transform(ranking.ranked, std::back_inserter(table.rows), machine_cells);
  if (!first.after_fixes) {
    std::ranges::for_each(table.rows, [](Cells& row) { row.pop_back(); });
    table.alignment.pop_back();
  }
  return table;
}

std::string machines_view(const Result& result, const Style& style) {
  const MachinesTable table = machines_table(result);
  return (table.heading.empty() ? "" : style.bold(wrapped(table.heading))) +
         (table.rows.empty() ? "" : labelled_table(table.rows, table.alignment, style)) +
         (table.notes.empty() ? "" : wrapped(table.notes, 2));
}

}  // namespace funnel
