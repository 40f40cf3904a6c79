#include "host/profile_fact.hpp"

#include <sstream>

#include "util/text.hpp"

namespace funnel {

DatasetProfile read_profile_fact(const std::string& text,
                                 const std::function<std::string(std::uint64_t)>& name_of_item) {
  DatasetProfile profile;
  HeaderSample& sample = profile.sample;
  const std::map<std::string, Spread*> spreads{{"bytes", &profile.bytes},
                                               {"width", &sample.width},
                                               {"height", &sample.height},
                                               {"pixels", &sample.pixels}};
  for (const std::string& line : split(text, '\n')) {
    std::istringstream words(line);
    std::string key;
    words >> key;
    if (const auto found = spreads.find(key); found != spreads.end()) {
      Spread& spread = *found->second;
      words >> spread.min >> spread.p10 >> spread.median >> spread.p90 >> spread.max;
    } else if (key == "sample") {
      words >> sample.items >> sample.unreadable >> sample.progressive_jpegs;
    } else if (std::string format; key == "format" && words >> format) {
      words >> sample.formats[format];
    } else if (std::uint64_t id = 0; key == "largest" && words >> id) {
      profile.largest.push_back({name_of_item(id)});
      words >> profile.largest.back().bytes;
    }
  }
  return profile;
}

}  // namespace funnel
