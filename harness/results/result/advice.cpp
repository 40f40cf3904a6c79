#include "results/result/advice.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace funnel {

std::string gain_text(const Gain& gain) {
  const auto factor = [](double ratio) {
    return ratio >= 10 ? with_commas(ratio) : fmt::format("{:.{}f}", ratio, ratio < 2 ? 2 : 1);
  };
  return fmt::format("{}× ({} to {})", factor(gain.measured), factor(gain.low), factor(gain.high));
}

std::string message_of(const Fix& fix, bool of_script) {
  std::string message = fix.action + ": ";
  if (!fix.gain) {
    return message + "the trial failed. " + fix.remark;
  }
  const std::string& verdict = fix.gain->verdict;
  if (verdict == "unclear" && fix.gain->high > 4 * fix.gain->low) {
    return message + "its turns were too few or too uneven to tell.";
  }
  message +=
      verdict == "helps"
          ? ""
          : (verdict == "no_gain" ? "no gain, " : (verdict == "hurts" ? "slower, " : "unclear, "));
  const char* emulation =
      of_script ? ", with the step emulated." : ", up to the emulated GPU's limit.";
  message += gain_text(*fix.gain) + (fix.gain->emulated ? emulation : ".");
  if (verdict != "helps" && verdict != "hurts" && fix.gain->cpu_share < kNotableCpuShare) {
    message += fmt::format(" But it needs {:.0f}% less CPU time, and so fewer cores.",
                           100 * (1 - fix.gain->cpu_share));
  }
  if (!fix.changes.empty()) {
    message += fix.changes == "pixels" ? " It changes the pixels, which can change predictions."
                                       : " It changes the model's numbers.";
  }
  return message + (fix.remark.empty() ? "" : " " + fix.remark);
}

std::string thread_limit_text(int threads) {
  return fmt::format("OMP_NUM_THREADS={0} MKL_NUM_THREADS={0}, or torch.set_num_threads({0})",
                     threads);
}

}  // namespace funnel
