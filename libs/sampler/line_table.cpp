// The formats are described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
#include "sampler/line_table.hpp"

#include <algorithm>
#include <limits>

namespace funnel::sampling {
namespace {

// Before 3.11 a table is pairs of steps, in bytes and in lines. In 3.10 the step in lines comes
// before its bytes are covered, and -128 is no line.
std::int64_t lines_by_pairs(std::string_view table, std::int64_t offset, bool is_310) {
  std::int64_t lines = 0;
  std::int64_t end = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const std::int64_t start = end;
    end += static_cast<std::uint8_t>(table[0]);
    if ((is_310 ? start : end) > offset) {
      break;
    }
    const auto step = static_cast<std::int8_t>(table[1]);
    lines += is_310 && step == -128 ? 0 : step;
  }
  return lines;
}

// Six bits a byte, the lowest first, with the sign in the lowest of all.
std::int64_t signed_varint(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), 6); ++i) {
    const std::uint64_t byte = static_cast<std::uint8_t>(bytes[i]);
    bits |= (byte & 63U) << (6 * i);
    if ((byte & 64U) == 0) {
      break;
    }
  }
  const auto size = static_cast<std::int64_t>(bits >> 1U);
  return (bits & 1U) != 0 ? -size : size;
}

// Only the first byte of an entry has its top bit set. It holds the kind and the length.
std::optional<std::int64_t> lines_by_entries(std::string_view table, std::int64_t offset) {
  enum Kind : unsigned { kSameLine = 10, kNoColumns = 13, kNoLine = 15 };
  std::optional<std::int64_t> lines;
  std::int64_t end = 0;
  for (std::size_t i = 0; i < table.size() && end <= offset; ++i) {
    const unsigned byte = static_cast<std::uint8_t>(table[i]);
    if (byte < 128) {
      continue;
    }
    end += 2 * static_cast<std::int64_t>((byte & 7U) + 1);
    const unsigned kind = (byte >> 3U) & 15U;
    if (kind < kNoColumns) {
      lines = lines.value_or(0) + (kind > kSameLine ? kind - kSameLine : 0);
    } else if (kind != kNoLine) {
      lines = lines.value_or(0) + signed_varint(table.substr(i + 1));
    }
  }
  return table.empty() ? 0 : lines;
}

}  // namespace

std::optional<int> line_at(int minor_version, std::string_view table, int first_line,
                           std::int64_t offset) {
  const std::optional<std::int64_t> lines =
      minor_version >= 11 ? lines_by_entries(table, offset)
                          : lines_by_pairs(table, offset, minor_version == 10);
  if (!lines) {
    return std::nullopt;
  }
  return static_cast<int>(
      std::clamp<std::int64_t>(first_line + *lines, 0, std::numeric_limits<int>::max()));
}

}  // namespace funnel::sampling
