#include "base/system_files.hpp"

#include <algorithm>
#include <charconv>

#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel::system_files {

namespace {

// Far above proc/cpuinfo on the largest machines.
constexpr std::size_t kMaxFileBytes = std::size_t{64} << 20U;

}  // namespace

std::string text_of(const std::filesystem::path& file) {
  return std::string(trim(read_file(file, kMaxFileBytes).value_or("")));
}

std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) {
      pieces.push_back(text.substr(0, end));
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::optional<std::uint64_t> to_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) {
    return std::nullopt;
  }
  return number;
}

std::string_view value_of(std::string_view text, std::string_view key) {
  for (std::string_view line : pieces_of(text, '\n')) {
    if (line.starts_with(key) && line.find_first_of(" \t:", key.size()) == key.size()) {
      line = trim(line.substr(key.size()));
      return line.starts_with(':') ? trim(line.substr(1)) : line;
    }
  }
  return {};
}

std::optional<std::uint64_t> number_of(std::string_view text, std::string_view key) {
  const std::string_view value = value_of(text, key);
  return to_number(value.substr(0, value.find(' ')));
}

}  // namespace funnel::system_files
