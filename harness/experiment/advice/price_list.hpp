// A price list of machines: SkyPilot's catalogue, or name, vCPUs, memory, GPU, count and price.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/result/advice.hpp"

namespace funnel::advise {

// Its machines that have whole GPUs and a price, each once, where it is cheapest. Rejects a list
// that has none, or a row that cannot be read. `file` is for the messages.
std::vector<Offer> parse_price_list(std::string_view content, const std::string& file);
std::vector<Offer> read_price_list(const std::string& file);

}  // namespace funnel::advise
