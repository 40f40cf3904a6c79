#include "base/process_files.hpp"

#include <dirent.h>
#include <unistd.h>

#include <memory>

#include "base/files.hpp"
#include "base/system_files.hpp"

namespace funnel {

std::optional<ProcessStat> read_process_stat(const std::string& folder) {
  // Counted from the field after the name, which may itself hold spaces, brackets and line breaks.
  enum Field {
    kState,
    kParent,
    kUserTicks = 11,
    kSystemTicks,
    kReapedUser,
    kReapedSystem,
    kStart = 19,
    kPages = 21
  };
  const std::string stat = read_file(folder + "/stat").value_or("");
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(')');
  if (close == std::string::npos || open > close) {
    return std::nullopt;
  }
  const auto fields = system_files::pieces_of(std::string_view(stat).substr(close + 1), ' ');
  if (fields.size() <= kPages) {
    return std::nullopt;
  }
  const auto number = [&fields](Field field) {
    return system_files::to_number(fields[field]).value_or(0);
  };
  const auto seconds = [&number](Field field) {
    return static_cast<double>(number(field)) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  return ProcessStat{.name = stat.substr(open + 1, close - open - 1),
                     .state = fields[kState].front(),
                     .parent = static_cast<int>(number(kParent)),
                     .cpu_seconds = seconds(kUserTicks) + seconds(kSystemTicks),
                     .reaped_cpu_seconds = seconds(kReapedUser) + seconds(kReapedSystem),
                     .start_seconds = seconds(kStart),
                     .resident_bytes = number(kPages) * static_cast<std::uint64_t>(getpagesize())};
}

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> ids;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const auto id = system_files::to_number(entry->d_name)) {
      ids.push_back(static_cast<int>(*id));
    }
  }
  return ids;
}

std::optional<std::vector<std::string>> read_zero_separated(const std::filesystem::path& file) {
  const std::optional<std::string> content = read_file(file);
  if (!content) {
    return std::nullopt;
  }
  const auto parts = system_files::pieces_of(*content, '\0');
  return std::vector<std::string>(parts.begin(), parts.end());
}

}  // namespace funnel
