#include "dataset/tar_members.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "dataset/kinds/archive_magic.hpp"
#include "dataset/kinds/placeholder.hpp"

namespace funnel::disk {

namespace {

constexpr std::uint64_t kBlockBytes = 512;
// Spans a sample's small side files and the next image's headers, in one read.
constexpr std::uint64_t kChunkBytes = 16384;
// Of padding and headers. A download that was cut off can end in gigabytes of zeros.
constexpr std::uint64_t kLongestGap = (std::uint64_t{1} << 20U) + (2 * kChunkBytes);

std::unique_ptr<archive, int (*)(archive*)> tar_reader() {
  std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  // Shards may have been joined by `cat`.
  archive_read_set_options(reader.get(), "tar:read_concatenated_archives");
  return reader;
}

std::string why_no_tar(std::string_view start) {
  if (const char* compression = compression_of(start)) {
    return std::string("is compressed (") + compression +
           "), so its items cannot be read one at a time; decompress it first, or read it with the "
           "stage stream_read";
  }
  const char* placeholder = placeholder_for_binary(start);
  return std::string("is ") + (placeholder == nullptr ? "not a tar file" : placeholder);
}

}  // namespace

bool starts_like_archive(std::string_view start) {
  // To libarchive, a block of zeros is an empty archive.
  return compression_of(start) != nullptr ||
         (!start.starts_with('\0') && start.size() >= kBlockBytes &&
          archive_read_open_memory(tar_reader().get(), start.data(), start.size()) == ARCHIVE_OK);
}

TarMembers::TarMembers(const File& file)
    : file_(&file),
      file_bytes_(static_cast<std::uint64_t>(file.status().st_size)),
      archive_(tar_reader()) {
  const auto read_chunk = [](archive* /*reader*/, void* self, const void** data) {
    const std::string_view chunk = static_cast<TarMembers*>(self)->next_chunk();
    *data = chunk.data();
    return static_cast<la_ssize_t>(chunk.size());
  };
  const auto skip = [](archive* /*reader*/, void* self, la_int64_t bytes) {
    TarMembers& members = *static_cast<TarMembers*>(self);
    const std::uint64_t left =
        members.file_bytes_ - std::min(members.position_, members.file_bytes_);
    const std::uint64_t skipped = std::min(static_cast<std::uint64_t>(bytes), left);
    members.position_ += skipped;
    members.chunk_.clear();
    return static_cast<la_int64_t>(skipped);
  };
  if (archive_read_open2(archive_.get(), this, nullptr, read_chunk, skip, nullptr) != ARCHIVE_OK) {
    throw BadTar(why_no_tar(read(0, kBlockBytes)));
  }
}

std::string_view TarMembers::next_chunk() try {
  header_is_overdue_ = position_ > member_end_ + kLongestGap && position_ < file_bytes_;
  chunk_ = header_is_overdue_ ? "" : file_->text(position_, kChunkBytes);
  position_ += chunk_.size();
  return chunk_;
} catch (...) {
  read_failure_ = std::current_exception();
  return {};
}

std::string_view TarMembers::read(std::uint64_t offset, std::uint64_t bytes) {
  // A label's file is small, and usually came with its header.
  const std::uint64_t chunk_start = position_ - chunk_.size();
  if (offset >= chunk_start && offset + bytes <= position_) {
    return std::string_view(chunk_).substr(offset - chunk_start, bytes);
  }
  return content_ = file_->text(offset, bytes);
}

void TarMembers::reject_header() const {
  if (header_is_overdue_) {
    throw BadTar("is damaged: it has a long run of zeros at byte " + std::to_string(member_end_));
  }
  throw BadTar(file_bytes_ - member_end_ < kBlockBytes
                   ? "is cut short: it has no end marker"
                   : "is damaged: there is no tar header at byte " + std::to_string(member_end_));
}

std::optional<TarMember> TarMembers::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (read_failure_) {
    std::rethrow_exception(read_failure_);
  }
  if (status == ARCHIVE_EOF && !header_is_overdue_ && file_bytes_ - member_end_ >= kBlockBytes) {
    return std::nullopt;
  }
  // It warns of a name that is not ASCII, and keeps its bytes.
  if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) ||
      archive_entry_pathname(entry) == nullptr) {
    reject_header();
  }
  const auto consumed = [this] {
    return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
  };
  TarMember member{archive_entry_pathname(entry), consumed(),
                   static_cast<std::uint64_t>(archive_entry_size(entry))};
  member_end_ = member.offset + member.bytes;
  if (archive_read_data_skip(archive_.get()) != ARCHIVE_OK) {
    throw BadTar("is cut short: it ends inside " + member.name);
  }
  member_end_ = consumed();
  // A sparse file takes fewer bytes than it has.
  member.is_plain_file = archive_entry_filetype(entry) == AE_IFREG &&
                         archive_entry_hardlink(entry) == nullptr &&
                         archive_entry_sparse_count(entry) == 0 &&
                         member_end_ - member.offset == round_up(member.bytes, kBlockBytes);
  return member;
}

}  // namespace funnel::disk
