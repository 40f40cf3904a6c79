#include "experiment/doctor/gpu_chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "experiment/doctor/links.hpp"

namespace funnel::doctor {

namespace {

bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// What suits this driver and these cards, as far as they are known.
std::string installation_remedy(const GpuEvidence& evidence, bool is_too_old) {
  constexpr int kMaxwell = 50;
  constexpr int kTuring = 75;
  constexpr long kFirstDriverForCuda12 = 525;
  constexpr long kFirstDriverForCuda13 = 580;
  std::optional<int> newest_card;
  for (const Gpu& gpu : evidence.gpus) {
    newest_card = std::max(newest_card, gpu.identity.compute_capability);
  }
  const long driver = std::strtol(kernel_version_of(evidence).c_str(), nullptr, 10);
  if (newest_card.value_or(kMaxwell) < kMaxwell) {
    return "Neither CUDA 12 nor 13 runs on a card older than Maxwell.";
  }
  if (driver > 0 && driver < kFirstDriverForCuda12) {
    return fmt::format("Driver {} is too old: CUDA 12 needs 525, and CUDA 13 needs 580.", driver);
  }
  const std::string install =
      "pip install nvidia-cuda-runtime-cu12 'nvidia-cudnn-cu12==9.10.*', and set FUNNEL_CUDA_PATH "
      "to that environment. Funnel's archive works with them; a build of your own needs its own "
      "version of CUDA.";
  if (newest_card.value_or(kTuring) < kTuring) {
    return "This card needs CUDA 12, with cuDNN 9.10 or earlier: " + install;
  }
  if (is_too_old || (driver > 0 && driver < kFirstDriverForCuda13)) {
    return "CUDA 13 needs driver 580 and a card from Turing on. Upgrade, or use CUDA 12: " +
           install;
  }
  return "An environment with PyTorch for CUDA has these libraries. Or " + install;
}

std::string library_remedy(const GpuEvidence& evidence, const Probed& probed) {
  const std::string& reason = *probed.unavailable;
  const bool is_too_old = mentions(reason, "too old");
  if (is_too_old || mentions(reason, "was not found")) {
    return installation_remedy(evidence, is_too_old);
  }
  if (mentions(reason, "no GPU") || mentions(reason, "CUDA does not start")) {
    return "See whether nvidia-smi lists the card, and look for Xid errors in dmesg. A container "
           "needs --gpus, MIG an instance, and a host with NVSwitch its fabric manager.";
  }
  return "Take all of NVIDIA's libraries from one installation: look for others in "
         "LD_LIBRARY_PATH.";
}

Link library_link(Link link, const std::optional<Probed>& probed, const GpuEvidence& evidence,
                  bool after_a_break) {
  if (!probed) {
    return link;
  }
  link.path = probed->path;
  link.version = probed->version();
  if (!probed->unavailable) {
    return passed(link, "");
  }
  if (after_a_break) {
    return link;
  }
  if (!probed->installed || mentions(*probed->unavailable, "built without CUDA")) {
    link.detail = *probed->unavailable;
    link.remedy = "Use Funnel's archive, or build it with CUDA and cuDNN.";
    link.finding = {"gpu_unchecked",
                    fmt::format("{} could not be checked: {}. That says nothing of the machine. {}",
                                link.title, link.detail, link.remedy)};
    return link;
  }
  return broken(link, link.id + "_unusable",
                fmt::format("{} cannot be used: {}", link.title, *probed->unavailable),
                library_remedy(evidence, *probed));
}

Link computation_link(const GpuEvidence& evidence) {
  const Link link{"computation", "computation"};
  bool all_checked = true;
  for (const std::optional<Probed>& probed : {evidence.runtime, evidence.cublas, evidence.cudnn}) {
    const bool loads = probed && !probed->unavailable;
    if (loads && !probed->fact("self_check").starts_with("passed")) {
      const std::string failure = probed->failure.value_or("a plugin did not check its result");
      return broken(link, "computation_failed", "The computation failed: " + failure,
                    mentions(failure, "memory") || mentions(failure, "busy")
                        ? "Another process may fill or hold the card: see nvidia-smi."
                        : "Look for Xid errors in dmesg, and try another card or other versions "
                          "of the libraries.");
    }
    all_checked = all_checked && loads;
  }
  return all_checked ? passed(link, "a copy, a product and a convolution were right on " +
                                        evidence.runtime->fact(FUNNEL_FACT_DEVICE))
                     : link;
}

}  // namespace

Link passed(Link link, const std::string& detail) {
  link.status = LinkStatus::ok;
  link.detail = detail;
  return link;
}

Link broken(Link link, const std::string& finding, const std::string& detail,
            const std::string& remedy) {
  link.status = LinkStatus::broken;
  link.detail = detail;
  link.remedy = remedy;
  link.finding = {finding, detail + (detail.ends_with('.') ? " " : ". ") + remedy};
  return link;
}

bool cuda_starts(const GpuEvidence& evidence) {
  return evidence.runtime && !evidence.runtime->unavailable;
}

std::vector<Link> judge_chain(const GpuEvidence& evidence) {
  std::vector<Link> chain = driver_links(evidence);
  chain.push_back(library_link({"cuda_runtime", "CUDA runtime"}, evidence.runtime, evidence,
                               first_broken(chain) != nullptr));
  chain.push_back(library_link({"cublas", "cuBLAS"}, evidence.cublas, evidence, false));
  chain.push_back(library_link({"cudnn", "cuDNN"}, evidence.cudnn, evidence, false));
  chain.push_back(computation_link(evidence));
  return chain;
}

const Link* first_broken(const std::vector<Link>& chain) {
  const auto found = std::ranges::find(chain, LinkStatus::broken, &Link::status);
  return found == chain.end() ? nullptr : &*found;
}

const Link* first_obstacle(const std::vector<Link>& chain) {
  if (const Link* const found = first_broken(chain)) {
    return found;
  }
  const auto found =
      std::ranges::find_if(chain, [](const Link& link) { return !link.finding.id.empty(); });
  return found == chain.end() ? nullptr : &*found;
}

std::vector<Warning> gpu_findings(const GpuEvidence& evidence, const std::vector<Link>& chain) {
  std::vector<Warning> findings;
  for (const Link& link : chain) {
    if (!link.finding.id.empty()) {
      findings.push_back(link.finding);
    }
  }
  if (cuda_starts(evidence) && evidence.driver->nvml_failure) {
    const auto or_unknown = [](const std::string& version) {
      return version.empty() ? "unknown" : version;
    };
    findings.push_back(
        {"nvml_unusable",
         "CUDA starts, but NVML does not, so nvidia-smi and funnel watch cannot see the GPU. " +
             (evidence.driver->nvml_failure == Nvml::Failure::version_mismatch
                  ? fmt::format("Its version is {}, and the kernel module's {}: make them agree.",
                                or_unknown(evidence.driver->nvml_version),
                                or_unknown(evidence.kernel_version))
                  : "Install the driver's libnvidia-ml.so.1; a container needs utility in "
                    "NVIDIA_DRIVER_CAPABILITIES.")});
  }
  for (const Gpu& gpu : evidence.gpus) {
    // Even a busy card lowers its link's generation when there is little traffic.
    if (const GpuState& state = gpu.state;
        gpu.is_under_load() && state.pcie_width && state.pcie_width < state.max_pcie_width) {
      findings.push_back(
          {"pcie_narrow",
           fmt::format("Under load, the GPU at {} has {} of its {} PCIe lanes. "
                       "Another slot or instance type may give it all.",
                       gpu.identity.bus_id, *state.pcie_width, *state.max_pcie_width)});
    }
  }
  return findings;
}

}  // namespace funnel::doctor
