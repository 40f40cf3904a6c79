// How results differ, apart from their rates.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "experiment/compare/side.hpp"

namespace funnel {

struct Trait {
  // "cores", "CPU", "GPU", "disk", "decode library".
  std::string name;
  std::string value;

  // What stands for it in a result that lacks it.
  [[nodiscard]] const char* if_absent() const {
    return name == "ranks" ? "a plain run" : "unknown";
  }
};

// What is known of the machine and its software.
std::vector<Trait> traits_of(const Result& result);

struct DifferingTrait {
  std::string name;
  // For each side; "unknown" where it has none.
  std::vector<std::string> values;
};

std::vector<DifferingTrait> differing_traits(std::span<const Side> sides);

// Whether a difference in the reference work's time between the two is drift.
bool is_same_machine(const Result& one, const Result& other);
bool is_same_kind(const Result& one, const Result& other);

// Whether a result's warning says that something else held its rates down.
bool is_disturbance(const Warning& warning);

// Where two results did not do the same work: the dataset, pipeline, cache mode or emulation.
std::vector<Warning> work_differences(const Result& one, const std::string& one_name,
                                      const Result& other, const std::string& other_name);

}  // namespace funnel
