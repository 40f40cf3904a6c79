#include <map>
#include <set>
#include <string>

#include "base/json.hpp"
#include "harness/results/file/random_result.hpp"
#include "results/file/json_file.hpp"
#include "results/file/result_file.hpp"
#include "results/file/result_json.hpp"
#include "support/files.hpp"

namespace funnel::test {
namespace {

// Enough for the most deeply nested optional key to appear twice.
constexpr std::uint64_t kResults = 240;

// Equal numbers count as equal, so a parameter of 2.0 may come back as 2.
TEST(RandomResults, AreWrittenTheSameAfterBeingRead) {
  TempDir folder;
  for_each_seed(kResults, [&](Chance& chance) {
    const std::string written = result_json(random_result(chance));
    const StoredResult stored = result_from(read_json_file(folder.write("r", written)), "r");
    const Json before = Json::parse(written);
    const Json after = Json::parse(result_json(stored.result));
    EXPECT_TRUE(before == after) << "To get what was read: " << Json::diff(before, after).dump(1);
  });
}

using ValuesByKey = std::map<std::string, std::set<std::string>>;

void collect_values(const Json& json, const std::string& path, ValuesByKey& found) {
  if (json.is_object()) {
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>()) {
      collect_values(member, std::string(path).append(".").append(key), found);
    }
  } else if (json.is_array()) {
    for (const Json& element : json) {
      collect_values(element, path, found);
    }
  }
  found[path].insert(json.is_primitive() ? json.dump() : "size " + std::to_string(json.size()));
  if (json.is_structured() && !json.empty()) {
    found[path].insert("its parts are judged instead");
  }
}

// A key that never varies would pass the test above without being read.
TEST(RandomResults, VaryEveryKey) {
  ValuesByKey found;
  for (std::uint64_t seed = 1; seed <= kResults; ++seed) {
    Chance chance(seed);
    Json funnel = Json::parse(result_json(random_result(chance))).at("funnel");
    funnel.erase("schema_version");
    funnel.erase("config");
    collect_values(funnel, "funnel", found);
  }
  ASSERT_TRUE(found.contains("funnel.points.stages.wall_us"));
  for (const auto& [key, values] : found) {
    EXPECT_GT(values.size(), 1) << "random_result.cpp should fill in " << key;
  }
}

}  // namespace
}  // namespace funnel::test
