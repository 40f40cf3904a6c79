// Finds where a tar file's members lie, from their headers alone, with libarchive.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "dataset/file.hpp"

struct archive;

namespace funnel::disk {

struct TarMember {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  bool is_plain_file = false;  // not a folder, a link or a sparse file
};

// Its text goes on from the file's name: "is cut short ...".
struct BadTar : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Whether a file that starts with these 512 bytes or more is a tar file, or a compressed file.
bool starts_like_archive(std::string_view start);

class TarMembers {
 public:
  // Throws BadTar.
  explicit TarMembers(const File& file);
  TarMembers(const TarMembers&) = delete;
  TarMembers& operator=(const TarMembers&) = delete;

  // Nothing after the last. Throws BadTar.
  std::optional<TarMember> next();
  // Valid until the next call.
  std::string_view read(std::uint64_t offset, std::uint64_t bytes);

 private:
  // libarchive's input. It is empty once a header is overdue.
  std::string_view next_chunk();
  [[noreturn]] void reject_header() const;

  const File* file_;
  std::uint64_t file_bytes_;
  // How far libarchive has read, and where the last member ended.
  std::uint64_t position_ = 0;
  std::uint64_t member_end_ = 0;
  bool header_is_overdue_ = false;
  // An exception cannot pass through libarchive.
  std::exception_ptr read_failure_;
  std::string chunk_;
  std::string content_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace funnel::disk
