#include "views/sweep/ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/document/bar_chart.hpp"
#include "views/sweep/phrases.hpp"

namespace funnel::reporting {

namespace {

// "1 CPU", "2 to 4 CPUs".
template <typename Amount>
std::string spread_text(const std::vector<Rank>& ranks, const Amount& amount, const char* noun) {
  const auto [least, most] = std::ranges::minmax_element(ranks, {}, amount);
  const auto shown = [&amount](const Rank& rank) { return std::round(amount(rank) * 100) / 100; };
  return (shown(*least) == shown(*most) ? "" : fmt::format("{:g} to ", shown(*least))) +
         counted(shown(*most), noun);
}

std::string emulation_mark(const Analysis& analysis) {
  return analysis.rate_is_emulated() ? " (GPUs emulated)" : "";
}

// A rank's rate as a share of the fastest's.
std::string gap_text(std::size_t rank, const Analysis& analysis) {
  const auto rate = [](const Analysis& one) { return one.measured.items_per_second; };
  return percent_text(rate(analysis.ranks[rank]) /
                      rate(*std::ranges::max_element(analysis.ranks, {}, rate))) +
         " of the fastest's rate";
}

// That all the stragglers, and nobody else, are on one host.
std::string slow_host_text(const std::vector<std::size_t>& stragglers, const Result& result) {
  if (std::ranges::max(stragglers) >= result.ranks.size()) {
    return "";
  }
  const Machine& host = result.ranks[stragglers.front()].machine;
  for (std::size_t rank = 0; rank < result.ranks.size(); ++rank) {
    if (is_same_host(result.ranks[rank].machine, host) !=
        (std::ranges::count(stragglers, rank) > 0)) {
      return "";
    }
  }
  return fmt::format(" Only {} is slow, so look at that host first.", host.hostname);
}

// In order. Of very many, the slowest and the fastest.
std::vector<std::size_t> ranks_to_show(const Analysis& analysis, std::size_t most) {
  std::vector<std::size_t> ranks(analysis.ranks.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  if (ranks.size() > most) {
    std::ranges::stable_sort(ranks, {}, [&](std::size_t rank) {
      return analysis.ranks[rank].measured.items_per_second;
    });
    ranks[most - 1] = ranks.back();
    ranks.resize(most);
    std::ranges::sort(ranks);
  }
  return ranks;
}

Table ranks_table(const Analysis& analysis, const Result& result, std::size_t most) {
  Table table{
      {"rank", "host", "CPUs", analysis.unit(), "slowest", "", "95% interval", "cores", "GPU"},
      "rllrllrrl"};
  for (const std::size_t index : ranks_to_show(analysis, most)) {
    const Analysis& own = analysis.ranks[index];
    // Pooled files may have had other ranks than the first.
    const Rank rank = index < result.ranks.size() ? result.ranks[index] : Rank{};
    table.rows.push_back(
        {std::to_string(index), rank.machine.hostname, rank.cpus,
         rate_text(own.measured.items_per_second), slowest_if_known(own),
         std::ranges::count(analysis.scaling->stragglers, index) > 0 ? kRowMark : "",
         interval_text(own.measured), fmt::format("{:.3g}", rank.cores), rank.gpu});
  }
  return table;
}

Blocks brief_ranks(const Analysis& analysis, const Result& result) {
  constexpr std::size_t kMostRanks = 8;
  Table table = ranks_table(analysis, result, kMostRanks);
  table.terminal_columns = 6;
  for (Cells& row : table.rows) {
    row[1] = clipped(row[1], 18);
    row[2] = clipped(row[2], 10);
    row[4] = clipped(row[4], 26);
  }
  return {table,
          Paragraph{
              analysis.ranks.size() > kMostRanks
                  ? fmt::format("These are the {} slowest and the fastest; the result has all {}.",
                                kMostRanks - 1, analysis.ranks.size())
                  : "",
              2}};
}

}  // namespace

std::string launch_text(const Result& result) {
  if (result.ranks.empty()) {
    return "";
  }
  const bool unbound = std::ranges::all_of(result.ranks, [](const Rank& rank) {
    return rank.machine.affinity_cpus >= rank.machine.host_cpus;
  });
  const auto cpus = [](const Rank& rank) {
    return static_cast<double>(rank.machine.affinity_cpus);
  };
  const auto cores = [](const Rank& rank) { return rank.cores; };
  return fmt::format(
      "{} started {}, {}, with a share of {} each. Rates are totals; batches and threads are for "
      "each rank.",
      result.launcher, ranks_text(result),
      unbound ? "unbound" : "bound to " + spread_text(result.ranks, cpus, "CPU"),
      spread_text(result.ranks, cores, "core"));
}

std::string pace_text(const Analysis& analysis, const Result& result) {
  if (!analysis.scaling || analysis.ranks.size() < 2) {
    return "";
  }
  const Scaling& scaling = *analysis.scaling;
  const std::string pace = fmt::format(
      "At the slowest rank's pace, which synchronous training keeps: {} {}{}.",
      rate_text(scaling.paced.items_per_second), analysis.unit(), emulation_mark(analysis));
  if (!scaling.stragglers.empty()) {
    const std::size_t more = scaling.stragglers.size() - 1;
    return fmt::format(
        "{} The straggler is {}, at {}{}.{}", pace, rank_name(scaling.stragglers.front(), result),
        gap_text(scaling.stragglers.front(), analysis),
        more == 0 ? "" : fmt::format(", and {} more {} slow too", more, more == 1 ? "is" : "are"),
        slow_host_text(scaling.stragglers, result));
  }
  if (scaling.paced.items_per_second > 0.95 * analysis.measured.items_per_second) {
    return pace + " No rank is clearly slower than the others.";
  }
  const std::size_t slowest =
      std::ranges::min_element(
          analysis.ranks, {}, [](const Analysis& rank) { return rank.measured.items_per_second; }) -
      analysis.ranks.begin();
  return fmt::format("{} The slowest was {}, at {}, but this run cannot tell that from chance.",
                     pace, rank_name(slowest, result), gap_text(slowest, analysis));
}

std::string efficiency_text(const Analysis& analysis) {
  if (!analysis.scaling || !analysis.scaling->efficiency) {
    return "";
  }
  static const std::map<std::string, std::string> causes{
      {"cores", " The loss is to shared cores."},
      {"storage", " The loss is to shared storage, or whatever else the source waits for."},
      {"gpu", " The loss is to a shared GPU."},
      {"pcie", " The loss is to shared PCIe links."},
      {"unclear", " Neither the cores nor the storage explain the loss."}};
  const Efficiency& efficiency = *analysis.scaling->efficiency;
  const auto cause = causes.find(efficiency.cause);
  return fmt::format(
      "Scaling efficiency: {} ({}), against {} {} for one rank alone{}.{}",
      percent_text(efficiency.ratio),
      efficiency.low && efficiency.high
          ? fmt::format("{:.0f} to {:.0f}", *efficiency.low * 100, *efficiency.high * 100)
          : "no interval",
      rate_text(efficiency.one_rank_items_per_second), analysis.unit(), emulation_mark(analysis),
      cause == causes.end() ? "" : cause->second);
}

std::string explained_rank_text(const Analysis& analysis, const Result& result) {
  if (!analysis.scaling || analysis.ranks.size() < 2) {
    return "";
  }
  return fmt::format("The stages are those of {}, {}; the limits are its own, times {}.",
                     rank_name(analysis.scaling->explained_rank, result),
                     analysis.scaling->stragglers.empty() ? "a typical one" : "the straggler",
                     analysis.ranks.size());
}

Figure ranks_figure(const Analysis& analysis, const Result& result) {
  constexpr std::size_t kMostDrawn = 32;
  if (!analysis.scaling) {
    return {};
  }
  const Scaling& scaling = *analysis.scaling;
  BarChart chart;
  for (const std::size_t rank : ranks_to_show(analysis, kMostDrawn)) {
    const Analysis& own = analysis.ranks[rank];
    const bool straggles = std::ranges::count(scaling.stragglers, rank) > 0;
    chart.bars.push_back({.name = (straggles ? "▶ " : "") + rank_name(rank, result),
                          .value = measured_text(own),
                          .marked = straggles,
                          .pieces = {{Fill::solid, own.measured.items_per_second}},
                          .low = own.measured.low,
                          .high = own.measured.high});
  }
  if (scaling.efficiency) {
    const double alone = scaling.efficiency->one_rank_items_per_second;
    chart.bars.push_back(
        {.name = "one rank alone", .value = rate_text(alone), .pieces = {{Fill::hollow, alone}}});
  }
  return {.title = fmt::format("Each rank's rate, in {}", analysis.unit()),
          .caption = "All ranks ran at the same time, each on its own share of the dataset.",
          .key = fmt::format("{}Lines are 95% intervals.{}",
                             scaling.stragglers.empty() ? "" : "▶ marks a straggler. ",
                             analysis.ranks.size() > kMostDrawn
                                 ? " Only the slowest ranks and the fastest are drawn."
                                 : ""),
          .draw = chart,
          .numbers = ranks_table(analysis, result, analysis.ranks.size()),
          .brief = brief_ranks(analysis, result)};
}

}  // namespace funnel::reporting
