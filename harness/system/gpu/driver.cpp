#include "system/gpu/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>

#include "base/system_files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

// A driver's has three digits first, which tells it from a library's "1" or "1.1".
bool is_driver_version(std::string_view word) {
  return word.size() > 4 && word.find('.') == 3 &&
         word.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

std::optional<std::string> kernel_driver_version(const std::filesystem::path& root) {
  const std::string text = system_files::text_of(root / "proc/driver/nvidia/version") + " " +
                           system_files::text_of(root / "sys/module/nvidia/version");
  for (const std::string_view word : system_files::pieces_of(text, ' ')) {
    if (is_driver_version(word)) {
      return std::string(word);
    }
  }
  return text == " " ? std::nullopt : std::optional<std::string>("");
}

bool has_kernel_driver(const std::filesystem::path& root) {
  std::error_code ignored;
  return kernel_driver_version(root) || std::filesystem::exists(root / "dev/nvidiactl", ignored) ||
         std::filesystem::exists(root / "dev/dxg", ignored);
}

std::string version_in_library_name(const std::filesystem::path& library) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(library, error);
  const std::string name = (error ? library : real).filename().string();
  const std::size_t suffix = name.find(".so.");
  const std::string version = suffix == std::string::npos ? "" : name.substr(suffix + 4);
  return is_driver_version(version) ? version : "";
}

std::string loaded_nvml_version() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const link_map* loaded = nullptr;
  return library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0
             ? version_in_library_name(loaded->l_name)
             : "";
}

std::optional<Warning> driver_mismatch(const std::string& kernel, const std::string& user_space) {
  if (kernel.empty() || user_space.empty() || kernel == user_space) {
    return std::nullopt;
  }
  return Warning{
      "driver_mismatch",
      fmt::format("NVIDIA's kernel module is version {}, but its user-space driver is {}, so new "
                  "processes cannot use the GPU. That follows an upgrade: reboot, or reload the "
                  "module. In a container, remove the image's own driver libraries.",
                  kernel, user_space)};
}

std::optional<Warning> hidden_gpus(const std::optional<std::string>& visible_devices,
                                   std::optional<std::size_t> gpus) {
  if (!visible_devices) {
    return std::nullopt;
  }
  // CUDA takes the entries before the first one that is no device.
  std::string first = split(*visible_devices, ',').front();
  std::erase(first, ' ');
  const std::optional<std::uint64_t> index = system_files::to_number(first);
  if (first.starts_with("GPU-") || first.starts_with("MIG-") ||
      (index && (!gpus || *index < *gpus))) {
    return std::nullopt;
  }
  return Warning{
      "gpu_hidden",
      fmt::format("CUDA_VISIBLE_DEVICES is {}, which hides every GPU. Unset it, or set it to a "
                  "GPU's index, such as 0.",
                  visible_devices->empty() ? "set but empty" : in_quotes(*visible_devices))};
}

}  // namespace funnel
