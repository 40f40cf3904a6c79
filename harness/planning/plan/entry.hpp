// A pipeline entry with its back end chosen and its settings checked against it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/spec/notes.hpp"
#include "core/spec/point_spec.hpp"
#include "planning/config/config.hpp"
#include "planning/plan/catalog.hpp"

namespace funnel {

struct ResolvedEntry {
  Setting origin;
  const Descriptor* descriptor = nullptr;
  // Without its traits, formats or workers.
  StageSpec spec;
  // Every key that has a value, the harness's own too.
  Params values;
  // Set if "auto" had to pass over a back end.
  std::optional<Warning> fallback;

  [[nodiscard]] bool enabled() const { return std::get<bool>(values.at("enabled")); }
  [[nodiscard]] std::optional<int> number(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> lane() const;
  [[nodiscard]] bool only_copies() const {
    return (descriptor->traits.flags & FUNNEL_TRAIT_ONLY_COPIES) != 0;
  }
  // Such an entry resolves even if it is unavailable.
  [[nodiscard]] bool may_be_left_out() const {
    return only_copies() && values.at("backend") == Value("auto");
  }

  // Puts a question to the plugin, and blames this entry for a refusal.
  StageSpec asking(const std::function<StageSpec()>& question) const;
};

// The keys that an entry of this plugin may set, apart from stage and name.
std::vector<ParamSpec> entry_keys(const Descriptor& descriptor);

ResolvedEntry resolve_entry(const Entry& entry, Catalog& catalog,
                            const std::filesystem::path& config_dir);

}  // namespace funnel
