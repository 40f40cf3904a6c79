// Judges each link between a program and a GPU. Pure functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "experiment/doctor/gpu_evidence.hpp"

namespace funnel::doctor {

// not_visible is for a link that cannot be seen from here, which is no sign that it is broken.
enum class LinkStatus : std::uint8_t { ok, broken, not_visible, not_checked };

struct Link {
  std::string id;
  std::string title;
  LinkStatus status = LinkStatus::not_checked;
  std::string detail;
  std::string version;
  std::string path;
  // For a broken link, or one that this Funnel lacks the means to check. The finding's message is
  // the detail and the remedy.
  std::string remedy;
  Warning finding;
};

// From the PCI device to the computation. Either one link has a finding, or the last is ok.
std::vector<Link> judge_chain(const GpuEvidence& evidence);

// Null if there is none.
const Link* first_broken(const std::vector<Link>& chain);
// The first that is broken, or else the first that could not be checked. Null if the GPU works.
const Link* first_obstacle(const std::vector<Link>& chain);

// Those of the links, and then what else is amiss.
std::vector<Warning> gpu_findings(const GpuEvidence& evidence, const std::vector<Link>& chain);

}  // namespace funnel::doctor
