// Looks at an LMDB's pages without mapping them, as liblmdb cannot.
#pragma once

#include <cstdint>

#include "dataset/file.hpp"

namespace funnel::disk {

// Whether the file holds every page that a cursor on the main database touches. Those of large
// values are not among them. False too if the layout is not that of a 64-bit LMDB 0.9.
bool holds_main_tree(const File& file, std::uint64_t page_bytes);

}  // namespace funnel::disk
