// Charges each sample to the innermost function of the user's own.
#include <algorithm>
#include <tuple>

#include "core/analysis/script.hpp"

namespace funnel {

namespace {

// A worker's function that costs the job less than this is not listed, however busy it is.
constexpr double kLeastCost = 0.01;
constexpr std::size_t kMostFunctions = 10;

struct FunctionSamples {
  double seconds = 0;
  double share = 0;
  double cost = 0;
  std::array<double, 3> stage_shares{};
  std::map<int, double> lines;
  std::map<std::string, double> callers;
  std::map<std::string, double> modules;
  std::map<char, double> states;
};
// By name, file, and whether it ran in a worker.
using FunctionTable = std::map<std::tuple<std::string, std::string, bool>, FunctionSamples>;

template <typename Key>
Key commonest(const std::map<Key, double>& seconds) {
  return std::ranges::max_element(seconds, {}, &std::pair<const Key, double>::second)->first;
}

FunctionSamples& charge(const SampledStack& stack, double seconds, double share, double cost,
                        FunctionTable& table) {
  const CodePlace& place = stack.frames.front();
  FunctionSamples& samples = table[{place.function, place.file, stack.phase == "fetch"}];
  samples.seconds += seconds;
  samples.share += share;
  samples.cost += cost;
  samples.lines[place.line] += seconds;
  samples.callers[stack.frames.size() > 1 ? stack.frames[1].function : ""] += seconds;
  samples.modules[stack.inside] += seconds;
  samples.states[stack.state] += seconds;
  return samples;
}

// Workers cost the job only as much as the loop waits for them.
double waited_for_workers(const LoaderProfile& loader) {
  return loader.total("wait") +
         std::min(loader.total("epoch_start"), loader.fetch_seconds() * loader.total("epochs"));
}

// While the loop waits for workers, their stacks tell why, and its own do not.
bool is_wanted(const std::string& phase, const LoaderProfile& loader,
               const std::set<std::string>& phases) {
  const bool in_loader = phase == "wait" || phase.starts_with("epoch_");
  return (phases.empty() || phases.contains(phase)) && (!in_loader || loader.workers == 0);
}

void charge_loop(const ScriptProfile& profile, const Loop& loop,
                 const std::set<std::string>& phases, FunctionTable& table) {
  std::vector<std::string> keys = loop.training;
  keys.insert(keys.end(), loop.others.begin(), loop.others.end());
  double working = 0;
  for (const std::string& key : keys) {
    working += profile.loaders.at(key).total("fetch");
  }
  for (const std::string& key : keys) {
    const LoaderProfile& loader = profile.loaders.at(key);
    // The loop's own share leaves out waits that a GPU covered.
    const double waited =
        std::min(waited_for_workers(loader) / loop.seconds, loop.data_wait + loop.between_epochs);
    Totals sampled;
    for (const auto& [stack, seconds] : loader.stacks) {
      sampled[stack.phase] += seconds;
    }
    for (const auto& [stack, seconds] : loader.stacks) {
      if (!is_wanted(stack.phase, loader, phases)) {
        continue;
      }
      const bool in_worker = stack.phase == "fetch";
      // A phase's time is exact, and its samples may add up to more.
      const double timed = loader.total(stack.phase);
      const double part = seconds / std::max(sampled[stack.phase], timed);
      const double cost = part * (in_worker ? waited : timed / loop.seconds);
      const double share =
          in_worker ? part * loader.total("fetch") / std::max(working, 1e-9) : cost;
      auto& [of_loader, of_step, of_pauses] =
          charge(stack, seconds, share, cost, table).stage_shares;
      if (key == loop.training.front() && (in_worker || stack.phase == "wait")) {
        of_loader += part;
      } else if (key == loop.training.front() && stack.phase == "step") {
        of_step += part;
      } else {
        of_pauses += cost / std::max(loop.stalls + loop.between_epochs, cost);
      }
    }
  }
}

void charge_without_loop(const StackSeconds& stacks, FunctionTable& table) {
  Totals phases;
  for (const auto& [stack, seconds] : stacks) {
    phases[stack.phase] += seconds;
  }
  const double in_main = phases[""] + phases["wait"];
  // py-spy's stacks show how long the job waits for its workers, and the probe's do not.
  const bool waits_are_known = !stacks.empty() && stacks.begin()->first.state == '?';
  const double total = in_main + (waits_are_known ? 0 : phases["fetch"]);
  const double for_workers = waits_are_known ? phases["wait"] : phases["fetch"];
  for (const auto& [stack, seconds] : stacks) {
    if (stack.phase == "fetch") {
      const double share = seconds / phases["fetch"];
      charge(stack, seconds, share, total > 0 ? share * for_workers / total : share, table);
    } else if (stack.phase.empty()) {
      charge(stack, seconds, seconds / in_main, seconds / total, table);
    }
  }
}

}  // namespace

std::vector<CostlyFunction> costly_functions(const ScriptProfile& profile, const Loop* loop,
                                             const std::set<std::string>& phases) {
  FunctionTable table;
  if (loop != nullptr) {
    charge_loop(profile, *loop, phases, table);
  } else {
    charge_without_loop(profile.outside_loops, table);
  }
  std::vector<CostlyFunction> functions;
  for (auto& [key, samples] : table) {
    const auto& [name, file, in_worker] = key;
    if (samples.cost >= kLeastCost) {
      // Rounding can overshoot a little.
      functions.push_back({.place = {name, file, commonest(samples.lines)},
                           .caller = commonest(samples.callers),
                           .in_worker = in_worker,
                           .share = std::min(samples.share, 1.0),
                           .cost = std::min(samples.cost, 1.0),
                           .inside = commonest(samples.modules),
                           .computing = samples.states.contains('?')
                                            ? std::nullopt
                                            : std::optional(samples.states['R'] / samples.seconds),
                           .in_io = samples.states['D'] / samples.seconds,
                           .stage_shares = samples.stage_shares});
    }
  }
  std::ranges::stable_sort(functions, std::greater{}, &CostlyFunction::cost);
  functions.resize(std::min(functions.size(), kMostFunctions));
  return functions;
}

}  // namespace funnel
