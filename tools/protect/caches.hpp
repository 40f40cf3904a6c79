// Downloads and compiled kernels, which are kept so that each start need not make them again.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "protect/view.hpp"

namespace funnel::protect {

class Caches {
 public:
  Caches();

  // The libraries write under a temporary name and then rename or link, so only then is a file
  // known to be whole.
  void note_whole(const Node& target, const View& view);
  // Puts those into the real folders.
  void keep(const View& view) const;

 private:
  std::vector<std::string> folders_;
  std::set<std::string> whole_;
};

}  // namespace funnel::protect
