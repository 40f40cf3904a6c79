// What the chain's two halves share: the driver's links, and those of the libraries above it.
#pragma once

#include <string>
#include <vector>

#include "experiment/doctor/gpu_chain.hpp"

namespace funnel::doctor {

Link passed(Link link, const std::string& detail);
// The detail is a sentence without its full stop.
Link broken(Link link, const std::string& finding, const std::string& detail,
            const std::string& remedy);

// The PCI device, the two drivers and CUDA_VISIBLE_DEVICES.
std::vector<Link> driver_links(const GpuEvidence& evidence);

// Whether CUDA started and found a GPU, which vouches for all that lies below it.
bool cuda_starts(const GpuEvidence& evidence);

// Empty if nothing tells it.
std::string kernel_version_of(const GpuEvidence& evidence);

}  // namespace funnel::doctor
