// Tells each rank's training loop from its other loops, and adds up its time.
#include <algorithm>
#include <tuple>

#include "core/analysis/script.hpp"

namespace funnel {

namespace {

// Fewer steps than this are a look at the data, and no loop.
constexpr double kLeastSteps = 3;

bool is_among(const std::string& key, const std::vector<std::string>& keys) {
  return std::ranges::count(keys, key) > 0;
}

double seconds_in(const Totals& totals) {
  double seconds = 0;
  for (const char* phase : kLoopPhases) {
    seconds += total_in(totals, phase);
  }
  return seconds;
}

// In seconds.
EpochGap gap_of(const std::map<std::string, Totals>& by_loader, const Loop& loop) {
  EpochGap gap;
  for (const auto& [key, totals] : by_loader) {
    if (is_among(key, loop.training)) {
      gap.first_batch += total_in(totals, "epoch_start");
      gap.closing_loader += total_in(totals, "epoch_end");
      gap.other_code += total_in(totals, "between");
      gap.first_batch += key == loop.training.front() ? 0 : total_in(totals, "arrival");
    } else if (is_among(key, loop.others)) {
      gap.validation += seconds_in(totals) - total_in(totals, "between");
      gap.other_code += total_in(totals, "between");
    }
  }
  return gap;
}

LoopTime time_of(const std::map<std::string, Totals>& by_loader, const Loop& loop) {
  const EpochGap gap = gap_of(by_loader, loop);
  LoopTime time{.between_epochs =
                    gap.first_batch + gap.closing_loader + gap.validation + gap.other_code};
  for (const auto& [key, totals] : by_loader) {
    if (is_among(key, loop.training)) {
      time.data_wait += total_in(totals, "wait");
      time.step += total_in(totals, "step");
      time.stalls += total_in(totals, "stall");
      time.timed_steps += key == loop.training.front() ? total_in(totals, "timed_steps") : 0;
    }
  }
  time.seconds = time.data_wait + time.step + time.stalls + time.between_epochs;
  for (const auto& [name, share] : kLoopShares) {
    time.*share = time.seconds > 0 ? time.*share / time.seconds : 0;
  }
  return time;
}

// While the GPU works through queued steps, the host loses nothing: not by waiting for the next
// batch, nor in the long step that reads a result and so lets the GPU catch up.
void discount_overlap(double gpu_busy_share, Loop& loop) {
  double idle = 1 - gpu_busy_share;
  for (double LoopTime::* share : {&LoopTime::data_wait, &LoopTime::stalls}) {
    const double lost = std::min(loop.*share, idle);
    const double kept = loop.*share > 0 ? lost / (loop.*share) : 1;
    const auto discount = [&](LoopTime& time) {
      time.step += time.*share * (1 - kept);
      time.*share *= kept;
    };
    discount(loop);
    std::ranges::for_each(loop.timeline, discount);
    idle -= lost;
  }
}

bool trains(const LoaderProfile& loader) { return loader.total("updates") >= 2; }

bool may_train(const LoaderProfile& loader) {
  return loader.gradients && loader.total("no_grad_steps") < loader.total("steps") / 2;
}

// They take turns, batch by batch, as zipped loaders do.
bool feeds_same_steps(const LoaderProfile& one, const LoaderProfile& main) {
  return one.total("turns") >= main.total("steps") / 2 && one.total("turns") >= kLeastSteps &&
         main.total("turns") >= main.total("steps") / 2 && one.gradients == main.gradients;
}

// A trainer may open its loader at one place for the first epoch, and at another later.
bool continues(const LoaderProfile& one, const LoaderProfile& main) {
  return trains(one) && one.line == main.line && one.dataset == main.dataset &&
         one.steps_from == main.steps_from;
}

std::optional<std::string> main_key(const ScriptProfile& profile, int rank,
                                    const ScriptContext& context) {
  std::vector<std::string> keys;
  double longest = 0;
  const auto own_seconds = [](const LoaderProfile& loader) {
    return loader.total("wait") + loader.total("step") + loader.total("stall");
  };
  for (const auto& [key, loader] : profile.loaders) {
    if (loader.rank == rank && loader.total("steps") >= kLeastSteps &&
        loader.total("timed_steps") > 0 &&
        (loader.steps_from != "model" || own_seconds(loader) >= context.least_loop_seconds)) {
      keys.push_back(key);
      longest = std::max(longest, own_seconds(loader));
    }
  }
  if (keys.empty()) {
    return std::nullopt;
  }
  return std::ranges::max(keys, {}, [&](const std::string& key) {
    const LoaderProfile& loader = profile.loaders.at(key);
    return std::tuple(context.training.contains(key), trains(loader),
                      own_seconds(loader) >= longest / 20, loader.runner == "main",
                      may_train(loader) && loader.steps_from != "model", own_seconds(loader));
  });
}

Loop loop_around(const std::string& key_of_main, const ScriptProfile& profile) {
  const LoaderProfile& main = profile.loaders.at(key_of_main);
  Loop loop;
  loop.rank = main.rank;
  loop.steps = main.total("steps");
  loop.framework = main.framework;
  loop.steps_from = main.steps_from;
  loop.workers =
      main.is_pytorch_loader || main.workers > 0 ? std::optional(main.workers) : std::nullopt;
  loop.training = {key_of_main};
  loop.start = main.first;
  loop.end = main.last;
  double items = main.total("items");
  std::vector<std::string> rest;
  std::map<std::string, Totals> totals;
  for (const auto& [key, loader] : profile.loaders) {
    totals[key] = loader.totals;
    if (key == key_of_main || loader.rank != main.rank || loader.runner != main.runner) {
      continue;
    }
    const bool is_zipped = feeds_same_steps(loader, main);
    (is_zipped || continues(loader, main) ? loop.training : rest).push_back(key);
    if (loop.training.back() == key) {
      items += loader.total("items");
      loop.steps = is_zipped ? std::max(loop.steps, loader.total("steps"))
                             : loop.steps + loader.total("steps");
      loop.start = std::min(loop.start, loader.first > 0 ? loader.first : loop.start);
      loop.end = std::max(loop.end, loader.last);
    }
  }
  // A loop that ended before this one began, or began after its end, is another part of the job.
  std::ranges::copy_if(rest, std::back_inserter(loop.others), [&](const std::string& key) {
    return profile.loaders.at(key).last > loop.start && profile.loaders.at(key).arrived < loop.end;
  });
  static_cast<LoopTime&>(loop) = time_of(totals, loop);
  for (const auto& period : profile.periods) {
    if (const LoopTime time = time_of(period, loop); time.seconds > 0) {
      loop.timeline.push_back(time);
    }
  }
  if (loop.seconds > 0) {
    const auto [first, closing, validation, other] = gap_of(totals, loop);
    loop.gap = {first / loop.seconds, closing / loop.seconds, validation / loop.seconds,
                other / loop.seconds};
    loop.items_per_second = items > 0 ? std::optional(items / loop.seconds) : std::nullopt;
  }
  return loop;
}

}  // namespace

std::vector<Loop> loops_of(const ScriptProfile& profile, const ScriptContext& context) {
  std::set<int> ranks;
  for (const auto& [key, loader] : profile.loaders) {
    ranks.insert(loader.rank);
  }
  std::vector<Loop> loops;
  for (const int rank : ranks) {
    const std::optional<std::string> key = main_key(profile, rank, context);
    if (Loop loop = key ? loop_around(*key, profile) : Loop{}; loop.seconds > 0) {
      discount_overlap(context.gpu_busy_share.value_or(0), loop);
      loops.push_back(std::move(loop));
    }
  }
  return loops;
}

std::string cause_of(const Loop& loop) {
  const double pause = std::max(loop.stalls, loop.between_epochs);
  // Workers run beside the step, so any real wait for them shows that they are the slower.
  if (loop.data_wait >= std::max(pause, loop.workers > 0 ? kStarvedShare : loop.step)) {
    return "loader";
  }
  if (pause >= 2 * kStarvedShare) {
    return pause == loop.stalls ? "stalls" : "between_epochs";
  }
  return loop.loader_fills_cores() ? "loader" : "step";
}

}  // namespace funnel
