#include "shard_reader.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "dataset/kinds/archive_magic.hpp"
#include "dataset/kinds/placeholder.hpp"

namespace funnel::stream {

void ShardReader::Free::operator()(archive* open) const { archive_read_free(open); }

void ShardReader::open(const remote::Object& shard) {
  close();
  has_members_ = false;
  input_->open(shard);
  archive_.reset(archive_read_new());
  for (const auto support : {archive_read_support_format_tar, archive_read_support_filter_gzip,
                             archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_filter_lz4}) {
    support(archive_.get());
  }
  const auto pull = [](archive* /*open*/, void* self, const void** data) -> la_ssize_t {
    auto& reader = *static_cast<ShardReader*>(self);
    try {
      const std::string_view chunk = reader.input_->next();
      *data = chunk.data();
      return std::ssize(chunk);
    } catch (...) {
      reader.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  if (archive_read_open(archive_.get(), this, nullptr, pull, nullptr) != ARCHIVE_OK) {
    fail();
  }
}

void ShardReader::close() {
  closed_bytes_ +=
      archive_ ? std::max<std::int64_t>(archive_filter_bytes(archive_.get(), -1), 0) : 0;
  archive_.reset();
}

// Only a shard that gave no member is in doubt, since the oldest tar format has no magic.
void ShardReader::require_a_shard() const {
  const std::string_view start = input_->start();
  const char* compression = compression_of(start);
  if (has_members_ || has_tar_magic(start) ||
      (compression != nullptr && compression != std::string_view("zip"))) {
    return;
  }
  const char* found = compression == nullptr ? placeholder_for_binary(start) : "a zip file";
  throw BadInput(input_->name() + " is no tar shard" +
                 (found == nullptr ? "" : std::string(": it is ") + found));
}

void ShardReader::fail() {
  const char* said = archive_error_string(archive_.get());
  const std::string cause = said == nullptr ? "it is cut short" : said;
  close();
  if (input_failure_) {
    std::rethrow_exception(std::exchange(input_failure_, nullptr));
  }
  require_a_shard();
  throw Skip("the rest of this shard cannot be read: " + cause);
}

std::optional<Member> ShardReader::next() {
  archive_entry* entry = nullptr;
  while (archive_) {
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      // Only a connection that has been read to its end can be used again.
      while (!input_->next().empty()) {
      }
      close();
      if (input_->start().empty()) {
        require_a_shard();
      }
    } else if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      fail();
    } else if (archive_entry_filetype(entry) == AE_IFREG &&
               archive_entry_hardlink(entry) == nullptr) {
      has_members_ = true;
      const char* name = archive_entry_pathname(entry);
      return Member{name == nullptr ? "" : name, archive_entry_size(entry)};
    }
  }
  return std::nullopt;
}

void ShardReader::read(std::span<char> content) {
  if (archive_read_data(archive_.get(), content.data(), content.size()) != std::ssize(content)) {
    fail();
  }
}

double ShardReader::take_bytes() {
  const std::int64_t total =
      closed_bytes_ + (archive_ ? archive_filter_bytes(archive_.get(), -1) : 0);
  return static_cast<double>(std::max<std::int64_t>(total - std::exchange(taken_bytes_, total), 0));
}

}  // namespace funnel::stream
