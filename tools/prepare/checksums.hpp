// Which files of the destination prepare can show that it wrote. It replaces no other.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "prepare/destination.hpp"

namespace funnel::prepare {

class Checksums {
 public:
  explicit Checksums(Destination& destination) : destination_(destination) {}

  // False if there are none, as in a destination of the first release.
  bool read();
  // Takes a file of such a destination for prepare's own, as long as it keeps that size and time.
  void adopt(const std::string& name, const Stamp& stamp);
  // Saves them, and opens the list for more.
  void restart();

  [[nodiscard]] std::vector<std::string> names() const;
  // Whether the file was listed as it was written, and not adopted.
  [[nodiscard]] bool has_checksum(const std::string& name) const;
  // Whether the file is there, as prepare left it.
  [[nodiscard]] bool is_intact(const std::string& name) const;

  // Lists the file and then gives it its name, also in a worker. Throws Skip if the name is taken
  // by a file that is not intact. An image that is only the start of this one is replaced, since a
  // power cut can leave one.
  void publish(NewFile& file, const std::string& name, bool is_image) const;

 private:
  struct Entry {
    std::uint64_t bytes = 0;
    bool by_time = false;
    std::int64_t value = 0;  // a CRC-32, or the time of modification
    bool operator==(const Entry&) const = default;
  };

  [[nodiscard]] bool matches(const std::string& name, const Entry& entry) const;
  static std::string text_of(const std::string& name, const Entry& entry);

  Destination& destination_;
  FileDescriptor file_;
  // After a kill, a name may have its old content or its new one.
  std::unordered_multimap<std::string, Entry> entries_;
};

}  // namespace funnel::prepare
