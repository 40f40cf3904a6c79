// Draws limits as the bands of a funnel.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/throughput.hpp"
#include "views/document/canvas.hpp"

namespace funnel::reporting {

// A stage's part of a limit, or that of several small ones.
struct Segment {
  std::string name;
  double seconds = 0;
  double share = 0;
  bool slowest = false;
};

struct Band {
  std::string name;
  double rate = 0;
  std::vector<Segment> segments;
};

struct FunnelPicture {
  // The neck last.
  std::vector<Band> bands;
  std::string unit;
  Throughput measured;
  std::string measured_title;
  // The rate that fills the width.
  double widest = 0;
  // Sets the unit of the times.
  double longest_seconds = 0;

  // Gives the height.
  double operator()(Canvas& canvas) const;
};

}  // namespace funnel::reporting
