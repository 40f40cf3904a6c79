// The list of the images in a destination, from which a later run continues.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "prepare/destination.hpp"

namespace funnel::prepare {

struct Record {
  std::string name;
  Stamp source;
  std::int64_t label = -1;
  std::uint64_t bytes = 0;  // of the image as written
  std::uint64_t place = 0;  // its shard's number, or its number in an LMDB
  bool resized = false;
  bool simplified = false;  // it lost transparency, a palette, bits or pages
};

// A record is only a claim: a store says whether the image is really there.
class Journal {
 public:
  explicit Journal(Destination& destination) : destination_(destination) {}

  // What earlier runs listed, up to a record that was cut short.
  [[nodiscard]] std::vector<Record> read() const;
  // Replaces the list, and opens it for more.
  void restart(std::vector<Record> records);
  void append(std::span<const Record> records);
  void sync() const;

  [[nodiscard]] const std::vector<Record>& records() const { return records_; }

 private:
  Destination& destination_;
  FileDescriptor file_;
  std::vector<Record> records_;
};

}  // namespace funnel::prepare
