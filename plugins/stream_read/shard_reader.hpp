// The members of one tar file after another, compressed or not.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "shard_input.hpp"

struct archive;

namespace funnel::stream {

struct Member {
  std::string_view name;
  std::int64_t bytes = 0;
};

// Its functions throw Skip if the shard is damaged, and it is then closed. They throw BadInput
// for what is no shard at all.
class ShardReader {
 public:
  explicit ShardReader(ShardInput& input) : input_(&input) {}
  ShardReader(const ShardReader&) = delete;
  ShardReader& operator=(const ShardReader&) = delete;
  ~ShardReader() = default;

  void open(const remote::Object& shard);
  void close();
  // The next plain file, valid until the next call. Nothing after the last, or if none is open.
  std::optional<Member> next();
  // All of that member.
  void read(std::span<char> content);
  // As they are stored, since this was last called.
  double take_bytes();

 private:
  struct Free {
    void operator()(archive* open) const;
  };
  [[noreturn]] void fail();
  void require_a_shard() const;

  ShardInput* input_;
  std::unique_ptr<archive, Free> archive_;
  // An exception cannot pass through libarchive.
  std::exception_ptr input_failure_;
  bool has_members_ = false;
  std::int64_t closed_bytes_ = 0;
  std::int64_t taken_bytes_ = 0;
};

}  // namespace funnel::stream
