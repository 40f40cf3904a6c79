#include "dataset/lmdb_tree.hpp"

#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace funnel::disk {

namespace {

// Zero past the end of the page.
template <typename Number>
Number number_in(const std::string& page, std::size_t at) {
  Number number = 0;
  if (at + sizeof number <= page.size()) {
    std::memcpy(&number, &page[at], sizeof number);
  }
  return number;
}

// The first two pages each describe a transaction, and the later one counts.
std::optional<std::uint64_t> main_root(const File& file, std::uint64_t page_bytes) {
  enum Place : std::uint8_t { kVersion = 20, kFlags = 92, kRoot = 128, kTransaction = 144 };
  constexpr unsigned kHasSubtrees = 0x04;  // MDB_DUPSORT
  const std::string first = file.text(0, page_bytes);
  const std::string second = file.text(page_bytes, page_bytes);
  const std::string& meta =
      number_in<std::uint64_t>(first, kTransaction) < number_in<std::uint64_t>(second, kTransaction)
          ? second
          : first;
  if (number_in<std::uint32_t>(meta, kVersion) != 1 ||
      (number_in<std::uint16_t>(meta, kFlags) & kHasSubtrees) != 0) {
    return std::nullopt;
  }
  return number_in<std::uint64_t>(meta, kRoot);
}

// False if the page is neither a branch nor a leaf.
bool add_children(const std::string& page, std::vector<std::uint64_t>& pages) {
  enum Place : std::uint8_t { kKind = 10, kEndOfNodeList = 12, kNodeList = 16 };
  constexpr unsigned kBranch = 1;
  constexpr unsigned kLeaf = 2;
  const auto word = [&page](std::size_t at) -> std::uint64_t {
    return number_in<std::uint16_t>(page, at);
  };
  if ((word(kKind) & kBranch) == 0) {
    return (word(kKind) & kLeaf) != 0;
  }
  for (std::size_t at = kNodeList; at < word(kEndOfNodeList); at += 2) {
    const std::size_t node = word(at);
    pages.push_back(number_in<std::uint32_t>(page, node) | (word(node + 4) << 32U));
  }
  return true;
}

}  // namespace

bool holds_main_tree(const File& file, std::uint64_t page_bytes) {
  constexpr std::uint64_t kNoPage = ~std::uint64_t{0};
  file.forbid_read_ahead();  // or this would fetch the images too
  const std::uint64_t pages = static_cast<std::uint64_t>(file.status().st_size) / page_bytes;
  const std::optional<std::uint64_t> root = main_root(file, page_bytes);
  if (!root || *root == kNoPage) {
    return root.has_value();
  }
  std::vector<std::uint64_t> waiting{*root};
  // A tree with more pages than the file has a loop.
  for (std::uint64_t seen = 0; !waiting.empty() && seen + waiting.size() <= pages; ++seen) {
    const std::uint64_t number = waiting.back();
    waiting.pop_back();
    if (number >= pages || !add_children(file.text(number * page_bytes, page_bytes), waiting)) {
      return false;
    }
  }
  return waiting.empty();
}

}  // namespace funnel::disk
