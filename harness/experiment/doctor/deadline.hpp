// For calls that never return when a mount is dead or a driver is stuck.
#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <type_traits>

#include "base/interrupt.hpp"

namespace funnel::doctor {

// Nullopt if it took longer. The work is then left running, so it must own all that it uses.
template <typename Work, typename Answer = std::invoke_result_t<Work>>
std::optional<Answer> answer_within(double seconds, Work work) {
  constexpr std::chrono::duration<double> kTick(0.05);
  std::packaged_task<Answer()> task(std::move(work));
  std::future<Answer> answer = task.get_future();
  std::thread(std::move(task)).detach();
  for (int tick = 0; tick * kTick.count() < seconds; ++tick) {
    if (answer.wait_for(kTick) == std::future_status::ready) {
      return answer.get();
    }
    throw_if_interrupted();
  }
  return std::nullopt;
}

}  // namespace funnel::doctor
