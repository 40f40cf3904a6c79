#include "core/trace/typical_step.hpp"

#include <algorithm>
#include <map>

namespace funnel {

namespace {

// Thousands of tiny kernels cannot be drawn one by one. So the step is cut into slices, and within
// each, all the time under one name becomes one span.
class Slices {
 public:
  explicit Slices(const TimeSpan& step) : step_(step), width_(step.seconds() / kCount) {}

  void add(const TimeSpan& span, std::string_view name) {
    const double start = std::max(span.start, step_.start) - step_.start;
    const double end = std::min(span.end, step_.end) - step_.start;
    if (end <= start) {
      return;
    }
    for (auto slice = static_cast<int>(start / width_); slice < kCount && slice * width_ < end;
         ++slice) {
      const double from = std::max(start, slice * width_);
      Sum& sum = slices_.at(slice).try_emplace(name, Sum{from}).first->second;
      sum.seconds += std::min(end, (slice + 1) * width_) - from;
    }
  }

  [[nodiscard]] std::vector<NamedSpan> spans() const {
    std::vector<NamedSpan> spans;
    for (const auto& slice : slices_) {
      std::vector<std::pair<std::string_view, Sum>> sums(slice.begin(), slice.end());
      std::ranges::sort(sums, {}, [](const auto& sum) { return sum.second.first; });
      double time = sums.empty() ? 0 : sums.front().second.first;
      for (const auto& [name, sum] : sums) {
        if (!spans.empty() && (spans.back().name == name || sum.seconds < width_ / 25)) {
          spans.back().seconds += sum.seconds;
        } else {
          spans.push_back({std::string(name), time, sum.seconds});
        }
        time += sum.seconds;
      }
    }
    return spans;
  }

 private:
  static constexpr int kCount = 72;
  struct Sum {
    double first = 0;
    double seconds = 0;
  };

  TimeSpan step_;
  double width_;
  std::array<std::map<std::string_view, Sum>, kCount> slices_;
};

}  // namespace

std::vector<NamedSpan> host_spans(const Timeline& timeline, const Contexts& contexts,
                                  const TimeSpan& step) {
  Slices slices(step);
  for (std::size_t index = 0; index + 1 < timeline.host.size(); ++index) {
    const HostStretch& stretch = timeline.host[index];
    const StepPart part =
        stretch.is_in_loader ? StepPart::data_wait : contexts[stretch.blamed].part;
    slices.add(
        {stretch.start, timeline.host[index + 1].start},
        stretch.waits == Waits::no ? kStepPartNames.at(static_cast<std::size_t>(part)) : "sync");
  }
  return slices.spans();
}

std::vector<NamedSpan> gpu_spans(std::span<const GpuStretch> stretches, const TimeSpan& step) {
  Slices slices(step);
  for (const GpuStretch& stretch : stretches) {
    slices.add(stretch, kGpuUseNames.at(static_cast<std::size_t>(stretch.kind)));
  }
  return slices.spans();
}

}  // namespace funnel
