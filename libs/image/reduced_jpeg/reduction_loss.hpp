// Estimates from a JPEG's coefficients how far decoding at a reduced scale takes a resized picture
// from the one that the full size would give.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "image/instructions.hpp"
#include "image/reduced_jpeg/block_group.hpp"
#include "image/reduced_jpeg/jpeg_headers.hpp"
#include "image/resize/filter_weights.hpp"

namespace funnel::image {

using Batch = std::array<BlockGroup*, 3>;  // by component

struct Reduction {
  int by = 1;
  WaveGains across{};  // of the resize that follows
  WaveGains down{};
};

class ReductionLoss {
 public:
  explicit ReductionLoss(Instructions instructions) : instructions_(instructions) {}

  // The units will come in rows of units_across.
  void start(const JpegFrame& frame, const Reduction& reduction, std::size_t units_across);
  void add(const Batch& batch, std::size_t units);

  // In levels.
  [[nodiscard]] double mean_square() const;

 private:
  using Lanes = std::array<float, BlockGroup::kLanes>;

  // Of a group's blocks, in levels.
  struct Summary {
    Lanes mean;
    Lanes lost;  // the variance of the waves that are dropped
    Lanes kept;  // and of the others
  };

  struct Component {
    int blocks_across = 1;
    int blocks_down = 1;
    int wider = 1;  // than luma's samples
    int taller = 1;
    float dc_step = 0;
    // By place, for a coefficient of 1: its variance, and what it adds to the error.
    std::array<float, 64> variances{};
    std::array<float, 64> errors{};
    // The places that are kept, and then those that are dropped.
    std::array<std::size_t, 63> places{};
    std::size_t kept_count = 0;
    Lanes error{};
    std::array<Summary, 8> summaries{};
    std::vector<float> unit_means;
  };

  static void weigh_places(Bytes quantisation, const Reduction& reduction, Component& component);
  static void summarise(const BlockGroup& group, Component& component, Summary& summary);
  void add_clipping(int row, int part);
  [[nodiscard]] double colour_edges(const Component& component) const;

  Instructions instructions_;
  JpegFrame frame_;
  int reduction_ = 1;
  std::size_t units_across_ = 0;
  std::size_t units_ = 0;
  std::array<Component, 3> components_;
  Lanes clipping_{};
};

}  // namespace funnel::image
