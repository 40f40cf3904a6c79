#include "render/ranks_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "render/verdict_view.hpp"
#include "util/text.hpp"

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
  const bool sets_a_rate = std::ranges::any_of(analysis.ranks, [](const Analysis& rank) {
    return !rank.limits.empty() && rank.limits.front().emulated;
  });
  return sets_a_rate ? " (GPUs emulated)" : "";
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
  if (!scaling.straggler) {
    return pace + " No rank is clearly slower than the others.";
  }
  double others = 0;
  for (const Analysis& rank : analysis.ranks) {
    others += &rank == &analysis.ranks[*scaling.straggler] ? 0 : rank.measured.items_per_second;
  }
  return fmt::format("{} The straggler is {}, at {} of the others' rate.", pace,
                     rank_name(*scaling.straggler, result),
                     percent_text(analysis.ranks[*scaling.straggler].measured.items_per_second *
                                  (analysis.rank_count() - 1) / others));
}

std::string efficiency_text(const Analysis& analysis) {
  if (!analysis.scaling || !analysis.scaling->efficiency) {
    return "";
  }
  static const std::map<std::string, std::string> causes{
      {"cores", " The loss is to shared cores: give each rank more, or make the work cheaper."},
      {"storage", " The loss is to shared storage: read from local disks, or read fewer bytes."},
      {"gpu", " The loss is to a shared GPU."},
      {"pcie", " The loss is to shared PCIe links."},
      {"unclear", " Neither the cores nor the storage explain the loss."}};
  const Efficiency& efficiency = *analysis.scaling->efficiency;
  const auto cause = causes.find(efficiency.cause);
  return fmt::format(
      "Scaling efficiency: {} ({}), against {} {} for one rank alone{}.{}",
      percent_text(efficiency.share),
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
                     analysis.scaling->straggler ? "the straggler" : "a typical one",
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
  constexpr std::size_t kMostRows = 8;
  constexpr std::size_t kWidestName = 18;
  if (!analysis.scaling) {
    return "";
  }
  std::vector<Cells> rows{{"rank", "host", "CPUs", analysis.unit(), "slowest", ""}};
  for (const std::size_t index : ranks_to_show(analysis, kMostRows)) {
    const Analysis& own = analysis.ranks[index];
    const Rank& rank = result.ranks[index];
    rows.push_back({std::to_string(index), clipped(rank.machine.hostname, kWidestName),
                    clipped(rank.cpus, 10), rate_text(own.measured.items_per_second),
                    own.is_explained() ? fmt::format("{} ({})", clipped(own.bottleneck.stage, 14),
                                                     resource_label(own.limits.front()))
                                       : "",
                    analysis.scaling->straggler == index ? "◀" : ""});
  }
  std::string text;
  for (const std::string& line : table(rows, "rllrll")) {
    text += (text.empty() ? style.dim(line) : line) + '\n';
  }
  if (analysis.ranks.size() > kMostRows) {
    text += wrapped(fmt::format("These are the {} slowest and the fastest; the result has all {}.",
                                kMostRows - 1, analysis.ranks.size()),
                    2);
  }
  return text;
}

}  // namespace funnel
