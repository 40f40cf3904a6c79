#pragma once

#include <optional>
#include <string>
#include <vector>

namespace funnel {

struct DoctorOptions {
  std::optional<std::string> data;
  std::optional<std::string> require;
  std::vector<std::string> plugin_path;
  bool json = false;
};
int doctor_command(const DoctorOptions& options);

}  // namespace funnel
