// The GPU check's findings, as a table and as JSON.
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "gpu_check/judgement.hpp"

namespace funnel::gpu_check {

struct Section {
  std::string title;
  // What its rows' ratios compare with, if they have any.
  std::string reference;
  std::vector<Row> rows;
  // The heading of its ratios, if their target is not the usual one.
  std::string ratios;
};

struct Gpu {
  std::string name;
  double capability = 0;
  std::string driver;

  [[nodiscard]] bool is_test_double() const;
};

struct Report {
  Gpu gpu;
  std::vector<std::string> libraries;
  // Funnel's own, such as that another job is using the GPU.
  std::vector<std::string> warnings;
  double seconds = 0;
  std::vector<Section> sections;

  // Something passed, and all else was skipped.
  [[nodiscard]] bool passed() const;
};

// For a test double, whose times mean nothing. Failures that are not about a rate stay.
std::vector<Section> without_rates(std::vector<Section> sections);

std::string report_text(const Report& report);
Json report_json(const Report& report);

}  // namespace funnel::gpu_check
