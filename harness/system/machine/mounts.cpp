#include "system/machine/mounts.hpp"

#include <algorithm>

#include "base/system_files.hpp"

namespace funnel {

namespace {

// mountinfo writes a blank or a backslash in a path as a backslash and three octal digits.
std::string unescape(std::string_view field) {
  std::string plain;
  while (!field.empty()) {
    if (field.size() >= 4 && field[0] == '\\' && field.find_first_not_of("01234567", 1) >= 4) {
      plain += static_cast<char>(std::stoi(std::string(field.substr(1, 3)), nullptr, 8));
      field.remove_prefix(4);
    } else {
      plain += field.front();
      field.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace

// Lines read "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS". SOURCE may be empty.
std::vector<MountEntry> read_mounts(const std::filesystem::path& root,
                                    const std::filesystem::path& process) {
  std::vector<MountEntry> mounts;
  const std::string text = system_files::text_of(root / "proc" / process / "mountinfo");
  for (const std::string_view line : system_files::pieces_of(text, '\n')) {
    const auto fields = system_files::pieces_of(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() >= 5 && fields.end() - dash >= 3) {
      mounts.push_back({.device = std::string(fields[2]),
                        .shown = unescape(fields[3]),
                        .point = unescape(fields[4]),
                        .type = std::string(dash[1]),
                        .source = fields.end() - dash > 3 ? unescape(dash[2]) : "",
                        .options = std::string(fields.back())});
    }
  }
  return mounts;
}

}  // namespace funnel
