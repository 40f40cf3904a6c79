// The machines of a price list, by what the job would cost on them.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "results/result/result.hpp"

namespace funnel {

struct MachinesTable {
  std::string heading;
  // The first has the columns' names. None if nothing is ranked.
  std::vector<Cells> rows;
  std::string alignment;
  // What the marks mean, as sentences.
  std::string notes;
};

// All is empty unless the result's advice has a ranking.
MachinesTable machines_table(const Result& result);
std::string machines_view(const Result& result, const Style& style);

}  // namespace funnel
