// Forgiving readers for the text files in proc/ and sys/.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace funnel::system_files {

// Without the white space around it. Empty if the file cannot be read.
std::string text_of(const std::filesystem::path& file);

// Leaves out empty pieces. The pieces point into text.
std::vector<std::string_view> pieces_of(std::string_view text, char separator);

// Nullopt unless all of text is a number that is not negative.
std::optional<std::uint64_t> to_number(std::string_view text);

// The rest of the first line that reads "key value" or "key: value". Empty if there is none.
std::string_view value_of(std::string_view text, std::string_view key);

// The first word of that value.
std::optional<std::uint64_t> number_of(std::string_view text, std::string_view key);

}  // namespace funnel::system_files
