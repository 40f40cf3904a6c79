#include "core/analysis/script_charges.hpp"

#include <algorithm>

namespace funnel {

namespace {

constexpr std::size_t kLoader = 0;
constexpr std::size_t kStep = 1;
constexpr std::size_t kPause = 2;

bool is_waiting_for_others(const SampledStack& stack) {
  return stack.activity == Activity::blocked || stack.activity == Activity::idle;
}

bool is_loaders(const SampledStack& stack) {
  return stack.phase == "wait" || stack.phase.starts_with("epoch_") || stack.has(kInLoader);
}

double seconds_of(const Charges& charges) {
  double seconds = 0;
  for (const Charge& charge : charges) {
    seconds += charge.time.seconds;
  }
  return seconds;
}

enum class Wait : std::uint8_t { none, for_loader, for_child, for_requests, for_anything };

Wait wait_of(const Charge& charge) {
  const SampledStack& stack = *charge.stack;
  if (!is_waiting_for_others(stack) || charge.is_waited_for || stack.has(kInCollective)) {
    return Wait::none;
  }
  if (is_loaders(stack) || stack.activity == Activity::idle) {
    return is_loaders(stack) ? Wait::for_loader : Wait::for_requests;
  }
  if (stack.has(kAwaitingChild)) {
    return Wait::for_child;
  }
  return stack.has(kInServer) ? Wait::for_requests : Wait::for_anything;
}

// The threads that the leading one may be waiting for, and what they were busy with.
class Helpers {
 public:
  void add(const SampledStack& stack, const SampledTime& time, bool in_child) {
    if (!is_waiting_for_others(stack)) {
      all_.push_back({.stack = &stack, .time = time, .is_waited_for = true, .in_child = in_child});
    }
  }

  // Passes on the leader's waits, as far as they were busy for that long.
  void take_over(Charges& leader, double seconds) {
    for (const Wait wait :
         {Wait::for_loader, Wait::for_child, Wait::for_anything, Wait::for_requests}) {
      // A thread that sleeps may only be keeping watch, so those at work come first.
      for (const bool at_work : {true, false}) {
        take_over(leader, seconds, wait, at_work);
      }
    }
    std::erase_if(leader,
                  [](const Charge& charge) { return charge.stack->activity == Activity::idle; });
    for (Charge& charge : all_) {
      charge.share = std::min(charge.time.seconds / seconds, 1.0);
    }
    std::ranges::copy_if(all_, std::back_inserter(leader),
                         [](const Charge& one) { return one.cost > 0; });
  }

 private:
  static double weight_of(const Charge& helper, Wait wait, bool at_work, int depth) {
    const SampledStack& stack = *helper.stack;
    const bool is_elsewhere = stack.depth != depth;
    const bool works = stack.activity == Activity::computing || stack.activity == Activity::in_io;
    // A loader's workers go on while the loop waits for something else, and no server waits for its
    // clients.
    if (works != at_work || (stack.has(kInWorker) && wait != Wait::for_loader) ||
        (wait == Wait::for_child && !is_elsewhere) ||
        (wait == Wait::for_requests && is_elsewhere && (!works || stack.has(kInHttpClient)))) {
      return 0;
    }
    const bool keeps_watch = stack.activity == Activity::dormant && !stack.thread.empty();
    return helper.time.seconds * (keeps_watch ? 0.02 : 1);
  }

  void take_over(Charges& leader, double seconds, Wait wait, bool at_work) {
    const auto is_such = [wait](const Charge& charge) { return wait_of(charge) == wait; };
    const auto first = std::ranges::find_if(leader, is_such);
    const double waited = cost_of(leader, is_such);
    if (waited <= 0) {
      return;
    }
    const int depth = first->stack->depth;
    double busy = 0;
    for (const Charge& helper : all_) {
      busy += weight_of(helper, wait, at_work, depth);
    }
    const double passed = std::min(waited, busy / seconds);
    for (Charge& helper : all_) {
      const double part = busy > 0 ? weight_of(helper, wait, at_work, depth) / busy : 0;
      helper.cost += passed * part;
      if (wait == Wait::for_loader && part > 0) {
        helper.stage = kLoader;
        helper.stage_share += part * passed / waited;
      }
    }
    for (Charge& charge : leader) {
      charge.cost *= is_such(charge) ? 1 - (passed / waited) : 1;
    }
  }

