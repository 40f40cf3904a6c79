#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "experiment/doctor/links.hpp"
#include "system/gpu/driver.hpp"

namespace funnel::doctor {

namespace {

constexpr const char* kWslRemedy =
    "If this machine has an NVIDIA card, install its driver in Windows, not inside Linux, and use "
    "WSL 2. Its libraries then appear in /usr/lib/wsl/lib. Start a container with --gpus all.";

bool driver_answers(const GpuEvidence& evidence) {
  return cuda_starts(evidence) || (evidence.driver && !evidence.driver->gpus.empty());
}

bool nvml_failed_with(const GpuEvidence& evidence, Nvml::Failure failure) {
  return evidence.driver && evidence.driver->nvml_failure == failure;
}

// NVML can only complain of a kernel module that is there.
bool kernel_driver_is_implied(const GpuEvidence& evidence) {
  return driver_answers(evidence) || nvml_failed_with(evidence, Nvml::Failure::version_mismatch) ||
         nvml_failed_with(evidence, Nvml::Failure::no_permission);
}

Link unseen(Link link, const std::string& detail) {
  link.status = LinkStatus::not_visible;
  link.detail = detail;
  return link;
}

// A shared finding gives the cause, which ends at "GPU.", and then the remedy.
Link broken_by(const Link& link, const Warning& finding) {
  const std::string& message = finding.message;
  const std::size_t end = message.find(". ", message.rfind("GPU. "));
  return broken(link, finding.id, message.substr(0, end),
                end == std::string::npos ? "" : message.substr(end + 2));
}

Link pci_link(const GpuEvidence& evidence) {
  const Link link{"pci_device", "PCI device"};
  if (!evidence.cards.empty()) {
    return passed(link, counted(static_cast<double>(evidence.cards.size()), "NVIDIA card"));
  }
  if (evidence.wsl) {
    return unseen(link, "WSL does not show the card");
  }
  if (!evidence.pci_is_listed || evidence.kernel_driver || kernel_driver_is_implied(evidence)) {
    return unseen(link, "no NVIDIA card is listed, which is usual in a sandbox");
  }
  return broken(link, "no_gpu", "There is no NVIDIA card on the PCI bus",
                "For a GPU, choose an instance that has one, or pass one through to this virtual "
                "machine.");
}

std::string kernel_remedy(const GpuEvidence& evidence) {
  const auto held = std::ranges::find_if(evidence.cards, [](const PciCard& card) {
    return !card.driver.empty() && card.driver != "nvidia";
  });
  if (held != evidence.cards.end()) {
    return fmt::format(
        "The driver {} holds the card. Blacklist or unbind it, install NVIDIA's, and reboot.",
        held->driver);
  }
  if (evidence.wsl) {
    return kWslRemedy;
  }
  return std::string(evidence.cards.empty() ? "If this machine has a card, install" : "Install") +
         " NVIDIA's driver on the host, or run modprobe nvidia. After a kernel upgrade the module "
         "must be rebuilt (dkms status), and under Secure Boot signed.";
}

Link kernel_link(const GpuEvidence& evidence, bool after_a_break) {
  const Link link{
      .id = "kernel_driver", .title = "kernel driver", .version = kernel_version_of(evidence)};
  if (!driver_answers(evidence) &&
      (evidence.device_files_refused || nvml_failed_with(evidence, Nvml::Failure::no_permission))) {
    return broken(link, "gpu_not_permitted", "This user may not open /dev/nvidia*",
                  "Join the group that owns those files, often video, or ask the scheduler or "
                  "container for a GPU.");
  }
  if (!evidence.driver) {
    return broken(link, "driver_hung",
                  fmt::format("The driver did not answer within {} s", kDriverAnswerSeconds),
                  "Look for Xid errors in dmesg. The machine may need a reboot.");
  }
  if (evidence.kernel_driver && evidence.wsl && !driver_answers(evidence)) {
    return unseen(link, "/dev/dxg is there, as it is for any maker's card");
  }
  if (evidence.kernel_driver) {
    return passed(link, evidence.wsl ? "Windows's, through /dev/dxg" : "");
  }
  if (kernel_driver_is_implied(evidence)) {
    return unseen(link, "the module is not listed, but it answers");
  }
  return after_a_break ? link
                       : broken(link, "kernel_driver_missing",
                                "NVIDIA's kernel module is not loaded", kernel_remedy(evidence));
}

// Only where CUDA does not start: NVIDIA's compatibility libraries differ from the module by
// design.
std::optional<Warning> versions_differ(const GpuEvidence& evidence) {
  if (cuda_starts(evidence)) {
    return std::nullopt;
  }
  const std::string kernel = kernel_version_of(evidence);
  const UserDriver& driver = *evidence.driver;
  const bool for_compatibility = driver.path.find("/compat/") != std::string::npos;
  if (const std::optional<Warning> found =
          driver_mismatch(kernel, version_in_library_name(driver.path));
      found && !for_compatibility) {
    return found;
  }
  if (driver.nvml_failure != Nvml::Failure::version_mismatch) {
    return std::nullopt;
  }
  const bool tells = !driver.nvml_version.empty() && driver.nvml_version != kernel;
  return driver_mismatch(kernel.empty() ? "unknown" : kernel,
                         tells ? driver.nvml_version : "another");
}

Link user_link(const GpuEvidence& evidence, bool after_a_break) {
  Link link{"user_driver", "user-space driver"};
  if (!evidence.driver) {
    return link;
  }
  const UserDriver& driver = *evidence.driver;
  link.path = driver.path;
  link.version = driver.path.empty() ? driver.nvml_version : version_in_library_name(driver.path);
  if (const std::optional<Warning> mismatch = versions_differ(evidence)) {
    return broken_by(link, *mismatch);
  }
  if (after_a_break) {
    return link;
  }
  if (driver.path.find("/stubs/") != std::string::npos && !cuda_starts(evidence)) {
    return broken(link, "user_driver_missing", "libcuda.so.1 is the toolkit's stub",
                  "That is only for linking: take its folder out of LD_LIBRARY_PATH.");
  }
  if (!driver.path.empty()) {
    return passed(link, "");
  }
  return broken(link, "user_driver_missing",
                driver.load_error.starts_with("libcuda.so.1:")
                    ? "The driver's library, libcuda.so.1, was not found"
                    : "The driver's library does not load: " + driver.load_error,
                evidence.wsl ? kWslRemedy
                             : "Install the driver's libraries, of the kernel module's version. "
                               "Start a container with --gpus all, and with compute in "
                               "NVIDIA_DRIVER_CAPABILITIES.");
}

bool names_an_absent_gpu(const std::string& visible, const std::vector<Gpu>& gpus) {
  // CUDA takes the start of a UUID too.
  const std::string first = split(visible, ',').front();
  return first.starts_with("GPU-") && !gpus.empty() &&
         std::ranges::none_of(gpus, [&first](const Gpu& gpu) {
           return gpu.identity.uuid.empty() || gpu.identity.uuid.starts_with(first);
         });
}

Link visibility_link(const GpuEvidence& evidence) {
  const Link link{"visible_devices", "CUDA_VISIBLE_DEVICES"};
  if (!evidence.visible_devices) {
    return passed(link, "unset");
  }
  const std::string& visible = *evidence.visible_devices;
  // If CUDA found a GPU, then NVML's list was not the whole story.
  const std::vector<Gpu> gpus =
      evidence.driver && !cuda_starts(evidence) ? evidence.driver->gpus : std::vector<Gpu>{};
  if (const std::optional<Warning> hidden =
          hidden_gpus(visible, gpus.empty() ? std::nullopt : std::optional(gpus.size()))) {
    return broken_by(link, *hidden);
  }
  if (names_an_absent_gpu(visible, gpus)) {
    return broken(link, "gpu_hidden",
                  "CUDA_VISIBLE_DEVICES is " + in_quotes(visible) + ", which is no GPU's UUID here",
                  "Unset it, or take one from nvidia-smi -L.");
  }
  return passed(link, visible);
}

}  // namespace

std::string kernel_version_of(const GpuEvidence& evidence) {
  return evidence.kernel_version.empty() && evidence.driver ? evidence.driver->reported_version
                                                            : evidence.kernel_version;
}

std::vector<Link> driver_links(const GpuEvidence& evidence) {
  std::vector<Link> links{pci_link(evidence)};
  links.push_back(kernel_link(evidence, first_broken(links) != nullptr));
  links.push_back(user_link(evidence, first_broken(links) != nullptr));
  links.push_back(visibility_link(evidence));
  return links;
}

}  // namespace funnel::doctor
