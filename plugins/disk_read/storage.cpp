#include "storage.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/counted_reads.hpp"
#include "dataset/file.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::disk {

bool storage_reads_are_counted(const Listing& listing) {
  std::string path;
  return std::ranges::all_of(listing.one_id_per_device, [&](std::uint64_t id) {
    return funnel::storage_reads_are_counted(listing.file(id, path));
  });
}

void require_direct_reads(const Listing& listing) {
  std::string path;
  for (const std::uint64_t id : listing.one_id_per_device) {
    try {
      alignas(kDirectAlignment) std::array<std::uint8_t, kDirectAlignment> block{};
      static_cast<void>(File(listing.file(id, path), true).read(block, 1));
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::invalid_argument) {
        throw BadInput("the file system of " + path +
                       R"( refuses direct reads (O_DIRECT); use "cache": "cold")");
      }
    }
  }
}

}  // namespace funnel::disk
