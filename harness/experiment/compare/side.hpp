// One side of a comparison: the results that share a label, pooled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/file/result_file.hpp"

namespace funnel {

struct PooledPoint {
  // What it is matched by, and the part of that which changes the job itself.
  Params params;
  Params workload;
  // The parameters that all its files agree on, those that are not swept too.
  Params agreed;
  // Every independent run, and all of them together.
  std::vector<Throughput> runs;
  Throughput pooled;
  // The point in each file that measured it.
  std::vector<const PointResult*> sources;
  // Set if it failed in any file.
  std::optional<std::string> error;
  // Of a file that did not run it.
  std::optional<Forecast> forecast;

  [[nodiscard]] bool is_measured() const { return !error && !runs.empty(); }
  // For a measured point: that of the file whose rate is nearest to the pooled one.
  [[nodiscard]] const Analysis& typical() const;
};

// It points into its own results, so it can be moved but not copied.
struct Side {
  Side() = default;
  Side(Side&&) = default;
  Side& operator=(Side&&) = default;
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  ~Side() = default;

  std::string label;
  std::vector<StoredResult> files;
  // In US dollars an hour.
  std::optional<double> price;
  std::vector<PooledPoint> points;
  // What a reader should know about how the files were pooled.
  std::vector<Warning> notes;

  [[nodiscard]] const Result& first() const { return files.front().result; }
};

// In the order in which their labels first appear. If all files came with one label, each is a side
// by itself, named after the file.
std::vector<Side> sides_of(std::vector<StoredResult> files);

// Rejects a label that no side has.
void set_price(std::vector<Side>& sides, const std::string& label, double price);

}  // namespace funnel
