// What a boosted job's processes have counted. probe/boost/tally.py writes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace funnel {

struct Replacement {
  std::int64_t items = 0;
  // Those that were also made the original way, and compared.
  std::int64_t checked = 0;
  std::int64_t fell_back = 0;
  // Of those that fell back.
  std::map<std::string, std::int64_t> reasons;
  // Why a process switched it off, if one did.
  std::string mismatch;
};

struct BoostTally {
  // By what was replaced, such as "decode and Resize".
  std::map<std::string, Replacement> replacements;
  std::int64_t items = 0;
  std::int64_t fell_back = 0;
  std::int64_t batches_handed_over = 0;
  // A DataLoader's first batches, where none of their items ran fast.
  std::int64_t plain_batches = 0;
};

// The job may still be running.
BoostTally read_boost_tally(const std::filesystem::path& file);

}  // namespace funnel
