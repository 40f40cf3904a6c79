// What the GPU check runs, as read from a cases file.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace funnel::gpu_check {

// One `funnel run`.
struct Case {
  std::string name;
  Json config;
};

inline constexpr std::array kJobNames{"model", "decode", "script", "cores"};

// Which of the whole jobs to check, and the time for each of their measurements.
struct Jobs {
  std::vector<std::string> names;
  double seconds = 0;
};

struct Cases {
  std::vector<Case> self_checks;
  std::vector<Case> overlaps;
  std::vector<Case> comparisons;
  std::vector<Case> configs;
  // Jobs that keep the GPU busy, for funnel watch. With none, doctor is not checked either.
  std::vector<Case> watched;
  Jobs jobs;
};

// A case's "config" names a file in configs_folder. Throws an Error of kind bad_input.
Cases load_cases(const std::filesystem::path& file, const std::filesystem::path& configs_folder);

// Takes tf32 and bf16 out of every sweep that has another precision. Gives whether there were any.
bool drop_newer_precisions(Cases& cases);

}  // namespace funnel::gpu_check
