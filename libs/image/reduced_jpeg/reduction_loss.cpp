#include "image/reduced_jpeg/reduction_loss.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "image/reduced_jpeg/idct_passes.hpp"

namespace funnel::image {
namespace {

template <typename Numbers>
double total_of(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0);
}

inline float above_zero(float value) { return (value + std::abs(value)) / 2; }

// Detail that crosses 0 or 255 is cut off there, which moves its mean. That happens at full size to
// what is dropped, and at the reduced size to the ringing of what is kept. Gives the square of
// about the most that the mean can move.
inline float clipping_of(float mean_less_128, float lost_deviation, float kept_deviation) {
  const float room = above_zero(127.5F - std::abs(mean_less_128) - kept_deviation);
  const float shift = above_zero(1.5F * lost_deviation - room) * (1.0F / 3);
  return shift * shift;
}

// A dropped wave is missed altogether. Chroma that is coarser than luma misses a part of the others
// too, since it is not smoothed as it would be on its way to the full size.
float missed_share(int wave, int reduction, int coarser) {
  const float of_limit = static_cast<float>(wave * reduction) / static_cast<float>(8 * coarser);
  if (of_limit >= 1) {
    return 1;
  }
  return coarser == 1 ? 0 : of_limit * of_limit / 4;
}

}  // namespace

void ReductionLoss::start(const JpegFrame& frame, const Reduction& reduction,
                          std::size_t units_across) {
  frame_ = frame;
  reduction_ = reduction.by;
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
    component.error = {};
    component.summaries = {};
    component.unit_means.clear();
    if (index < frame.component_count) {
      weigh_places(stored.quantisation, reduction, component);
    }
  }
}

void ReductionLoss::weigh_places(Bytes quantisation, const Reduction& reduction,
                                 Component& component) {
  component.dc_step = static_cast<float>(quantisation[0]) / 8;
  component.kept_count = 0;
  std::size_t first_dropped = component.places.size();
  for (int wave = 1; wave < 64; ++wave) {
    const int x = wave % 8;
    const int y = wave / 8;
    const std::size_t place = kZigzagPlace[y][x];
    const float step = quantisation[place];
    const float missed = 1 - (1 - missed_share(x, reduction.by, component.wider)) *
                                 (1 - missed_share(y, reduction.by, component.taller));
    component.variances[place] = step * step / 64;
    component.errors[place] = step * step * missed * reduction.across[x / component.wider] *
                              reduction.down[y / component.taller];
    component.places[missed < 1 ? component.kept_count++ : --first_dropped] = place;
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
  constexpr std::size_t kCount = BlockGroup::kLanes;
  alignas(32) std::array<float, 64 * kCount> squares;
  for (std::size_t index = 0; index < squares.size(); ++index) {
    const float value = group.coefficients[index];
    squares[index] = value * value;
  }
  const auto variance_of = [&](std::span<const std::size_t> places) {
    using Half = float __attribute__((vector_size(sizeof(Lanes) / 2)));
    Half variance[2]{};
    Half error[2];
    std::memcpy(&error, component.error.data(), sizeof error);
    for (const std::size_t place : places) {
      for (std::size_t half = 0; half < 2; ++half) {
        Half own;
        std::memcpy(&own, &squares[place * kCount + half * kCount / 2], sizeof own);
        variance[half] += own * component.variances[place];
        error[half] += own * component.errors[place];
      }
    }
    std::memcpy(component.error.data(), &error, sizeof error);
    return std::bit_cast<Lanes>(variance);
  };
  summary.kept = variance_of(std::span(component.places).first(component.kept_count));
  summary.lost = variance_of(std::span(component.places).subspan(component.kept_count));
  for (std::size_t lane = 0; lane < summary.mean.size(); ++lane) {
    summary.mean[lane] = static_cast<float>(group.coefficients[lane]) * component.dc_step;
  }
}

// For one group of luma's blocks.
void ReductionLoss::add_clipping(int row, int part) {
  constexpr std::size_t kCount = BlockGroup::kLanes;
  const auto beside_luma = [&](const Component& chroma) {
    const Summary& own =
        chroma.summaries[row / chroma.taller * chroma.blocks_across + part / chroma.wider];
    const std::size_t start = part % chroma.wider * kCount / chroma.wider;
    Summary spread;
    with_side(chroma.wider, [&](auto wider) {
      for (std::size_t lane = 0; lane < kCount; ++lane) {
        spread.mean[lane] = own.mean[start + lane / wider()];
        spread.lost[lane] = own.lost[start + lane / wider()];
      }
    });
    return spread;
  };
  const Summary& luma = components_[0].summaries[row * components_[0].blocks_across + part];
  const Summary cb = beside_luma(components_[1]);
  const Summary cr = beside_luma(components_[2]);
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kCount; ++lane) {
    const float deviation = std::sqrt(luma.lost[lane] + 2 * (cb.lost[lane] + cr.lost[lane]));
    const float kept = std::sqrt(luma.kept[lane]);
    const float grey = luma.mean[lane];
    clipping_[lane] +=
        clipping_of(grey + 1.402F * cr.mean[lane], deviation, kept) +
        clipping_of(grey - 0.344F * cb.mean[lane] - 0.714F * cr.mean[lane], deviation, kept) +
        clipping_of(grey + 1.772F * cb.mean[lane], deviation, kept);
  }
}

// The steps in colour from one unit to the next are not smoothed either.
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

double ReductionLoss::mean_square() const {
  const auto blocks = [&](const Component& component) {
    return static_cast<double>(units_) * component.blocks_across * component.blocks_down;
  };
  // Of three channels. Unlike the rest, it is near its worst case already, so it counts for less.
  double loss = total_of(clipping_) / 3 * 0.4 / blocks(components_[0]);
  for (std::size_t index = 0; index < frame_.component_count; ++index) {
    const Component& component = components_[index];
    loss += total_of(component.error) / blocks(component) + colour_edges(component);
  }
  return loss;
}

}  // namespace funnel::image
