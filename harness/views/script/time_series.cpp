#include "views/script/time_series.hpp"

#include <algorithm>

#include "targets/job/watch/period.hpp"

namespace funnel::reporting {

Series time_series(const std::string& name, std::span<const TimedValue> values) {
  constexpr std::size_t kMostMarks = 40;
  const std::size_t step = (values.size() + kMostMarks - 1) / kMostMarks;
  Series series{.name = name};
  for (std::size_t first = 0; first < values.size(); first += step) {
    watch::Average value;
    watch::Average time;
    for (const TimedValue& one : values.subspan(first, std::min(step, values.size() - first))) {
      value.add(one.value, one.seconds);
      time.add(one.start + (one.seconds / 2), one.seconds);
    }
    if (value.value()) {
      series.samples.push_back({{time.or_zero()}, {value.or_zero()}});
    }
  }
  return series;
}

}  // namespace funnel::reporting
