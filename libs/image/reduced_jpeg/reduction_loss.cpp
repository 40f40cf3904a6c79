#include "image/reduced_jpeg/reduction_loss.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace funnel::image {
namespace {

template <typename Numbers>
double total_of(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

// At full size, detail that crosses 0 or 255 is cut off there, which moves its mean. Gives the
// square of about the most that it can move.
inline float clipping_of(float mean_less_128, float deviation) {
  const float beyond = 1.5F * deviation - std::abs(127.5F - std::abs(mean_less_128));
  const float shift = (beyond + std::abs(beyond)) * (1.0F / 6);
  return shift * shift;
}

}  // namespace

void ReductionLoss::start(const JpegFrame& frame, int reduction, std::size_t units_across) {
  frame_ = frame;
  reduction_ = reduction;
  units_across_ = units_across;
  units_ = 0;
  clipping_ = {};
  for (std::size_t index = 0; index < components_.size(); ++index) {
    const JpegComponent& stored = frame.components[index];
    Component& component = components_[index];
    component.blocks_across = stored.blocks_across;
    component.blocks_down = stored.blocks_down;
    component.wider = frame.components[0].blocks_across / stored.blocks_across;
    component.taller = frame.components[0].blocks_down / stored.blocks_down;
    component.squares = {};
    component.summaries = {};
    component.unit_means.clear();
    if (index >= frame.component_count) {
      continue;
    }
    component.dc_step = static_cast<float>(stored.quantisation[0]) / 8;
    for (int down = 0; down < 8; ++down) {
      for (int across = 0; across < 8; ++across) {
        const std::size_t place = kZigzagPlace[down][across];
        const float step = stored.quantisation[place];
        const bool kept =
            across * reduction < 8 * component.wider && down * reduction < 8 * component.taller;
        component.dropped[place] = kept ? 0 : step * step / 64;
      }
    }
  }
}

void ReductionLoss::add(const Batch& batch, std::size_t units) {
  units_ += units;
  run_with(instructions_, [&] {
    for (std::size_t index = 0; index < frame_.component_count; ++index) {
      Component& component = components_[index];
      for (int group = 0; group < component.blocks_across * component.blocks_down; ++group) {
        summarise(batch[index][group], component, component.summaries[group]);
      }
      if (component.wider * component.taller > 1) {
        const Lanes& means = component.summaries[0].mean;
        component.unit_means.insert(component.unit_means.end(), means.data(), means.data() + units);
      }
    }
    for (int row = 0; row < components_[0].blocks_down; ++row) {
      for (int part = 0; part < components_[0].blocks_across; ++part) {
        add_clipping(row, part);
      }
    }
  });
}

void ReductionLoss::summarise(const BlockGroup& group, Component& component, Summary& summary) {
  Lanes lost{};
  for (std::size_t place = 1; place < 64; ++place) {
    const float dropped = component.dropped[place];
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < lost.size(); ++lane) {
      const float value = group.coefficients[place * lost.size() + lane];
      component.squares[place][lane] += value * value;
      lost[lane] += value * value * dropped;
    }
  }
  summary.lost = lost;
  for (std::size_t lane = 0; lane < lost.size(); ++lane) {
    summary.mean[lane] = static_cast<float>(group.coefficients[lane]) * component.dc_step;
  }
}

// For one group of luma's blocks.
void ReductionLoss::add_clipping(int row, int part) {
  constexpr std::size_t kCount = BlockGroup::kLanes;
  const auto beside_luma = [&](const Component& chroma) {
    const Summary& own =
        chroma.summaries[row / chroma.taller * chroma.blocks_across + part / chroma.wider];
    const std::size_t start = part % chroma.wider * kCount;
    const int shift = std::countr_zero(static_cast<unsigned>(chroma.wider));
    Summary spread;
    for (std::size_t lane = 0; lane < kCount; ++lane) {
      spread.mean[lane] = own.mean[(start + lane) >> shift];
      spread.lost[lane] = own.lost[(start + lane) >> shift];
    }
    return spread;
  };
  const Summary& luma = components_[0].summaries[row * components_[0].blocks_across + part];
  const Summary cb = beside_luma(components_[1]);
  const Summary cr = beside_luma(components_[2]);
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kCount; ++lane) {
    const float deviation = std::sqrt(luma.lost[lane] + 2 * (cb.lost[lane] + cr.lost[lane]));
    const float grey = luma.mean[lane];
    clipping_[lane] +=
        clipping_of(grey + 1.402F * cr.mean[lane], deviation) +
        clipping_of(grey - 0.344F * cb.mean[lane] - 0.714F * cr.mean[lane], deviation) +
        clipping_of(grey + 1.772F * cb.mean[lane], deviation);
  }
}

// A dropped wave is missed altogether. Chroma that is coarser than luma misses a part of the others
// too, since it is not smoothed as it would be on its way to the full size.
double ReductionLoss::missed_share(int wave, int coarser) const {
  const double of_limit = wave * reduction_ / (8.0 * coarser);
  if (of_limit >= 1) {
    return 1;
  }
  return coarser == 1 ? 0 : of_limit * of_limit / 4;
}

// The same, for the steps in colour from one unit to the next.
double ReductionLoss::colour_edges(const Component& component) const {
  const std::vector<float>& means = component.unit_means;
  double squares = 0;
  for (const std::size_t apart : {std::size_t{1}, units_across_}) {
    for (std::size_t unit = apart; unit < means.size(); ++unit) {
      squares += (means[unit] - means[unit - apart]) * (means[unit] - means[unit - apart]);
    }
  }
  return squares / static_cast<double>(units_) / (64 * reduction_ * reduction_ * reduction_);
}

double ReductionLoss::after_resizing(const WaveGains& across, const WaveGains& down) const {
  const auto blocks = [&](const Component& component) {
    return static_cast<double>(units_) * component.blocks_across * component.blocks_down;
  };
  double loss = total_of(clipping_) / 3 / blocks(components_[0]);
  for (std::size_t index = 0; index < frame_.component_count; ++index) {
    const Component& component = components_[index];
    loss += colour_edges(component);
    for (int y = 0; y < 8; ++y) {
      for (int x = 0; x < 8; ++x) {
        const std::size_t place = kZigzagPlace[y][x];
        const double step = frame_.components[index].quantisation[place];
        const double missed =
            1 - (1 - missed_share(x, component.wider)) * (1 - missed_share(y, component.taller));
        loss += total_of(component.squares[place]) * step * step / blocks(component) * missed *
                across[x / component.wider] * down[y / component.taller];
      }
    }
  }
  return loss;
}

}  // namespace funnel::image
