#include "prepare/journal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

namespace funnel::prepare {

namespace {

// A zero byte ends each, since a name may have any other. The newer fields follow a plus sign.
std::string journal_text(std::span<const Record> records) {
  std::string text;
  for (const Record& one : records) {
    text += fmt::format("+{} {} {} {} ", one.source_size.width, one.source_size.height,
                        one.found_masks, one.crc ? std::int64_t{*one.crc} : -1);
    text += fmt::format("{} {} {} {} {} {:d} {:d} {}", one.source.bytes, one.source.modified_ns,
                        one.label, one.bytes, one.place, one.resized, one.simplified, one.name);
    text += '\0';
  }
  return text;
}

bool read_record(std::istream& in, Record& one) {
  one = {};
  if (std::int64_t crc = -1; in.peek() == '+') {
    in >> one.source_size.width >> one.source_size.height >> one.found_masks >> crc;
    one.crc = crc < 0 ? std::nullopt : std::optional<std::uint32_t>(crc);
  }
  return in >> one.source.bytes >> one.source.modified_ns >> one.label >> one.bytes >> one.place >>
             one.resized >> one.simplified &&
         in.get() == ' ' && std::getline(in, one.name, '\0') && !in.eof();
}

std::vector<Record> latest_of(const std::vector<Record>& records) {
  std::unordered_map<std::string_view, const Record*> last;
  for (const Record& record : records) {
    last[record.name] = &record;
  }
  std::vector<Record> latest;
  std::ranges::copy_if(records, std::back_inserter(latest),
                       [&last](const Record& record) { return last[record.name] == &record; });
  return latest;
}

}  // namespace

std::vector<Record> Journal::read() const {
  std::istringstream in(destination_.read_own(kJournalName).value_or(""));
  std::vector<Record> records;
  for (Record one; read_record(in, one);) {
    records.push_back(one);
  }
  return latest_of(records);
}

std::vector<Record> Journal::records() const { return latest_of(records_); }

void Journal::restart(std::vector<Record> records) {
  file_ = destination_.restart_own(kJournalName, journal_text(records));
  records_ = std::move(records);
}

void Journal::append(std::span<const Record> records) {
  if (!write_all(file_.get(), journal_text(records))) {
    fail_to_write(destination_.root() / kJournalName);
  }
  records_.insert(records_.end(), records.begin(), records.end());
}

void Journal::sync() const {
  if (fsync(file_.get()) != 0) {
    fail_to_write(destination_.root() / kJournalName);
  }
}

}  // namespace funnel::prepare
