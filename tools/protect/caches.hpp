// Downloads and compiled kernels, which are kept so that each start need not make them again.
#pragma once

#include <map>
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
  // It may be cut short, and the folder that it was renamed with is no good without it.
  void note_rewritten(const std::string& path);
  // Puts the whole files into the real folders.
  void keep(const View& view) const;

 private:
  void add(const Node& node, const std::string& renamed, const View& view);

  std::vector<std::string> folders_;
  // Each with the path that was renamed: its own, or a folder's.
  std::map<std::string, std::string> whole_;
};

}  // namespace funnel::protect
