#include "shard_input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/counted_reads.hpp"

namespace funnel::stream {

ShardInput::ShardInput(const remote::Store* store, const remote::Limits& limits,
                       bool counts_storage_bytes)
    : store_(store), counts_storage_bytes_(counts_storage_bytes) {
  if (store != nullptr) {
    download_.emplace(*store, limits);
  }
}

void ShardInput::open(const remote::Object& shard) {
  has_ended_ = false;
  received_.clear();
  start_.clear();
  name_ = download_ ? store_->name_of(shard) : shard.key;
  if (download_) {
    download_->open(shard, true);
    return;
  }
  file_ = FileDescriptor(::open(shard.key.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) {
    const std::string cause = errno_text();
    throw BadInput("cannot read " + shard.key + ": " + cause);
  }
  posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
}

std::string_view ShardInput::next() {
  constexpr std::size_t kStartBytes = 512;
  const std::string_view chunk = read_chunk();
  start_ += chunk.substr(0, kStartBytes - start_.size());
  return chunk;
}

std::string_view ShardInput::read_chunk() {
  if (download_) {
    has_ended_ = has_ended_ || (received_.empty() && !download_->read(received_));
    given_.swap(received_);
    received_.clear();
    return given_;
  }
  constexpr std::size_t kChunkBytes = std::size_t{128} * 1024;
  given_.resize(kChunkBytes);
  const std::uint64_t before = thread_storage_bytes();
  const ssize_t bytes = TEMP_FAILURE_RETRY(read(file_.get(), given_.data(), given_.size()));
  if (bytes < 0) {
    throw_errno("cannot read a shard");
  }
  storage_bytes_ += static_cast<double>(thread_storage_bytes() - before);
  return {given_.data(), static_cast<std::size_t>(bytes)};
}

void ShardInput::report(const Call& call) {
  if (download_) {
    report_waits(*download_, call);
  } else if (counts_storage_bytes_) {
    call.add_counter(FUNNEL_COUNTER_STORAGE_BYTES, std::exchange(storage_bytes_, 0));
  }
}

void ShardInput::hang_up() {
  if (download_) {
    download_->hang_up();
  }
}

void ShardInput::reconnect() {
  if (download_ && !has_ended_ && !download_->is_connected()) {
    has_ended_ = !download_->read(received_);
  }
  if (download_) {
    download_->forget_waits();
  }
}

}  // namespace funnel::stream
