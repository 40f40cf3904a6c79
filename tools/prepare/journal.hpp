// The list of the images in a destination, from which a later run continues.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "image/box.hpp"
#include "prepare/destination.hpp"

namespace funnel::prepare {

inline constexpr const char* kJournalName = ".funnel-prepare.journal";

struct Record {
  std::string name;
  Stamp source;
  std::int64_t label = -1;
  std::uint64_t bytes = 0;  // of the image as written
  std::uint64_t place = 0;  // its shard's number, or its number in an LMDB
  bool resized = false;
  bool simplified = false;  // it lost frames
  // Releases before the third listed none of the rest.
  image::Size source_size{};
  std::uint32_t found_masks = 0;     // by their content, with its companions
  std::optional<std::uint32_t> crc;  // of its Datum, in an LMDB
};

// A record is only a claim: a store says whether the image is really there.
class Journal {
 public:
  explicit Journal(Destination& destination) : destination_(destination) {}

  // What earlier runs listed, up to a record that was cut short. Here and in records, one for
  // a name takes the place of any earlier one.
  [[nodiscard]] std::vector<Record> read() const;
  // Replaces the list, and opens it for more.
  void restart(std::vector<Record> records);
  void append(std::span<const Record> records);
  void sync() const;

  [[nodiscard]] std::vector<Record> records() const;
  [[nodiscard]] std::size_t size() const { return records_.size(); }

 private:
  Destination& destination_;
  FileDescriptor file_;
  std::vector<Record> records_;
};

}  // namespace funnel::prepare
