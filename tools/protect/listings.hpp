// Answers getdents64 for a folder that the job has changed.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "protect/stopped_call.hpp"
#include "protect/view.hpp"

namespace funnel::protect {

class Listings {
 public:
  void answer(StoppedCall& call, const View& view);

 private:
  struct Listing {
    std::string folder;
    std::vector<FolderEntry> entries;
  };

  // By process and descriptor, as the folder was at the first call. The descriptor's offset counts
  // the entries that have been read.
  std::map<std::pair<long, int>, Listing> listings_;
};

}  // namespace funnel::protect
