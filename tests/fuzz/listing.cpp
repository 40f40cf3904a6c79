#include <algorithm>
#include <cstdio>
#include <numeric>
#include <string>
#include <utility>

#include "base/encoding.hpp"
#include "dataset/file_list.hpp"
#include "dataset/pattern_expansion.hpp"
#include "dataset/tar_shards.hpp"
#include "fuzz/input_file.hpp"

namespace funnel::fuzz {
namespace {

// The files that the seeds name.
struct Dataset {
  Dataset() {
    for (const char* name : {"a.jpg", "b c.png", "é.jpg", "sub/d.jpg", "e", "00.tar", "01.tar"}) {
      folder.write(name, "content");
    }
  }
  test::TempDir folder;
  InputFile input{folder};
};

// Any other folder would lead out to the machine's own files.
bool stays_in_dataset(std::string_view text) {
  for (std::size_t at = 0; (at = text.find_first_of("/\\", at)) != std::string_view::npos; ++at) {
    if (!text.substr(0, at).ends_with("sub")) {
      return false;
    }
  }
  return true;
}

// A changed header would never get past its checksum, so a "?" there asks for the right one.
std::string with_checksums(std::string archive) {
  constexpr std::size_t kBlock = 512;
  constexpr std::size_t kChecksum = 148;
  for (std::size_t start = 0; start + kBlock <= archive.size(); start += kBlock) {
    char* header = &archive[start];
    if (header[kChecksum] == '?') {
      std::fill_n(header + kChecksum, 8, ' ');
      const auto* bytes = reinterpret_cast<const unsigned char*>(header);
      std::snprintf(header + kChecksum, 8, "%06o", std::accumulate(bytes, bytes + kBlock, 0U));
    }
  }
  return archive;
}

void check_items(const disk::Listing& listing) {
  require(!listing.items.empty(), "an empty dataset is refused");
  require(listing.labels.size() == listing.items.size(), "each item has one label");
  require(std::ranges::count(listing.names, '\0') == std::ssize(listing.items),
          "each item has one name");
  require(std::cmp_less_equal(listing.unreachable_items,
                              std::ranges::count(listing.items, 0U, &disk::Listing::Item::bytes)),
          "an unreachable item has no bytes");
  for (std::size_t id = 0; id < listing.items.size(); ++id) {
    require(listing.items[id].original <= id, "an original comes before its links");
    if (listing.is_packed()) {
      const std::uint64_t room = listing.pack(id).bytes;
      require(listing.offsets.at(id) <= room &&
                  listing.items[id].bytes <= room - listing.offsets.at(id),
              "a member lies inside its archive");
    }
  }
}

}  // namespace

bool try_listing(std::string_view input) try {
  static Dataset dataset;
  if (take_prefix(input, "tar ")) {
    const std::string& shard = dataset.input.holding(with_checksums(std::string(input)));
    check_items(disk::list_tar_shards({shard}, shard, {}, {}));
    return true;
  }
  // Each line is tried in up to 200 layouts, so a long list only takes longer.
  if (input.size() > 300 || !stays_in_dataset(to_utf8(std::string(input)))) {
    return false;
  }
  if (take_prefix(input, "pattern ")) {
    const std::string folder = dataset.folder.path() / "";
    return !disk::files_matching(folder + std::string(input), folder).empty();
  }
  check_items(disk::read_file_list(dataset.input.holding(input), {}, {}));
  return true;
} catch (const BadInput&) {
  return false;
}

}  // namespace funnel::fuzz
