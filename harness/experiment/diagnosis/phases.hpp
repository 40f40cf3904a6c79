// Which part of a timeline the verdict is about.
#pragma once

#include <optional>
#include <span>

#include "targets/job/watch/period.hpp"

namespace funnel::watch {

struct Phases {
  // At most one is set: a job's start-up, or the quiet before a server's traffic.
  std::optional<Period> start_up;
  std::optional<Period> before_traffic;
  Period steady;
};

Phases phases_of(std::span<const Period> recorded, bool from_start, bool asked_for_traffic);

}  // namespace funnel::watch
