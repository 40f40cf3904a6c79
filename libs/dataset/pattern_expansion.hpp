#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace funnel::disk {

// Only the braces. Throws BadInput beyond a million words.
std::vector<std::string> expand_braces(std::string_view text);

// Expands {000..127}, {a,b}, *, ? and [a-z] as a shell does, but for any in `folder`, the start of
// the pattern. Throws BadInput if nothing matches, or if a file that braces spell out is missing.
std::vector<std::string> files_matching(const std::string& pattern, const std::string& folder);

}  // namespace funnel::disk
