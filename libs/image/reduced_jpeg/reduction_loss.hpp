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

class ReductionLoss {
 public:
  explicit ReductionLoss(Instructions instructions) : instructions_(instructions) {}

  // The units will come in rows of units_across.
  void start(const JpegFrame& frame, int reduction, std::size_t units_across);
  void add(const Batch& batch, std::size_t units);

  // A mean square, in levels.
  [[nodiscard]] double after_resizing(const WaveGains& across, const WaveGains& down) const;

 private:
  using Lanes = std::array<float, BlockGroup::kLanes>;

  // Of a group's blocks, in levels.
  struct Summary {
    Lanes mean;
    Lanes lost;  // the variance of the waves that are dropped
  };

  struct Component {
    int blocks_across = 1;
    int blocks_down = 1;
    int wider = 1;  // than luma's samples
    int taller = 1;
    float dc_step = 0;
    std::array<float, 64> dropped{};  // by place: the variance that a coefficient of 1 stands for
    std::array<Lanes, 64> squares{};  // by place
    std::array<Summary, 8> summaries{};
    std::vector<float> unit_means;
  };

  [[nodiscard]] double missed_share(int wave, int coarser) const;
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
