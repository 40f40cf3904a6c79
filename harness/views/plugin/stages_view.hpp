// The output of "funnel stages".
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "planning/plan/catalog.hpp"

namespace funnel {

struct StageListing {
  std::string name;
  // The one that "auto" takes comes first.
  std::vector<const Backend*> backends;
};

std::string stage_list(const std::vector<StageListing>& stages, const Style& style);
std::string stage_help(const StageListing& stage, const Style& style);
std::string stages_json(const std::vector<StageListing>& stages);

}  // namespace funnel
