#include "prepare/checksums.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::prepare {

namespace {

constexpr const char* kChecksumsName = ".funnel-prepare.checksums";

// Negative if the file cannot be read.
std::int64_t crc_of_file(const fs::path& path) try {
  constexpr std::uint64_t kChunkBytes = 1U << 20U;
  const disk::File file(path.c_str());
  Crc crc;
  for (std::string chunk; !(chunk = file.text(crc.bytes, kChunkBytes)).empty();) {
    crc.add(chunk);
  }
  return crc.value;
} catch (const std::system_error&) {
  return -1;
}

bool is_start_of(const fs::path& path, std::uint64_t bytes, const NewFile& file) {
  return bytes < file.crc().bytes && read_file(path) == read_file(file.hidden_path(), bytes);
}

}  // namespace

// Between zero bytes, so that an entry which a full disk cut short spoils no other.
std::string Checksums::text_of(const std::string& name, const Entry& entry) {
  return '\0' +
         fmt::format("{} {:d} {} {} {}", entry.bytes, entry.by_time, entry.value, name.size(),
                     name) +
         '\0';
}

bool Checksums::read() {
  const std::optional<std::string> text = destination_.read_own(kChecksumsName);
  std::istringstream all(text.value_or(""));
  for (std::string line; std::getline(all, line, '\0');) {
    std::istringstream in(line);
    Entry entry;
    std::size_t length = 0;
    std::string name;
    if (in >> entry.bytes >> entry.by_time >> entry.value >> length && in.get() == ' ' &&
        std::getline(in, name, '\0') && name.size() == length) {
      entries_.emplace(std::move(name), entry);
    }
  }
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const bool is_superseded =
        entries_.count(entry->first) > 1 && !matches(entry->first, entry->second);
    entry = is_superseded ? entries_.erase(entry) : std::next(entry);
  }
  return text.has_value();
}

void Checksums::adopt(const std::string& name, const Stamp& stamp) {
  entries_.emplace(name, Entry{stamp.bytes, true, stamp.modified_ns});
}

void Checksums::restart() {
  std::string text;
  for (const auto& [name, entry] : entries_) {
    text += text_of(name, entry);
  }
  file_ = destination_.restart_own(kChecksumsName, text);
}

std::vector<std::string> Checksums::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

bool Checksums::has_checksum(const std::string& name) const {
  const auto [first, end] = entries_.equal_range(name);
  return std::any_of(first, end, [](const auto& entry) { return !entry.second.by_time; });
}

bool Checksums::matches(const std::string& name, const Entry& entry) const {
  const std::optional<Stamp> stamp = destination_.stamp_of(name);
  return stamp && stamp->bytes == entry.bytes &&
         entry.value ==
             (entry.by_time ? stamp->modified_ns : crc_of_file(destination_.root() / name));
}

bool Checksums::is_intact(const std::string& name) const {
  const auto [first, end] = entries_.equal_range(name);
  return std::any_of(first, end, [&](const auto& entry) { return matches(name, entry.second); });
}

void Checksums::publish(NewFile& file, const std::string& name, bool is_image) const {
  const Entry entry{.bytes = file.crc().bytes, .value = file.crc().value};
  if (struct stat status{}; lstat(file.path().c_str(), &status) == 0) {
    if (matches(name, entry) &&
        (!entries_.contains(name) || (has_checksum(name) && is_intact(name)))) {
      return;  // it is what was wanted, and stays whoever's it is
    }
    const bool was_cut_short = is_image && S_ISREG(status.st_mode) && entries_.contains(name) &&
                               is_start_of(file.path(), status.st_size, file);
    if (!was_cut_short && !is_intact(name) && !matches(name, entry)) {
      throw Skip(
          "the destination has another version, which prepare did not write or which was edited "
          "or damaged. That is kept; delete it to have this one written");
    }
    file.sync();
  } else if (errno == ENOTDIR || errno == ENAMETOOLONG) {
    throw Skip("it cannot have its name in the destination: " + errno_text());
  }
  const auto [first, end] = entries_.equal_range(name);
  const bool is_listed =
      std::any_of(first, end, [&](const auto& known) { return known.second == entry; });
  if (!is_listed && !write_all(file_.get(), text_of(name, entry))) {
    fail_to_write(destination_.root() / kChecksumsName);
  }
  file.publish();
}

}  // namespace funnel::prepare
