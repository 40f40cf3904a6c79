#include "views/boost/boost_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"

namespace funnel::reporting {

namespace {

std::string count_text(std::int64_t count) { return with_commas(static_cast<double>(count)); }

}  // namespace

std::string why_not_boosted(const BoostTally& tally) {
  std::pair<std::int64_t, std::string> commonest{
      0, "Funnel has seen no image decoded by Pillow or cv2.imread"};
  for (const auto& [what, replacement] : tally.replacements) {
    for (const auto& [reason, count] : replacement.reasons) {
      commonest = std::max(commonest, {count, reason});
    }
  }
  return commonest.second + '.';
}

Section boost_document(const BoostTally& tally, bool scaled) {
  Section all;
  all.add(Headline{
      tally.items == 0
          ? "Nothing was sped up: " + why_not_boosted(tally)
          : fmt::format("Funnel sped up {} of {}.", count_text(tally.items),
                        counted(static_cast<double>(tally.items + tally.fell_back), "image"))});
  Table table{{"What", "Fast", "Checked", "Fell back"}, "lrrr", {}, {}};
  List reasons{"Why images fell back", {}};
  for (const auto& [what, replacement] : tally.replacements) {
    table.rows.push_back({what, count_text(replacement.items), count_text(replacement.checked),
                          count_text(replacement.fell_back)});
    for (const auto& [reason, count] : replacement.reasons) {
      reasons.items.push_back(fmt::format("{} in {}: {}.", count_text(count), what, reason));
    }
    if (!replacement.mismatch.empty()) {
      all.add(Notice{"Switched off", fmt::format("{}: {}.", what, replacement.mismatch), true});
    }
  }
  all.add(group({table}));
  all.add(group({reasons}));
  all.add(sentences(
      {tally.batches_handed_over > 0 ? "Batches that reached the loop in reused memory: " +
                                           count_text(tally.batches_handed_over) + '.'
                                     : "",
       scaled && tally.items > 0
           ? "Decoding at a reduced scale changes the pixels, which can change predictions."
           : ""}));
  return all;
}

std::string boost_json(const BoostTally& tally, bool scaled, std::optional<int> exit_status) {
  Json boosted = Json::array();
  for (const auto& [what, replacement] : tally.replacements) {
    boosted.push_back(
        {{"what", what},
         {"items", replacement.items},
         {"fell_back", replacement.fell_back},
         {"checked", replacement.checked},
         {"reasons", replacement.reasons},
         {"mismatch", replacement.mismatch.empty() ? Json() : Json(replacement.mismatch)}});
  }
  return dump({{"boost_schema_version", 1},
               {"exit_status", exit_status},
               {"scaled", scaled},
               {"boosted", boosted},
               {"batches_handed_over", tally.batches_handed_over}},
              2) +
         '\n';
}

}  // namespace funnel::reporting
