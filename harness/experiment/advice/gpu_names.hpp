// What drivers and price lists call a GPU.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "results/result/advice.hpp"

namespace funnel::advise {

// "NVIDIA H100 80GB HBM3" is an "H100", but no "H100-PCIe". An "A10" is neither "A100" nor "A10G".
bool is_same_gpu(const std::string& one, const std::string& other);

// Each once, in order.
std::vector<std::string> gpu_names(std::span<const Offer> offers);

// Those that have that very name, or if there are none, another name of that GPU.
std::vector<Offer> offers_with(const std::string& gpu, std::span<const Offer> offers);

// Whether Google Cloud sells these GPUs with that host.
bool can_attach(const Offer& gpus, const Offer& host);

}  // namespace funnel::advise
