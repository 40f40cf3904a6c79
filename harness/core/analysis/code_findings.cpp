// Losses in the job's own code, its threads and its libraries' settings.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "core/analysis/script_findings.hpp"

namespace funnel {

namespace {

ChargeFilter tagged(StackTag tag) {
  return [tag](const Charge& charge) { return charge.stack->has(tag); };
}

// From 0 for the loop's start to 1 for its end.
double mean_time_of(const Charges& charges, const Loop& loop, const ChargeFilter& is_wanted) {
  SampledTime sum;
  for (const Charge& charge : charges) {
    sum += is_wanted(charge) ? charge.time : SampledTime{};
  }
  return sum.seconds > 0 ? ((sum.moment / sum.seconds) - loop.start) / (loop.end - loop.start) : 0;
}

std::string mostly_in(const Charges& charges, const ChargeFilter& is_wanted) {
  const std::vector<CostlyFunction> functions = functions_of(charges, is_wanted);
  return !functions.empty() && functions[0].cost > cost_of(charges, is_wanted) / 2
             ? ", mostly in " + place_text(functions[0].place)
             : "";
}

std::optional<Warning> debug_mode(const ScriptProfile& profile) {
  const std::set<std::string>& settings = profile.debug_settings;
  if (settings.empty()) {
    return std::nullopt;
  }
  return Warning{"debug_mode",
                 fmt::format("The job runs with {}, which is for debugging and slows every step. "
                             "Turn it off.",
                             listed({settings.begin(), settings.end()}))};
}

std::optional<Warning> garbage_collection(const Charges& charges) {
  const double cost = cost_of(charges, tagged(kCollectingGarbage));
  if (cost < 1.5 * kNotableLoss) {
    return std::nullopt;
  }
  return Warning{
      "garbage_collection",
      fmt::format("Python's garbage collector takes {} of the time{}. If the job calls "
                  "gc.collect(), do that rarely or never. Otherwise call gc.freeze() once the data "
                  "is loaded, or raise gc.set_threshold().",
                  percent_text(cost), mostly_in(charges, tagged(kCollectingGarbage)))};
}

std::optional<Warning> recompiling(const Charges& charges, const Loop& loop,
                                   const LoaderProfile& loader) {
  const double cost = cost_of(charges, tagged(kCompiling));
  // Compiling a second function once is a stall or two, or a part of validation's warm-up.
  const double in_steps = cost_of(charges, [](const Charge& charge) {
    return charge.stack->has(kCompiling) && charge.stack->phase == "step";
  });
  const bool goes_on = in_steps >= kNotableLoss || loader.total("stalled_steps") >= 5;
  if (cost < 2 * kNotableLoss || loop.timed_steps < 4 || !goes_on ||
      mean_time_of(charges, loop, tagged(kCompiling)) < 0.3) {
    return std::nullopt;
  }
  return Warning{
      "recompiling",
      fmt::format("After the first steps, compiling still takes {} of the time{}. Each new shape "
                  "or static value compiles again: pad the batches to a few fixed shapes, and make "
                  "the compiled function only once.",
                  percent_text(cost), mostly_in(charges, tagged(kCompiling)))};
}

bool is_in_forward_pass(const Charge& charge) {
  const SampledStack& stack = *charge.stack;
  return !stack.has(kInWorker) && stack.phase == "step" &&
         (std::ranges::count(stack.frames, "forward", &CodePlace::function) > 0 ||
          stack.inside.starts_with("torch.nn."));
}

// What takes the same time in each step is spread like the steps, which thin out as they slow.
// What grows with them is spread evenly, or later still.
bool forward_pass_grows(const Charges& charges, const Loop& loop) {
  double passed = 0;
  double moment = 0;
  for (const LoopTime& period : loop.timeline) {
    moment += period.timed_steps * (passed + (period.seconds / 2));
    passed += period.seconds;
  }
  const double of_steps = moment / loop.timed_steps / passed;
  return cost_of(charges, is_in_forward_pass) >= kNotableLoss / 2 &&
         mean_time_of(charges, loop, is_in_forward_pass) > (of_steps + 0.5) / 2;
}

// As with progressive resizing, a length curriculum or a growing model. On a busy GPU the host only
// waits, wherever it next needs a result, so there the samples cannot show what grows.
bool may_rightly_slow(const ScriptProfile& profile, const Charges& charges, const Loop& loop,
                      const ScriptContext& context) {
  return profile.work_grows || context.gpu_busy_share.value_or(0) > kBusyGpu ||
         forward_pass_grows(charges, loop);
}

std::optional<Warning> slowing_down(const Charges& charges, const Loop& loop) {
  constexpr std::size_t kParts = 4;
  std::array<double, kParts> seconds{};
  std::array<double, kParts> steps{};
  double passed = 0;
  for (const LoopTime& period : loop.timeline) {
    const auto part =
        std::min(static_cast<std::size_t>(kParts * passed / loop.seconds), kParts - 1);
    seconds.at(part) += period.seconds * (1 - period.between_epochs);
    steps.at(part) += period.timed_steps;
    passed += period.seconds;
  }
  // Other work on the machine comes and goes, and seldom grows in every quarter.
  const auto pace = [&](std::size_t part) { return seconds.at(part) / steps.at(part); };
  if (loop.timeline.size() < 2 * kParts || std::ranges::min(steps) < 8 ||
      pace(1) < 1.05 * pace(0) || pace(2) < 1.2 * pace(0) || pace(3) < 1.15 * pace(1) ||
      pace(3) < 1.5 * pace(0)) {
    return std::nullopt;
  }
  // The function that grows takes more of the time as it goes on, and all others less.
  std::string growing;
  for (const CostlyFunction& function : functions_of(charges)) {
    const auto is_in_it = [&function](const Charge& charge) {
      return charge.stack->frames[0].function == function.place.function;
    };
    if (growing.empty() && function.cost >= kNotableLoss &&
        mean_time_of(charges, loop, is_in_it) > 0.53) {
      growing = fmt::format(", and {} takes more and more of it", place_text(function.place));
    }
  }
  // If all of them slowed alike, the machine did.
  const std::vector<CostlyFunction> functions = functions_of(charges);
  if (growing.empty() && !functions.empty() && functions[0].cost < 0.8) {
    return std::nullopt;
  }
  return Warning{
      "slowing_down",
      fmt::format("The loop slows as it goes: a step took {} at first and {} at the end{}. Look "
                  "for something that grows with every step, such as a tensor that is joined to or "
                  "a graph that is kept. Keep a running total, or join the parts only once.",
                  span_text(pace(0)), span_text(pace(3)), growing)};
}

std::optional<Warning> serial_generator(const Charges& charges) {
  const double cost = cost_of(charges, tagged(kInSerialGenerator));
  if (cost < kNotableLoss) {
    return std::nullopt;
  }
  return Warning{
      "slow_thread",
      fmt::format("The job waits {} of the time for a Python generator{}. tf.data's from_generator "
                  "reads it serially, whatever follows. Move the reading into a map with "
                  "num_parallel_calls, or interleave several generators.",
                  percent_text(cost), mostly_in(charges, tagged(kInSerialGenerator)))};
}

std::optional<Warning> slow_thread(const Charges& charges) {
  const auto is_in_thread = [](const Charge& charge) {
    const SampledStack& stack = *charge.stack;
    return charge.is_waited_for && !charge.in_child && !stack.thread.empty() &&
           !stack.has(kInWorker) && !stack.has(kInNativeThreads);
  };
  std::map<std::string, double> threads;
  double joining = 0;
  for (const Charge& charge : charges) {
    threads[charge.stack->thread] += is_in_thread(charge) ? charge.cost : 0;
    const bool joins = charge.stack->has(kJoining) && charge.stack->phase.empty();
    joining += !charge.is_waited_for && joins ? charge.share : 0;
  }
  const double cost = cost_of(charges, is_in_thread);
  const std::vector<CostlyFunction> functions = functions_of(charges, is_in_thread);
  // A pool that shares the work, or a main thread that only waits for the end, is as it should be.
  const auto busy =
      std::ranges::count_if(threads, [cost](const auto& one) { return one.second > 0.75 * cost; });
  if (cost < 2 * kNotableLoss || functions.empty() || busy == 0 || joining > 0.85 ||
      is_server(charges)) {
    return std::nullopt;
  }
  return Warning{
      "slow_thread",
      fmt::format("The job waits {} of the time for one thread, {}{}. Make its work "
                  "cheaper, or share it among several threads or processes.",
                  percent_text(cost), functions[0].thread, mostly_in(charges, is_in_thread))};
}

std::optional<Warning> blocked_event_loop(const Charges& charges) {
  // It is held all the same while its handler waits for another thread.
  Charges held;
  for (const Charge& charge : charges) {
    if (charge.stack->has(kOnEventLoop) && !charge.in_child) {
      held.push_back(charge);
      held.back().cost = charge.share;
    }
  }
  const std::vector<CostlyFunction> functions = functions_of(held);
  // A server that is merely busy spreads its time over its framework.
  const double own =
      cost_of(held, [](const Charge& one) { return !one.stack->has(kNamesLibrary); });
  if (!is_server(charges) || functions.empty() || (functions[0].cost < 0.4 && own < 0.5)) {
    return std::nullopt;
  }
  return Warning{
      "blocked_event_loop",
      fmt::format(
          "{} holds the server's event loop for {} of the time{}, and no other request moves "
          "meanwhile. {}",
          place_text(functions[0].place), percent_text(functions[0].cost),
          own > functions[0].cost + kNotableLoss ? ", your code in all for " + percent_text(own)
                                                 : "",
          functions[0].place.function == "jsonable_encoder"
              ? "Return a Response of bytes, as from orjson.dumps, which skips it."
              : "Make it cheaper, or await it in a thread or a process, as with "
                "asyncio.to_thread.")};
}

std::optional<Warning> write_stalls(const Charges& charges, const ScriptContext& context) {
  const auto is_pause = [](const Charge& charge) {
    return charge.stack->phase == "stall" || charge.stack->phase == "between";
  };
  for (const CostlyFunction& function : functions_of(charges, is_pause)) {
    const double writing = cost_of(charges, [&](const Charge& charge) {
      const SampledStack& stack = *charge.stack;
      return is_pause(charge) && stack.frames[0].function == function.place.function &&
             (stack.activity == Activity::in_io ||
              mentions_any(stack.inside,
                           {"serialization", "safetensors", "pickle", "fsspec", "npyio"}));
    });
    // At the least, what a slow disk would take during those pauses.
    if (writing > 0.2 * function.cost && function.cost >= kNotableLoss &&
        context.written_bytes_per_second >= 10e6 * function.cost) {
      return Warning{"write_stalls",
                     fmt::format("Training stands still in {} for {} of the time, and the job "
                                 "writes {}/s on average. Save less often, or in the background, "
                                 "as with torch.distributed.checkpoint.async_save.",
                                 place_text(function.place), percent_text(function.cost),
                                 bytes_text(context.written_bytes_per_second))};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_server(const Charges& charges) { return std::ranges::any_of(charges, tagged(kInServer)); }

std::vector<Warning> code_findings(const ScriptProfile& profile, const Loop* loop,
                                   const Charges& charges, const ScriptContext& context) {
  std::vector<std::optional<Warning>> all{debug_mode(profile), garbage_collection(charges),
                                          serial_generator(charges), slow_thread(charges),
                                          blocked_event_loop(charges)};
  if (loop != nullptr) {
    all.insert(all.end(),
               {recompiling(charges, *loop, profile.loaders.at(loop->training.front())),
                may_rightly_slow(profile, charges, *loop, context) ? std::nullopt
                                                                   : slowing_down(charges, *loop),
                write_stalls(charges, context)});
  }
  std::vector<Warning> found;
  for (const std::optional<Warning>& finding : all) {
    if (finding) {
      found.push_back(*finding);
    }
  }
  return found;
}

}  // namespace funnel
