#include "read_item.hpp"

#include <algorithm>
#include <string>

#include "base/counted_reads.hpp"
#include "dataset/datum.hpp"
#include "dataset/file.hpp"
#include "dataset/kinds/placeholder.hpp"
#include "places.hpp"

namespace funnel::disk {

namespace {

struct Transfer {
  std::span<std::uint8_t> buffer;
  std::uint64_t offset;
  std::uint64_t wanted;
  std::uint64_t item_bytes;
  std::uint64_t cold_bytes;  // what storage delivers, at least, if nothing of the item is cached
};

void read_counted(const File& file, const Transfer& transfer, ReadOptions options,
                  const Call& call) {
  // Counted around the read alone, since opening may fetch folders and inodes.
  const std::uint64_t fetched_before = options.count_storage_bytes ? thread_storage_bytes() : 0;
  if (file.read(transfer.buffer, transfer.wanted, transfer.offset) < transfer.wanted) {
    throw Skip("the file ended before its stated size");
  }
  call.add_counter(FUNNEL_COUNTER_BYTES, static_cast<double>(transfer.item_bytes));
  if (options.count_storage_bytes) {
    // Storage delivers whole blocks. Any that it did not deliver count in full against the item, so
    // that a neighbour's bytes in one block cannot make up for another that was cached.
    const std::uint64_t fetched = thread_storage_bytes() - fetched_before;
    const std::uint64_t cached = transfer.cold_bytes - std::min(transfer.cold_bytes, fetched);
    call.add_counter(
        FUNNEL_COUNTER_STORAGE_BYTES,
        static_cast<double>(transfer.item_bytes - std::min(transfer.item_bytes, cached)));
  }
}

void read_whole(const char* path, std::uint64_t size, ReadOptions options, const Call& call) {
  const File file(path, options.direct);
  const struct stat status = file.status();
  if (!S_ISREG(status.st_mode)) {
    throw Skip("not a regular file");
  }
  if (static_cast<std::uint64_t>(status.st_size) != size) {
    throw Skip("the file has changed since it was listed, from " + std::to_string(size) + " to " +
               std::to_string(status.st_size) + " bytes");
  }
  if (size == 0) {
    throw Skip("the file is empty");
  }
  const Output output =
      call.output(bytes_format(status.st_size), options.direct ? kDirectAlignment : 0);
  const std::span buffer(output.bytes().data(),
                         options.direct ? round_up(size, kDirectAlignment) : size);
  read_counted(file, {buffer, 0, size, size, size}, options, call);
  if (const char* found = placeholder_for(path, {output.as<char>().data(), size})) {
    throw Skip(std::string("the file is ") + found);
  }
}

std::span<std::uint8_t> output_of(std::uint64_t bytes, const Call& call) {
  return call.output(bytes_format(static_cast<std::int64_t>(bytes))).bytes();
}

bool is_out_of_resources(const std::error_code& code) {
  return code == std::errc::too_many_files_open ||
         code == std::errc::too_many_files_open_in_system || code == std::errc::not_enough_memory;
}

}  // namespace

void ItemReader::read(const OpenPacks& packs, ReadOptions options, const Call& call) {
  call.set_label(listing_->label(call.id()));
  try {
    if (listing_->is_packed()) {
      std::optional<File> reopened;
      read_packed(packs.holding(call.id(), reopened), options, call);
    } else {
      read_whole(listing_->path(call.id(), path_), listing_->items[call.id()].bytes, options, call);
    }
  } catch (const std::system_error& error) {
    if (is_out_of_resources(error.code())) {
      throw std::runtime_error(std::string("cannot read ") + listing_->file(call.id(), path_) +
                               ": " + error.code().message());
    }
    throw Skip("cannot read the file: " + error.code().message());
  }
}

void ItemReader::read_packed(const File& file, ReadOptions options, const Call& call) {
  const std::uint64_t id = call.id();
  const std::uint64_t size = listing_->items[id].bytes;
  if (size == 0) {
    throw Skip("the file is empty");
  }
  const std::uint64_t offset = listing_->offsets[id];
  const ByteRange blocks = units_holding(*listing_, id, kDirectAlignment);
  const std::uint64_t cold_bytes = std::min(blocks.end, listing_->pack(id).bytes) - blocks.begin;
  const bool is_datum = listing_->format == Listing::Format::lmdb;
  if (!options.direct && !is_datum) {
    read_counted(file, {output_of(size, call), offset, size, size, cold_bytes}, options, call);
    return;
  }
  const std::uint64_t lead = options.direct ? offset - blocks.begin : 0;
  const std::span buffer = aligned_scratch(options.direct ? blocks.end - blocks.begin : size);
  read_counted(file, {buffer, offset - lead, lead + size, size, cold_bytes}, options, call);
  const std::span<const std::uint8_t> content = buffer.subspan(lead, size);
  if (is_datum) {
    const Datum datum = parse_datum(content);
    datum.write_file(output_of(datum.file_bytes(), call));
    call.set_label(datum.label);
  } else {
    std::ranges::copy(content, output_of(size, call).begin());
  }
}

std::span<std::uint8_t> ItemReader::aligned_scratch(std::uint64_t bytes) {
  scratch_.resize(std::max<std::uint64_t>(scratch_.size(), bytes + kDirectAlignment));
  const auto address = reinterpret_cast<std::uintptr_t>(scratch_.data());
  return std::span(scratch_).subspan(round_up(address, kDirectAlignment) - address, bytes);
}

}  // namespace funnel::disk
