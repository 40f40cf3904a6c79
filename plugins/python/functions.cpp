#include "functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace funnel::python {

void Functions::follow(int worker, std::vector<int> pids) {
  const std::scoped_lock lock(mutex_);
  pids_[worker] = std::move(pids);
  std::erase_if(pids_, [](const auto& entry) { return entry.second.empty(); });
  std::vector<int> all;
  for (const auto& [unused, some] : pids_) {
    all.insert(all.end(), some.begin(), some.end());
  }
  sampler_.follow(std::move(all));
}

void Functions::take(const ProcessSample& sample) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [tid, stack, time] : reader_.read(sample)) {
    if (stack.phase == "fetch" || stack.has(kInStageCall)) {
      const auto& [function, file, line] = stack.frames.front();
      const std::string name =
          mentions_any(file, {"/funnel_worker/"})
              ? ""
              : fmt::format("{} ({})", function, std::filesystem::path(file).filename().string());
      (stack.phase == "fetch" ? in_loaders_ : in_calls_)[name] += time.seconds;
    }
  }
}

Functions::Shares Functions::shares() {
  constexpr std::size_t kMostFunctions = 8;
  const std::scoped_lock lock(mutex_);
  // While a call waits for a loader's processes, their stacks tell why.
  const std::map<std::string, double>& sampled = in_loaders_.empty() ? in_calls_ : in_loaders_;
  double total = 0;
  for (const auto& [name, seconds] : sampled) {
    total += seconds;
  }
  Shares shares;
  for (const auto& [name, seconds] : sampled) {
    if (!name.empty()) {
      shares.emplace_back(name, seconds / total);
    }
  }
  std::ranges::sort(shares, std::greater{}, &Shares::value_type::second);
  shares.resize(std::min(shares.size(), kMostFunctions));
  return shares;
}

}  // namespace funnel::python
