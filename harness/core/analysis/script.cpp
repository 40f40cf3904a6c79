#include "core/analysis/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace funnel {

namespace {

// Fewer steps than this are a look at the data, and no loop.
constexpr double kLeastSteps = 3;

void add_time(const LoaderProfile& loader, bool is_training, Loop& loop) {
  const double wait = loader.total("wait");
  const double step = loader.total("step");
  const double stall = loader.total("stall");
  loop.between_epochs +=
      loader.total("between") + loader.total("epoch_start") + loader.total("epoch_end");
  if (is_training) {
    loop.data_wait += wait;
    loop.step += step;
    loop.stalls += stall;
  } else {
    loop.between_epochs += wait + step + stall;
  }
}

std::optional<Loop> loop_of(const ScriptProfile& profile, int rank) {
  std::vector<std::string> keys;
  for (const auto& [key, loader] : profile.loaders) {
    if (loader.rank == rank) {
      keys.push_back(key);
    }
  }
  std::ranges::stable_sort(keys, std::greater{}, [&](const std::string& key) {
    const LoaderProfile& loader = profile.loaders.at(key);
    return std::pair(loader.gradients && loader.total("steps") >= kLeastSteps,
                     loader.total("steps"));
  });
  const LoaderProfile& main = profile.loaders.at(keys.front());
  Loop loop{.rank = rank, .steps = main.total("steps")};
  for (const std::string& key : keys) {
    // Loaders that are zipped together share one loop.
    const LoaderProfile& loader = profile.loaders.at(key);
    const bool is_training = loader.line == main.line && loader.gradients == main.gradients;
    (is_training ? loop.training : loop.others).push_back(key);
    add_time(loader, is_training, loop);
  }
  loop.seconds = loop.data_wait + loop.step + loop.stalls + loop.between_epochs;
  if (loop.steps < kLeastSteps || loop.seconds <= 0) {
    return std::nullopt;
  }
  for (double* share : {&loop.data_wait, &loop.step, &loop.stalls, &loop.between_epochs}) {
    *share /= loop.seconds;
  }
  if (main.total("index_batches") > 0) {
    // The clock started when the first batch arrived.
    const double batch = main.total("indexes") / main.total("index_batches");
    loop.items_per_second = (loop.steps - 1) * batch / loop.seconds;
  }
  return loop;
}

}  // namespace

ScriptAnalysis analyse_script(const ScriptProfile& profile, const ScriptContext& context) {
  std::set<int> ranks;
  for (const auto& [key, loader] : profile.loaders) {
    ranks.insert(loader.rank);
  }
  ScriptAnalysis analysis;
  for (const int rank : ranks) {
    if (std::optional<Loop> loop = loop_of(profile, rank)) {
      // While the GPU works through queued steps, waiting for the next batch loses nothing.
      const double lost = std::min(loop->data_wait, 1 - context.gpu_busy_share.value_or(0));
      loop->step += loop->data_wait - lost;
      loop->data_wait = lost;
      analysis.loops.push_back(std::move(*loop));
    }
  }
  std::ranges::stable_sort(analysis.loops, std::greater{}, &Loop::data_wait);
  const Loop* loop = analysis.loops.empty() ? nullptr : &analysis.loops.front();
  analysis.functions = costly_functions(profile, loop);
  if (loop != nullptr) {
    analysis.findings = script_findings(profile, *loop, context);
  }
  return analysis;
}

std::string place_text(const CodePlace& place) {
  return fmt::format("{} ({}:{})", place.function, place.file.substr(place.file.rfind('/') + 1),
                     place.line);
}

}  // namespace funnel
