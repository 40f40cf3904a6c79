// What the file systems under a dataset can do.
#pragma once

#include "dataset/listing.hpp"

namespace funnel::disk {

// Whether a read that adds nothing to thread_storage_bytes is sure to have come from memory.
bool storage_reads_are_counted(const Listing& listing);

// Throws BadInput if a file system refuses O_DIRECT.
void require_direct_reads(const Listing& listing);

}  // namespace funnel::disk
