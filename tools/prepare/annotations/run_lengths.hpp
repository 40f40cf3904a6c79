// COCO's masks: the lengths of alternate runs of 0 and 1, down one column after another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "image/box.hpp"

namespace funnel::prepare {

using RunLengths = std::vector<std::int64_t>;

// From and to the compressed form. Damaged text gives lengths that resize_runs refuses.
RunLengths runs_from_text(std::string_view text);
std::string runs_as_text(const RunLengths& runs);

// By nearest neighbour, as a mask in a file is. Throws Skip unless the runs fill the old size.
RunLengths resize_runs(const RunLengths& runs, image::Size from, image::Size to);

}  // namespace funnel::prepare
