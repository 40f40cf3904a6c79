#include "views/terminal/ranks_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/terminal/verdict_view.hpp"

namespace funnel {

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

std::string ranks_view(const Analysis& analysis, const Result& result, const Style& style) {
  constexpr std::size_t kMostRanks = 8;
  constexpr std::size_t kWidestName = 18;
  if (!analysis.scaling) {
    return "";
  }
  std::vector<Cells> rows{{"rank", "host", "CPUs", analysis.unit(), "slowest", ""}};
  for (const std::size_t index : ranks_to_show(analysis, kMostRanks)) {
    const Analysis& own = analysis.ranks[index];
    const Rank& rank = result.ranks[index];
    rows.push_back({std::to_string(index), clipped(rank.machine.hostname, kWidestName),
                    clipped(rank.cpus, 10), rate_text(own.measured.items_per_second),
                    own.is_explained() ? fmt::format("{} ({})", clipped(own.bottleneck.stage, 14),
                                                     resource_label(own.limits.front()))
                                       : "",
                    std::ranges::count(analysis.scaling->stragglers, index) > 0 ? "◀" : ""});
  }
  std::string text;
  for (const std::string& line : table(rows, "rllrll")) {
    text += (text.empty() ? style.dim(line) : line) + '\n';
  }
  if (analysis.ranks.size() > kMostRanks) {
    text += wrapped(fmt::format("These are the {} slowest and the fastest; the result has all {}.",
                                kMostRanks - 1, analysis.ranks.size()),
                    2);
  }
  return text;
}

}  // namespace funnel
