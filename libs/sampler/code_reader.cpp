#include "sampler/code_reader.hpp"

#include <algorithm>
#include <utility>

namespace funnel::sampling {
namespace {

constexpr std::size_t kMostKnownBytes = 2U << 20U;
constexpr std::uint64_t kLongestText = 4096;
constexpr std::uint64_t kLongestLineTable = 1U << 20U;
// New code may get the addresses of freed code and of all its parts. Before 3.12 nothing else in
// the header need differ.
constexpr double kTrustedSeconds = 5;

void append_utf8(std::string& text, std::uint32_t letter) {
  if (letter > 0x10ffff || (letter >= 0xd800 && letter < 0xe000)) {
    letter = 0xfffd;
  }
  constexpr std::array<std::uint32_t, 4> kLead{0, 0xc0, 0xe0, 0xf0};
  unsigned more = 0;
  for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) {
    more += letter >= limit ? 1 : 0;
  }
  text += static_cast<char>(kLead.at(more) | (letter >> (6 * more)));
  while (more-- > 0) {
    text += static_cast<char>(0x80U | ((letter >> (6 * more)) & 63U));
  }
}

}  // namespace

const Code* CodeReader::read(Address address, double now) {
  const auto found = known_.find(address);
  if (found != known_.end() && found->second.checked_at == now) {
    return &found->second.code;
  }
  const Record object(memory_, address);
  if (!is_code(object)) {
    return nullptr;
  }
  const Layout::Code& fields = layout_.code;
  const auto header =
      object.bytes().substr(fields.first_line, fields.line_table + 8 - fields.first_line);
  // From 3.12 on, the header has a serial number. Before, the name stands in for it.
  if (found != known_.end() && found->second.header == header &&
      now < found->second.read_at + kTrustedSeconds &&
      (layout_.minor_version >= 12 ||
       text_at(object.get(fields.name)) == found->second.code.name)) {
    found->second.checked_at = now;
    found->second.code.bytecode_copies = object.get(fields.bytecode_copies);
    return &found->second.code;
  }
  std::optional<Code> code = decode(object);
  if (!code) {
    return nullptr;
  }
  known_bytes_ += sizeof(Entry) + code->name.size() + code->file.size() + code->line_table.size();
  if (known_bytes_ > kMostKnownBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  return &(known_[address] = {std::move(*code), std::string(header), now, now}).code;
}

bool CodeReader::is_code(const Record& object) {
  const Address type = object.get(layout_.object_header - 8);
  if (code_type_ == 0) {
    const Address name = Record(memory_, type).get(layout_.object_header + 8);
    code_type_ = bytes_at(name, 5) == std::string("code", 5) ? type : 0;
  }
  return type != 0 && type == code_type_;
}

std::optional<Code> CodeReader::decode(const Record& object) {
  const Layout::Code& fields = layout_.code;
  const Address length = object.get(fields.line_table) + layout_.object_header;
  const std::uint64_t table_bytes = memory_.value_at<std::uint64_t>(length).value_or(0);
  // The hash lies between the length and the bytes.
  auto table = bytes_at(length + 16, std::min(table_bytes, kLongestLineTable));
  auto name = text_at(object.get(fields.name));
  auto file = text_at(object.get(fields.file));
  if (!table || !name || !file) {
    return std::nullopt;
  }
  return Code{.name = std::move(*name),
              .file = std::move(*file),
              .line_table = std::move(*table),
              .first_line = object.get<int>(fields.first_line),

              .bytecode_bytes = 2 * std::int64_t{object.get<int>(layout_.object_header)},
              .bytecode_copies = object.get(fields.bytecode_copies)};
}

std::optional<std::string> CodeReader::text_at(Address address) {
  const Record object(memory_, address);
  const std::uint64_t length = std::min(object.get(layout_.object_header), kLongestText);
  // Without the GIL, from 3.14 on, the bits for interning before these are a whole byte.
  const unsigned state = object.get<unsigned>(layout_.object_header + 16) >>
                         (layout_.is_free_threaded && layout_.minor_version >= 14 ? 8U : 2U);
  const std::size_t width = state & 7U;
  const bool is_compact = (state & 8U) != 0;
  const bool is_ascii = (state & 16U) != 0;
  if (width != 1 && width != 2 && width != 4) {
    return std::nullopt;
  }
  const std::size_t more_fields = layout_.minor_version >= 12 ? 16 : 24;
  const std::size_t start = layout_.ascii_letters + (is_compact && is_ascii ? 0 : more_fields);
  const bool is_read = is_compact && start + (length * width) <= Record::kBytes;
  const auto letters =
      is_read ? std::string(object.bytes().substr(start, length * width))
              : bytes_at(is_compact ? address + start : object.get(start), length * width);
  if (!letters) {
    return std::nullopt;
  }
  std::string text;
  for (std::size_t at = 0; at < letters->size(); at += width) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, &(*letters)[at], width);
    append_utf8(text, letter);
  }
  return text;
}

std::optional<std::string> CodeReader::bytes_at(Address address, std::uint64_t count) {
  std::string bytes(count, '\0');
  return memory_.read(address, bytes) == count ? std::optional(bytes) : std::nullopt;
}

}  // namespace funnel::sampling