  Charges all_;
};

std::size_t stage_of(const SampledStack& stack, bool is_training) {
  if (is_training && (stack.phase == "wait" || stack.phase == "fetch")) {
    return kLoader;
  }
  return is_training && stack.phase == "step" ? kStep : kPause;
}

// The loop's own thread in one loader's phases, and that loader's workers.
void charge_loader(const std::string& key, const LoaderProfile& loader, const Loop& loop,
                   Charges& charges) {
  const bool is_training = std::ranges::count(loop.training, key) > 0;
  Totals sampled;
  for (const auto& [stack, time] : loader.stacks) {
    sampled[stack.phase] += time.seconds;
  }
  // The loop's own share leaves out waits that a GPU covered.
  const double covered =
      is_training ? std::max(loader.total("wait") - (loop.data_wait * loop.seconds), 0.0) : 0;
  Totals timed = loader.totals;
  timed["wait"] -= covered;
  timed["arrival"] *= key == loop.training.front() ? 0 : 1;
  // Starting and stopping workers is no function's doing.
  double for_workers =
      timed["wait"] + std::min(timed["epoch_start"], loader.fetch_seconds() * timed["epochs"]);
  Charges workers;
  for (const auto& [stack, time] : loader.stacks) {
    // A phase's time is exact, and its samples may add up to more.
    const double part = time.seconds / std::max(sampled[stack.phase], loader.total(stack.phase));
    const double cost = part * timed[stack.phase] / loop.seconds;
    const std::size_t stage = stage_of(stack, is_training);
    if (stack.phase == "fetch") {
      workers.push_back({.stack = &stack, .time = time, .stage = stage, .is_waited_for = true});
    } else if (sampled["fetch"] <= 0 || !is_loaders(stack) || !is_waiting_for_others(stack)) {
      const double of_pauses = cost / std::max({loop.stalls + loop.between_epochs, cost, 1e-9});
      charges.push_back({&stack, time, cost, cost, stage, stage == kPause ? of_pauses : part});
      for_workers -= stack.phase == "wait" ? cost * loop.seconds : 0;
    }
  }
  for (Charge& charge : workers) {
    charge.share = charge.time.seconds / sampled["fetch"];
    charge.cost = charge.share * std::max(for_workers, 0.0) / loop.seconds;
    charge.stage_share = is_training ? charge.share : 0;
    charges.push_back(charge);
  }
}

std::vector<std::string> keys_of(const Loop& loop) {
  std::vector<std::string> keys = loop.training;
  keys.insert(keys.end(), loop.others.begin(), loop.others.end());
  return keys;
}

// Those of a loader that another thread reads for the loop.
bool feeds(const LoaderProfile& loader, const LoaderProfile& main) {
  return loader.rank == main.rank && loader.runner != main.runner;
}

Charges charges_in_loop(const ScriptProfile& profile, const Loop& loop) {
  Charges charges;
  for (const std::string& key : keys_of(loop)) {
    charge_loader(key, profile.loaders.at(key), loop, charges);
  }
  const int depth = charges.empty() ? 0 : charges.front().stack->depth;
  Helpers helpers;
  const auto add_helpers = [&](const StackTimes& stacks) {
    for (const auto& [stack, time] : stacks) {
      if (stack.depth >= depth) {
        helpers.add(stack, time, stack.depth > depth);
      }
    }
  };
  add_helpers(profile.beside_loops);
  for (const auto& [key, loader] : profile.loaders) {
    if (feeds(loader, profile.loaders.at(loop.training.front()))) {
      add_helpers(loader.stacks);
    }
  }
  helpers.take_over(charges, loop.seconds);
  return charges;
}

// A launcher, or a server's client, uses less than the processes that are the job.
int busiest_depth(const std::vector<const StackTimes*>& tables) {
  std::map<int, double> cpu_by_depth{{0, 0}};
  for (const StackTimes* table : tables) {
    for (const auto& [stack, time] : *table) {
      if (!stack.has(kInWorker)) {
        cpu_by_depth[stack.depth] +=
            time.cpu + ((is_waiting_for_others(stack) ? 1e-6 : 1e-3) * time.seconds);
      }
    }
  }
  return std::ranges::max_element(cpu_by_depth, {}, &std::pair<const int, double>::second)->first;
}

Charges charges_without_loop(const ScriptProfile& profile) {
  std::vector<const StackTimes*> tables{&profile.outside_loops, &profile.beside_loops};
  for (const auto& [key, loader] : profile.loaders) {
    tables.push_back(&loader.stacks);
  }
  const int depth = busiest_depth(tables);
  Charges charges;
  Helpers helpers;
  for (const StackTimes* table : tables) {
    for (const auto& [stack, time] : *table) {
      if (stack.depth == depth && stack.thread.empty() && !stack.has(kInWorker)) {
        charges.push_back({.stack = &stack, .time = time});
      } else {
        helpers.add(stack, time, stack.depth > depth);
      }
    }
  }
  const double seconds = seconds_of(charges);
  if (seconds <= 0) {
    return {};
  }
  for (Charge& charge : charges) {
    charge.cost = charge.share = charge.time.seconds / seconds;
  }
  helpers.take_over(charges, seconds);
  double in_workers = 0;
  for (const Charge& charge : charges) {
    in_workers += charge.stack->phase == "fetch" ? charge.time.seconds : 0;
  }
  for (Charge& charge : charges) {
    charge.share = charge.stack->phase == "fetch" ? charge.time.seconds / in_workers : charge.share;
  }
  return charges;
}

void add_cpu(const LoaderProfile& loader, bool is_training, bool is_feeder, double seconds,
             Charges& charges) {
  Totals sampled;
  for (const auto& [stack, time] : loader.stacks) {
    sampled[stack.phase] += time.seconds;
  }
  for (const auto& [stack, time] : loader.stacks) {
    const bool in_worker = stack.phase == "fetch";
    if (stack.phase == "arrival" && is_training) {
      continue;
    }
    const double part = time.seconds / sampled[stack.phase];
    // A worker that lives briefly is found late.
    const double missed = in_worker ? std::max(loader.total("fetch") / sampled["fetch"], 1.0) : 1;
    const std::size_t stage = is_feeder ? kLoader : stage_of(stack, is_training);
    charges.push_back({&stack, time, time.cpu * missed, in_worker ? part : time.seconds / seconds,
                       stage, stage == kPause ? 0 : part});
  }
}

}  // namespace

Charges charges_by_time(const ScriptProfile& profile, const Loop* loop) {
  return loop != nullptr ? charges_in_loop(profile, *loop) : charges_without_loop(profile);
}

Charges charges_by_cpu(const ScriptProfile& profile, std::span<const Loop> loops, double cores) {
  Charges charges;
  for (const Loop& loop : loops) {
    const std::vector<std::string> keys = keys_of(loop);
    const std::size_t before = charges.size();
    for (const auto& [key, loader] : profile.loaders) {
      const bool is_feeder = feeds(loader, profile.loaders.at(keys.front()));
      if (is_feeder || std::ranges::count(keys, key) > 0) {
        add_cpu(loader, std::ranges::count(loop.training, key) > 0, is_feeder, loop.seconds,
                charges);
      }
    }
    // The ranks run the same functions.
    for (Charge& charge : std::span(charges).subspan(before)) {
      charge.share /= static_cast<double>(loops.size());
      charge.stage_share /= static_cast<double>(loops.size());
    }
  }
  const double seconds = loops.front().seconds;
  const int depth = charges.empty() ? 0 : std::ranges::min(charges, {}, [](const Charge& one) {
                                            return one.stack->depth;
                                          }).stack->depth;
  for (const auto& [stack, time] : profile.beside_loops) {
    const bool is_loading = stack.has(kInWorker) || stack.has(kInSerialGenerator);
    charges.push_back({.stack = &stack,
                       .time = time,
                       .cost = time.cpu,
                       .share = std::min(time.seconds / seconds, 1.0),
                       .stage = is_loading ? kLoader : kStep,
                       .in_child = stack.depth > depth});
  }
  const double cpu = cost_of(charges, {});
  if (cpu < cores * seconds / 2) {
    return {};
  }
  for (Charge& charge : charges) {
    charge.cost /= cpu;
  }
  return charges;
}

double cost_of(const Charges& charges, const ChargeFilter& is_wanted) {
  double cost = 0;
  for (const Charge& charge : charges) {
    cost += !is_wanted || is_wanted(charge) ? charge.cost : 0;
  }
  return cost;
}

}  // namespace funnel
