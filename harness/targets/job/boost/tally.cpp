#include "targets/job/boost/tally.hpp"

#include <cstring>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

// A count, and then the event, the replacement and a detail, a line each.
constexpr std::size_t kRecordBytes = 256;

void add_record(BoostTally& tally, std::int64_t count, const std::vector<std::string>& fields) {
  const std::string& event = fields[0];
  if (event == "handed_over") {
    tally.batches_handed_over += count;
  } else if (event == "plain_batch") {
    tally.plain_batches += count;
  } else if (event == "fast") {
    tally.replacements[fields[1]].items += count;
    tally.items += count;
  } else if (event == "checked") {
    tally.replacements[fields[1]].checked += count;
  } else if (event == "mismatch") {
    tally.replacements[fields[1]].mismatch = fields[2];
  } else if (event == "fell_back") {
    tally.replacements[fields[1]].fell_back += count;
    tally.replacements[fields[1]].reasons[fields[2]] += count;
    tally.fell_back += count;
  }
}

}  // namespace

BoostTally read_boost_tally(const std::filesystem::path& file) {
  const std::string all = read_file(file).value_or("");
  BoostTally tally;
  for (std::size_t start = 0; start + kRecordBytes <= all.size(); start += kRecordBytes) {
    std::int64_t count = 0;
    std::memcpy(&count, &all[start], sizeof count);
    const std::string_view text =
        std::string_view(all).substr(start + sizeof count, kRecordBytes - sizeof count);
    const std::vector<std::string> fields = split(printable(text.substr(0, text.find('\0'))), '\n');
    if (count > 0 && fields.size() == 3) {
      add_record(tally, count, fields);
    }
  }
  return tally;
}

}  // namespace funnel
