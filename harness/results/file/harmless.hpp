// What may be kept of a command or a setting. The rest becomes <hidden>, or <hidden:DIGEST> where
// results are compared. Stored digests must stay comparable, so never change how they are made.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"

namespace funnel {

enum class Digests : std::uint8_t { without, with };

// "--hf-token", "db.password", "AWS_SECRET_ACCESS_KEY".
bool names_secret(std::string_view name);

// Keeps the program, files, option names and numbers.
std::vector<std::string> harmless_command(std::vector<std::string> words, Digests digests);

// Those of its values that are surely secrets.
std::vector<std::string> secrets_in_command(const std::vector<std::string>& words);

// A stage's parameter, without its secrets. Those that are surely such are added to `secrets`.
Json harmless_setting(std::string_view name, Json value, std::vector<std::string>& secrets);

}  // namespace funnel
