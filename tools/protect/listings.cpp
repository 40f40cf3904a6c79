#include "protect/listings.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

long number_after(const std::string& file, std::string_view label) {
  const std::string text = read_file(file).value_or("");
  const std::size_t place = text.find(label);
  require(place != std::string::npos, EBADF);
  return std::stol(text.substr(place + label.size()));
}

std::string record_of(const FolderEntry& entry, std::size_t next) {
  const std::size_t bytes = (offsetof(dirent64, d_name) + entry.name.size() + 8) / 8 * 8;
  dirent64 record{.d_ino = entry.inode,
                  .d_off = static_cast<off64_t>(next),
                  .d_reclen = static_cast<std::uint16_t>(bytes),
                  .d_type = entry.type};
  entry.name.copy(record.d_name, sizeof record.d_name - 1);
  return {reinterpret_cast<const char*>(&record), bytes};
}

}  // namespace

void Listings::answer(StoppedCall& call, const View& view) {
  const std::string process = fmt::format("/proc/{}", call.thread);
  const int descriptor = call.integer(0);
  const std::string folder = link_text(fmt::format("{}/fd/{}", process, descriptor));
  if (!view.lists_differently(folder)) {
    return;
  }
  auto next = static_cast<std::size_t>(
      number_after(fmt::format("{}/fdinfo/{}", process, descriptor), "pos:"));
  const std::pair key(number_after(process + "/status", "Tgid:"), descriptor);
  if (next == 0) {
    listings_.erase(key);
    if (const Node node = view.look_up(folder, {.thread = call.thread}).node; node.is_folder()) {
      std::vector<FolderEntry> entries = view.list(node);
      entries.insert(entries.begin(),
                     {{".", node.status.st_ino, DT_DIR}, {"..", node.status.st_ino, DT_DIR}});
      listings_[key] = {folder, std::move(entries)};
    }
  }
  const auto found = listings_.find(key);
  if (found == listings_.end() || found->second.folder != folder) {
    return;
  }

  std::string records;
  for (const std::vector<FolderEntry>& entries = found->second.entries; next < entries.size();
       ++next) {
    const std::string record = record_of(entries[next], next + 1);
    if (records.size() + record.size() > static_cast<unsigned>(call.integer(2))) {
      require(!records.empty(), EINVAL);
      break;
    }
    records += record;
  }
  call.write(call.arguments[1], records);
  call.number = SYS_lseek;
  call.arguments = {call.arguments[0], next, SEEK_SET};
  call.afterwards = [bytes = std::ssize(records)](long moved) { return moved < 0 ? moved : bytes; };
}

}  // namespace funnel::protect
