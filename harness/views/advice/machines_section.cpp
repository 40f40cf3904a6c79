#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/advice/sections.hpp"

namespace funnel::reporting {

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

Section ranking_section(const Result& result) {
  const Sizing& sizing = result.advice->sizing;
  if (!sizing.machines) {
    return {};
  }
  const MachineRanking& ranking = *sizing.machines;
  if (ranking.ranked.empty()) {
    return group({Headline{"No machine is ranked."}, Paragraph{ranking.remark, 2}});
  }
  const std::string item = result.points[result.advice->point].analysis->item();
  const RankedMachine& first = ranking.ranked.front();
  const std::string heading =
      fmt::format("Of {} with the {}{}, {}.", counted(ranking.offered, "machine"), ranking.gpu,
                  sizing.emulated ? " (emulated)" : "",
                  first.now.has_enough_memory
                      ? fmt::format("{} costs least: {} for a million {}s", first.offer.name,
                                    dollars_text(first.now.usd_per_million_items), item)
                      : "none has enough memory");
  Table table{{"machine", "vCPUs", "an hour", item + "s/s", "limit", "a million", "after fixes"},
              "lrrrlrr"};
  std::ranges::transform(ranking.ranked, std::back_inserter(table.rows), machine_cells);
  table.drop_empty_columns();
  return group({Headline{heading}, table, Paragraph{ranking_notes(ranking), 2}});
}

}  // namespace funnel::reporting
