#include "prepare/journal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

namespace funnel::prepare {

namespace {

// A zero byte ends each, since a name may have any other.
std::string journal_text(std::span<const Record> records) {
  std::string text;
  for (const Record& one : records) {
    text += fmt::format("{} {} {} {} {} {:d} {:d} {}", one.source.bytes, one.source.modified_ns,
                        one.label, one.bytes, one.place, one.resized, one.simplified, one.name);
    text += '\0';
  }
  return text;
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
  for (Record one; in >> one.source.bytes >> one.source.modified_ns >> one.label >> one.bytes >>
                       one.place >> one.resized >> one.simplified &&
                   in.get() == ' ' && std::getline(in, one.name, '\0') && !in.eof();) {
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
